package dev.bulkhead.runtime.audit;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class AuditSearchTest {
    private static final AuditScope MINE =
            AuditScope.of("acme", "a\",\"tool\":\"b").inSandbox("box").withTool("execute");

    @TempDir
    Path state;

    private static List<Long> pages(AuditSearch search, AuditFilter filter) throws IOException {
        List<Long> found = new ArrayList<>();
        for (OptionalLong before = OptionalLong.of(Long.MAX_VALUE); before.isPresent(); ) {
            AuditSearch.Page page = search.before(before.getAsLong(), 70, filter);
            found.addAll(
                    0,
                    page.records().stream()
                            .filter(filter::matches)
                            .map(AuditRecord::seq)
                            .toList());
            before = page.before();
        }
        return found;
    }

    private static AuditEvent any(Random random) {
        AuditScope scope = List.of(
                        MINE,
                        MINE.inSandbox("other"),
                        AuditScope.of("acme", "c"),
                        AuditScope.of("rival", "c").inSandbox("box"),
                        AuditScope.SERVER)
                .get(random.nextInt(5));
        return switch (random.nextInt(100)) {
            case 0 -> new AuditEvent(EventType.NET_LOOKUP, scope).with("allowed", false);
            case 1 ->
                new AuditEvent(EventType.CALL_END, scope)
                        .with("error", random.nextBoolean() ? "denied" : "limit_reached");
            case 2 -> new AuditEvent(EventType.SUMMARY, scope).with("denied", random.nextInt(2));
            case 3 -> new AuditEvent(EventType.PACKAGE, scope).with("result", "refused");
            case 4 -> new AuditEvent(EventType.LOGIN_FAILED, scope);
            case 5 -> new AuditEvent(EventType.SANDBOX_COPY, scope).with("to", "copy");
            default -> new AuditEvent(EventType.FILE, scope).with("path", "x".repeat(400));
        };
    }

    @Test
    void itsPagesHoldWhatAReadOfTheWholeLogFindsAlsoAsTheLogGrows() throws IOException {
        AuditSearch search = new AuditSearch(state);
        Random random = new Random(1);
        try (AuditLog log = new Logs(state).open(400 << 10, 1)) {
            for (int round = 0; round < 3; round++) {
                for (int i = 0; i < 700; i++) {
                    log.record(any(random));
                }
                for (AuditScope scope : List.of(
                        AuditScope.of("acme", ""),
                        MINE.withTool(""),
                        AuditScope.of("acme", "").inSandbox("copy"))) {
                    for (AuditFilter filter : List.of(
                            AuditFilter.ALL.within(scope),
                            AuditFilter.ALL.within(scope).onlyDenied())) {
                        assertThat(pages(search, filter))
                                .isEqualTo(Logs.drain(new AuditReader(state).after(0, filter)).stream()
                                        .map(AuditRecord::seq)
                                        .toList());
                    }
                }
            }
        }
        assertThat(search.sandboxes(AuditFilter.ALL.within(AuditScope.of("acme", MINE.user())), 10))
                .extracting(AuditScope::sandbox)
                .containsExactlyInAnyOrder("box", "other", "copy");
    }

    @Test
    void aDenialComesWithTheStartAndTheEndOfItsOwnCall() throws IOException {
        try (AuditLog log = new Logs(state).open(Logs.LARGE, 1)) {
            log.record(new AuditEvent(EventType.CALL_START, MINE.inCall("denied")));
            log.record(new AuditEvent(EventType.CALL_START, MINE.inCall("harmless")));
            log.record(new AuditEvent(EventType.FILE, MINE.inCall("denied")).with("allowed", true));
            log.record(new AuditEvent(EventType.NET_LOOKUP, MINE.inCall("denied")).with("allowed", false));
            log.record(new AuditEvent(EventType.CALL_END, MINE.inCall("denied")));
        }
        assertThat(new AuditSearch(state)
                        .before(Long.MAX_VALUE, 10, AuditFilter.ALL.onlyDenied())
                        .records())
                .extracting(AuditRecord::type)
                .containsExactly("call.start", "net.lookup", "call.end");
    }
}
