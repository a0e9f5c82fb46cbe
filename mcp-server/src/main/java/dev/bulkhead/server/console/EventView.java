package dev.bulkhead.server.console;

import dev.bulkhead.runtime.audit.AuditCursor;
import dev.bulkhead.runtime.audit.AuditFilter;
import dev.bulkhead.runtime.audit.AuditReader;
import dev.bulkhead.runtime.audit.AuditRecord;
import dev.bulkhead.runtime.audit.AuditScope;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.server.auth.Identity;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * The audit log's records, as a reader may see them. They lose their numbers, since the gaps between
 * those would tell of other tenants.
 */
public final class EventView {
    static final int MOST = 1000;
    private static final Duration FURTHEST_BACK = Duration.ofDays(7);

    /** The recent events at first, and after that those that have been added. For one thread. */
    public static final class Feed implements AutoCloseable {
        private final List<AuditRecord> recent;
        private final AuditCursor cursor;

        private Feed(List<AuditRecord> recent, AuditCursor cursor) {
            this.recent = new ArrayList<>(recent);
            this.cursor = cursor;
        }

        /** Oldest first. It never waits. */
        public List<Map<String, Object>> next() throws IOException {
            List<AuditRecord> records = new ArrayList<>(recent);
            recent.clear();
            while (records.size() < MOST) {
                Optional<AuditRecord> more = cursor.next();
                if (more.isEmpty()) {
                    break;
                }
                records.add(more.get());
            }
            return records.stream().map(EventView::form).toList();
        }

        @Override
        public void close() throws IOException {
            cursor.close();
        }
    }

    private final AuditReader log;

    public EventView(Path state) {
        log = new AuditReader(state);
    }

    /** {@code user} and {@code sandbox} narrow it, unless they are empty. */
    public Feed open(Identity reader, String user, String sandbox) throws IOException {
        AuditFilter filter =
                filterFor(reader, user, sandbox).between(Instant.now().minus(FURTHEST_BACK), Instant.MAX);
        long newest = log.newestSeq();
        return new Feed(log.lastBefore(newest + 1, MOST, filter), log.after(newest, filter));
    }

    static AuditFilter filterFor(Identity reader, String user, String sandbox) {
        String tenant = reader.caller().tenant();
        String whose =
                user.isEmpty() && !reader.role().readsTenant() ? reader.caller().user() : user;
        if (!reader.sees(tenant, whose)) {
            throw new Fault(Fault.Code.DENIED, "The role user sees only its own events.");
        }
        return AuditFilter.ALL.within(AuditScope.of(tenant, whose).inSandbox(sandbox));
    }

    static Map<String, Object> form(AuditRecord record) {
        AuditScope scope = record.scope();
        return Map.of(
                "id", record.hash().substring(0, 16),
                "time", record.time().toString(),
                "type", record.type(),
                "user", scope.user(),
                "sandbox", scope.sandbox(),
                "tool", scope.tool(),
                "call", scope.call(),
                "denied", record.denied(),
                "data", record.data());
    }
}
