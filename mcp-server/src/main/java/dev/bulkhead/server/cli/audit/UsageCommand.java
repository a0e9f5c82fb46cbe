package dev.bulkhead.server.cli.audit;

import dev.bulkhead.policy.Prices;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.usage.UsageQuery;
import dev.bulkhead.runtime.usage.UsageQuery.Grouping;
import dev.bulkhead.runtime.usage.UsageQuery.Period;
import dev.bulkhead.runtime.usage.UsageReport;
import dev.bulkhead.server.cli.common.CommonFlags;
import dev.bulkhead.server.cli.common.JsonFlag;
import dev.bulkhead.server.cli.common.TimeRange;
import java.io.IOException;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(name = "usage", description = "Prints what each tenant and sandbox has used, and its cost if prices are set.")
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
public final class UsageCommand implements Callable<Integer> {
    @Spec
    private CommandSpec spec;

    @Mixin
    private CommonFlags flags;

    @Mixin
    private JsonFlag json;

    @Mixin
    private TimeRange time;

    @Option(names = "--csv", description = "Prints CSV.")
    private boolean csv;

    @Option(names = "--tenant", paramLabel = "NAME", description = "Only this tenant's.")
    private String tenant = "";

    @Option(names = "--user", paramLabel = "NAME", description = "Only this user's.")
    private String user = "";

    @Option(names = "--sandbox", paramLabel = "NAME", description = "Only this sandbox's or snapshot's.")
    private String sandbox = "";

    @Option(
            names = "--by",
            paramLabel = "sandbox|user|tenant|total",
            description = "Whom a row is about. Default: sandbox.")
    private String by = "sandbox";

    @Option(names = "--per", paramLabel = "hour|day|month", description = "A row for each such period, in UTC.")
    private String per = "whole";

    @Override
    public Integer call() throws IOException {
        if (csv && json.wanted()) {
            throw new Fault(Fault.Code.INVALID_ARGUMENT, "Give --csv or --json, not both.");
        }
        UsageQuery query = new UsageQuery(
                time.since(),
                time.until(),
                tenant,
                user,
                sandbox,
                choice(Grouping.values(), by, "--by takes sandbox, user, tenant or total."),
                choice(Period.values(), per, "--per takes hour, day or month."));
        Optional<Prices> prices = flags.policy().operations().prices();
        UsageReport report = UsageReport.read(flags.stateDir(), query);
        if (report.damagedLines() > 0) {
            spec.commandLine()
                    .getErr()
                    .println("Warning: " + AuditCommand.count(report.damagedLines(), "line")
                            + " of the usage store could not be read. A kill or a full disk can leave one unfinished.");
        }
        UsageFormats forms = new UsageFormats(query, report, prices);
        json.print(spec.commandLine().getOut(), csv ? forms.csv() : json.wanted() ? "" : forms.text(), forms.fields());
        return 0;
    }

    private static <T extends Enum<T>> T choice(T[] all, String given, String mend) {
        return Stream.of(all)
                .filter(one -> one.name().equalsIgnoreCase(given))
                .findFirst()
                .orElseThrow(() -> new Fault(Fault.Code.INVALID_ARGUMENT, mend));
    }
}
