package dev.bulkhead.server.auth;

import dev.bulkhead.runtime.audit.AuditEvent;
import dev.bulkhead.runtime.audit.AuditScope;
import dev.bulkhead.runtime.audit.EventType;
import dev.bulkhead.runtime.audit.Recorder;
import dev.bulkhead.runtime.fault.Fault;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.Executor;

/**
 * Records failed log-ins at a bounded rate. In each period the first failure of each of a few sources is written, and
 * all others are counted and written at its end. Nobody is locked out: a token cannot be guessed, and a lock-out would
 * let anyone behind the same proxy shut the others out.
 */
public final class FailedLogins {
    public static final Duration PERIOD = Duration.ofMinutes(1);
    static final int MAX_SOURCES = 10;
    private static final String SEVERAL = "several";
    private static final System.Logger LOG = System.getLogger(FailedLogins.class.getName());

    private record Source(AuditScope scope, String address, String route, String reason) {}

    private final Recorder audit;
    private final Executor writer;
    private final Map<Source, Long> unwritten = new LinkedHashMap<>();

    /** {@code writer} keeps the disk away from the thread that reports a failure. */
    public FailedLogins(Recorder audit, Executor writer) {
        this.audit = audit;
        this.writer = writer;
    }

    /** {@code route} is one of the server's own names, not the path that was sent. */
    public synchronized void add(CredentialRejection rejection, String address, String route) {
        Source source =
                new Source(rejection.scope(), address, route, rejection.reason().id());
        if (unwritten.containsKey(source)) {
            unwritten.merge(source, 1L, Long::sum);
        } else if (hasRoomFor(source.scope())) {
            unwritten.put(source, 0L);
            writer.execute(() -> write(source, 1));
        } else {
            unwritten.merge(
                    new Source(AuditScope.of(source.scope().tenant(), ""), SEVERAL, SEVERAL, SEVERAL), 1L, Long::sum);
        }
    }

    // Each tenant has its own room, so that a stranger's flood does not hide the use of a revoked token.
    private boolean hasRoomFor(AuditScope scope) {
        return unwritten.keySet().stream()
                        .filter(source -> source.scope().tenant().equals(scope.tenant()))
                        .count()
                < MAX_SOURCES;
    }

    /** Ends a period. It blocks. */
    public void flush() {
        Map<Source, Long> counts;
        synchronized (this) {
            counts = new LinkedHashMap<>(unwritten);
            unwritten.clear();
        }
        counts.values().removeIf(count -> count == 0);
        counts.forEach(this::write);
    }

    private void write(Source source, long count) {
        try {
            audit.record(new AuditEvent(EventType.LOGIN_FAILED, source.scope())
                    .with("address", source.address())
                    .with("route", source.route())
                    .with("reason", source.reason())
                    .with("count", count));
        } catch (Fault e) {
            LOG.log(Level.WARNING, "Failed log-ins from " + source.address() + ": " + count + ". " + e.getMessage());
        }
    }
}
