package dev.bulkhead.runtime.usage;

import dev.bulkhead.runtime.host.StdioSandboxNames;
import java.time.Instant;

/**
 * What a report is to hold. Start from {@link #ALL}. A tenant, user or name that is empty stands for any.
 *
 * @param since taken back to the start of its hour
 * @param until taken back likewise, unless it is in this hour or later, which means up to now
 */
public record UsageQuery(
        Instant since, Instant until, String tenant, String user, String name, Grouping grouping, Period period) {
    public static final UsageQuery ALL =
            new UsageQuery(Instant.EPOCH, Instant.MAX, "", "", "", Grouping.SANDBOX, Period.WHOLE);

    /** Whom one row is about. */
    public enum Grouping {
        TOTAL,
        TENANT,
        USER,
        SANDBOX
    }

    /** How much time one row covers. Days and months are those of UTC. */
    public enum Period {
        WHOLE,
        HOUR,
        DAY,
        MONTH
    }

    public UsageQuery between(Instant start, Instant end) {
        return new UsageQuery(start, end, tenant, user, name, grouping, period);
    }

    public UsageQuery only(String thatTenant, String thatUser, String thatName) {
        return new UsageQuery(since, until, thatTenant, thatUser, thatName, grouping, period);
    }

    public UsageQuery by(Grouping rows, Period each) {
        return new UsageQuery(since, until, tenant, user, name, rows, each);
    }

    boolean covers(Account account) {
        return (tenant.isEmpty() || tenant.equals(account.tenant()))
                && (user.isEmpty() || user.equals(account.user()))
                && (name.isEmpty() || StdioSandboxNames.means(name, account.name()));
    }

    Account groupOf(Account account) {
        return switch (grouping) {
            case TOTAL -> new Account("", "", "", false);
            case TENANT -> new Account(account.tenant(), "", "", false);
            case USER -> new Account(account.tenant(), account.user(), "", false);
            case SANDBOX -> account;
        };
    }
}
