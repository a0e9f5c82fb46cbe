package dev.bulkhead.server.cli.audit;

import dev.bulkhead.runtime.audit.AuditFilter;
import dev.bulkhead.runtime.audit.AuditRecord;
import dev.bulkhead.runtime.audit.AuditScope;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.server.cli.common.TimeRange;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The flags that choose audit records. */
public final class AuditFilterFlags {
    @Option(names = "--tenant", paramLabel = "NAME", description = "Only this tenant's. Without HTTP it is local.")
    private String tenant = "";

    @Option(names = "--user", paramLabel = "NAME", description = "Only this user's.")
    private String user = "";

    @Option(names = "--sandbox", paramLabel = "NAME", description = "Only this sandbox's.")
    private String sandbox = "";

    @Option(names = "--tool", paramLabel = "NAME", description = "Only this tool's.")
    private String tool = "";

    @Option(names = "--call", paramLabel = "ID", description = "Only this call's.")
    private String call = "";

    @Option(
            names = "--type",
            paramLabel = "TYPE",
            split = ",",
            description = "Only these types or families, as in net.connect or net.")
    private List<String> types = new ArrayList<>();

    @Option(names = "--denied", description = "Only what was refused.")
    private boolean denied;

    @Mixin
    private TimeRange time = new TimeRange();

    public AuditFilter filter() {
        for (String type : types) {
            if (AuditRecord.types().stream().noneMatch(known -> known.equals(type) || known.startsWith(type + "."))) {
                throw new Fault(
                        Fault.Code.INVALID_ARGUMENT,
                        "--type: there is no type '" + type + "'. There are " + String.join(", ", AuditRecord.types())
                                + ".");
            }
        }
        return new AuditFilter(
                new AuditScope(tenant, user, sandbox, tool, "", call),
                Set.copyOf(types),
                time.since(),
                time.until(),
                denied);
    }

    /** Tells one choice of records from another, apart from their times. */
    List<String> identity() {
        return List.of(
                tenant, user, sandbox, tool, call, String.join(",", new TreeSet<>(types)), String.valueOf(denied));
    }
}
