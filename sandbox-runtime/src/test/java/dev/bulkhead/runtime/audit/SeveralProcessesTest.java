package dev.bulkhead.runtime.audit;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.runtime.usage.UsageQuery;
import dev.bulkhead.runtime.usage.UsageReport;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(120)
class SeveralProcessesTest {
    @TempDir
    Path state;

    @Test
    void writersShareOneChainAndAKillLosesNothingThatWasAcknowledged() throws Exception {
        Logs logs = new Logs(state);
        int acknowledged;
        try (WriterProcess one = new WriterProcess(state, "one", 64 << 10);
                WriterProcess two = new WriterProcess(state, "two", Logs.LARGE);
                WriterProcess killed = new WriterProcess(state, "killed", 32 << 10)) {
            for (WriterProcess writer : List.of(one, two, killed)) {
                writer.order(1);
                assertThat(writer.replies(1)).containsExactly("0");
            }
            one.order(599);
            two.order(599);
            killed.order(1_000_000);
            acknowledged = 1 + killed.replies(300).size();
            assertThat(logs.problems()).isEmpty();
            acknowledged += killed.kill().size();
            one.order(400);
            two.order(400);
        }
        assertThat(logs.problems()).isEmpty();
        assertThat(numbersOf(logs, "one")).isEqualTo(upTo(1000));
        assertThat(numbersOf(logs, "two")).isEqualTo(upTo(1000));
        assertThat(numbersOf(logs, "killed")).isIn(upTo(acknowledged), upTo(acknowledged + 1));
        assertThat(UsageReport.read(state, UsageQuery.ALL).rows())
                .extracting(row -> row.amounts().cpuMillis().intValue())
                .endsWith(100, 100);
    }

    @Test
    void aWriteThatRunsOutOfRoomIsRefusedAndTheChainGoesOnOnceThereIsSome() throws Exception {
        Logs logs = new Logs(state);
        try (WriterProcess writer = new WriterProcess(state, "one", Logs.LARGE)) {
            writer.order(3);
            assertThat(writer.replies(3)).containsExactly("0", "1", "2");
            writer.limitFileSize(Long.toString(Files.size(logs.newest()) + 100));
            writer.order(2);
            assertThat(writer.replies(2)).allMatch(reply -> reply.startsWith("storage_failed: The audit log cannot"));
            writer.limitFileSize("unlimited");
            writer.order(1);
            assertThat(writer.replies(1)).containsExactly("3");
        }
        assertThat(logs.problems()).isEmpty();
        assertThat(logs.verify().notes())
                .extracting(VerificationResult.Finding::message)
                .satisfiesExactly(
                        torn -> assertThat(torn).contains("left 100 bytes"),
                        lost -> assertThat(lost).startsWith("2 events"));
        assertThat(numbersOf(logs, "one")).isEqualTo(upTo(4));
    }

    private static List<Integer> numbersOf(Logs logs, String tenant) throws IOException {
        return Logs.drain(new AuditReader(logs.state).after(0, AuditFilter.ALL.within(AuditScope.of(tenant, ""))))
                .stream()
                .map(record -> (int) record.number("n"))
                .toList();
    }

    private static List<Integer> upTo(int count) {
        return IntStream.range(0, count).boxed().toList();
    }
}
