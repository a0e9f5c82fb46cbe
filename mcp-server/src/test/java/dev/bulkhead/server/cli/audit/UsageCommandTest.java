package dev.bulkhead.server.cli.audit;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.runtime.usage.Account;
import dev.bulkhead.runtime.usage.UsageLog;
import dev.bulkhead.server.cli.Commands;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class UsageCommandTest {
    private static final Instant START = Instant.parse("2024-03-31T23:00:00Z");

    @TempDir
    Path folder;

    private Commands commands;
    private String priced;

    @BeforeEach
    void useSomething() throws IOException {
        commands = new Commands(folder);
        UsageLog log = new UsageLog(folder);
        Account box = new Account("acme", "=SUM(A1),\"x\";@y\n", "box", false);
        log.ran(box, START, START.plusSeconds(7200), 2, 1L << 30, 1L << 30, 5);
        Account snapshot = new Account("other", "u2", "base", true);
        log.stores(snapshot, START, 73L << 30);
        log.stores(snapshot, START.plusSeconds(3600), 0);
        priced = Files.writeString(
                        folder.resolve("policy.yaml"),
                        "prices: {currency: EUR, vcpu-hour: 0.1, memory-gib-hour: 0.01, storage-gib-month: 0.02, egress-gib: 0.09}")
                .toString();
    }

    @Test
    void csvIsQuotedAndStartsNoFormula() {
        assertThat(commands.out("usage", "--csv", "--policy", priced).split("\r\n", -1))
                .containsExactly(
                        "tenant,user,kind,name,vcpu_seconds,memory_gib_seconds,storage_gib_hours,egress_bytes,received_bytes,cost,currency",
                        "\"acme\",\"'=SUM(A1),\"\"x\"\";'@y\\n\",\"sandbox\",\"box\",14400.000,7200.000,0.000000,1073741824,5,0.510000,\"EUR\"",
                        "\"other\",\"u2\",\"snapshot\",\"base\",0.000,0.000,73.000000,0,0,0.002000,\"EUR\"",
                        "");
    }

    @Test
    void theTableHasATotalAndACostOnlyWherePricesAreSet() {
        assertThat(commands.out("usage", "--by", "tenant", "--until", "2024-05", "--policy", priced))
                .isEqualTo("""
                        Usage until 2024-05-01T00:00:00Z, cost in EUR

                        TENANT  VCPU-SECONDS  MEMORY-GIB-SECONDS  STORAGE-GIB-HOURS  EGRESS-BYTES  RECEIVED-BYTES      COST
                        acme       14400.000            7200.000           0.000000    1073741824               5  0.510000
                        other          0.000               0.000          73.000000             0               0  0.002000
                        total      14400.000            7200.000          73.000000    1073741824               5  0.512000
                        """);
        assertThat(commands.out("usage")).contains("snapshot").doesNotContain("COST");
    }

    @Test
    void jsonFollowsTheRangeTheTenantAndThePeriod() throws IOException {
        assertThat(commands.json("usage", "--since", "2024-04")
                        .at("/total/vcpu_seconds")
                        .asInt())
                .isEqualTo(7200);
        assertThat(commands.json("usage", "--tenant", "acme", "--per", "month")
                        .path("rows")
                        .findValuesAsText("start"))
                .containsExactly("2024-03-01T00:00:00Z", "2024-04-01T00:00:00Z");
        assertThat(commands.out("usage", "--tenant", "nobody")).startsWith("Nothing was used");
        assertThat(commands.refused("usage", "--by", "tool")).contains("--by takes");
    }
}
