package dev.bulkhead.server.cli.audit;

import dev.bulkhead.runtime.audit.AuditCursor;
import dev.bulkhead.runtime.audit.AuditFilter;
import dev.bulkhead.runtime.audit.AuditReader;
import dev.bulkhead.runtime.audit.AuditRecord;
import dev.bulkhead.runtime.audit.AuditScope;
import dev.bulkhead.runtime.audit.Printable;
import dev.bulkhead.runtime.audit.RecordSummary;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.server.cli.common.CommonFlags;
import dev.bulkhead.server.cli.common.JsonFlag;
import java.io.IOException;
import java.io.PrintWriter;
import java.time.Duration;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.util.Locale;
import java.util.Optional;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(name = "show", description = "Prints records, oldest first. With --json, as they are stored, one a line.")
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class AuditShowCommand implements Callable<Integer> {
    private static final Duration POLL = Duration.ofMillis(200);
    private static final int MOST_LAST = 100_000;
    private static final int LAST_BEFORE_FOLLOWING = 10;
    private static final int LINES_IN_A_WRITE = 256;

    @Spec
    private CommandSpec spec;

    @Mixin
    private CommonFlags flags;

    @Mixin
    private JsonFlag json;

    @Mixin
    private AuditFilterFlags chosen;

    @Option(names = "--last", paramLabel = "N", description = "Only the newest N that match.")
    private @Nullable Integer last;

    @Option(
            names = {"-f", "--follow"},
            description = "Goes on as records are added, after the last 10 unless --last or --since is given.")
    private boolean follow;

    private String heading = "";
    private long shown;

    @Override
    public Integer call() throws IOException, InterruptedException {
        AuditFilter filter = filter();
        AuditReader log = new AuditReader(flags.stateDir());
        if (last != null && (last < 0 || last > MOST_LAST)) {
            throw new Fault(Fault.Code.INVALID_ARGUMENT, "--last takes a number from 0 to " + MOST_LAST + ".");
        }
        if (!follow) {
            log.requireLog();
        }
        long seq = 0;
        if (last != null || (follow && filter.since().equals(Instant.MIN))) {
            seq = log.newestSeq();
            log.lastBefore(seq + 1, last == null ? LAST_BEFORE_FOLLOWING : last, filter)
                    .forEach(this::show);
        }
        if (follow || last == null) {
            try (AuditCursor cursor = log.after(seq, filter)) {
                while (showAvailable(cursor) && follow) {
                    Thread.sleep(POLL.toMillis());
                }
            }
        }
        out().flush();
        if (shown == 0 && !json.wanted()) {
            spec.commandLine().getErr().println("No record matches.");
        }
        return 0;
    }

    /** Routine signatures are no part of a story. */
    private AuditFilter filter() {
        AuditFilter filter = chosen.filter();
        return json.wanted() || !filter.types().isEmpty()
                ? filter
                : filter.ofTypes(AuditRecord.types().stream()
                        .filter(type -> !type.equals("log.checkpoint") && !type.equals("log.rotate"))
                        .toList());
    }

    /** False once nobody reads the output. */
    private boolean showAvailable(AuditCursor cursor) throws IOException {
        for (Optional<AuditRecord> next = cursor.next(); next.isPresent(); next = cursor.next()) {
            show(next.get());
            if (shown % LINES_IN_A_WRITE == 0 && out().checkError()) {
                return false;
            }
        }
        return !out().checkError();
    }

    private void show(AuditRecord record) {
        shown++;
        if (json.wanted()) {
            out().print(record.line() + "\n");
            return;
        }
        AuditScope scope = record.scope();
        OffsetDateTime time = record.time().atOffset(ZoneOffset.UTC);
        String whose = time.toLocalDate() + " UTC"
                + (scope.tenant().isEmpty() ? ", the server" : part("tenant", scope.tenant()))
                + part("user", scope.user())
                + part("sandbox", scope.sandbox());
        if (!whose.equals(heading)) {
            out().print((heading.isEmpty() ? "" : "\n") + whose + "\n");
            heading = whose;
        }
        out().print(String.format(
                Locale.ROOT,
                "  %tT.%<tL  %-21s %-15s %s\n",
                time,
                cell(scope.call()),
                cell(scope.tool()),
                RecordSummary.of(record)));
    }

    private static String part(String name, String value) {
        return value.isEmpty() ? "" : ", " + name + " " + Printable.word(value);
    }

    private static String cell(String value) {
        return value.isEmpty() ? "-" : Printable.word(value);
    }

    private PrintWriter out() {
        return spec.commandLine().getOut();
    }
}
