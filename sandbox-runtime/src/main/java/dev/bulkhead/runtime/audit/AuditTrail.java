package dev.bulkhead.runtime.audit;

import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Threads;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * The way into the log for one source of events, such as a VM. It ties events to the calls that are running, and takes
 * secrets' values out. What comes too fast, or cannot be written, is counted and recorded as a summary.
 */
public final class AuditTrail implements AutoCloseable {
    private static final System.Logger LOG = System.getLogger(AuditTrail.class.getName());

    /** How many events of one kind are recorded singly for each call. One more is added each second. */
    static final int BURST = 300;

    private static final long REFILL_NANOS = Duration.ofSeconds(1).toNanos();
    private static final Duration SUM_UP_AFTER = Duration.ofSeconds(10);
    private static final int MOST_REMEMBERED = 4096;
    private static final int MOST_CALLS_NAMED = 16;

    /** A call's time in a VM. */
    public interface Stay extends AutoCloseable {
        @Override
        void close();
    }

    /** Each has an allowance of its own, so that a flood of harmless events cannot hide a denial or a write. */
    private record Kind(
            EventType type,
            @Nullable Object allowed,
            @Nullable Object action) {
        static Kind of(AuditEvent event) {
            return new Kind(
                    event.type(), event.data().get("allowed"), event.data().get("action"));
        }
    }

    private final Recorder log;
    private final UnaryOperator<String> redact;
    private final List<String> calls = new ArrayList<>();
    private final Map<Kind, Long> busyUntil = new HashMap<>();
    private final Map<Kind, EventCounts> tallies = new LinkedHashMap<>();
    private final Map<String, String> callsByGroup = new LinkedHashMap<>();
    private final Set<AuditEvent> seen = new HashSet<>();
    private @Nullable VolumeChanges changes;
    private AuditScope scope;
    private boolean failing;
    private boolean summaryDue;
    private boolean closed;

    public AuditTrail(Recorder log, AuditScope scope, UnaryOperator<String> redact) {
        this.log = log;
        this.scope = scope;
        this.redact = redact;
    }

    /** For a VM that builds a template, which is nobody's. */
    public static AuditTrail none() {
        return new AuditTrail(event -> {}, AuditScope.SERVER, UnaryOperator.identity());
    }

    /** Events belong to the newest call that is still running. Between calls they belong to the last. */
    public synchronized Stay enter(String call) {
        sumUpIfPossible();
        busyUntil.clear();
        seen.clear();
        calls.add(call);
        scope = scope.inCall(call);
        return () -> leave(call);
    }

    private synchronized void leave(String call) {
        sumUpIfPossible();
        calls.remove(call);
        if (!calls.isEmpty()) {
            scope = scope.inCall(calls.get(calls.size() - 1));
        }
    }

    public synchronized AuditScope scope() {
        return scope;
    }

    /** The host cannot tell which of several calls in a VM caused an event, so it names them all. */
    public synchronized AuditEvent event(EventType type) {
        AuditEvent event = new AuditEvent(type, scope);
        return calls.size() < 2
                ? event
                : event.with(
                        "calls",
                        List.copyOf(calls.subList(Math.max(0, calls.size() - MOST_CALLS_NAMED), calls.size())));
    }

    /** The events of that process group belong to the call from now on, also after the call has ended. */
    public synchronized void attribute(String group, String call) {
        callsByGroup.remove(group);
        callsByGroup.put(group, call);
        if (callsByGroup.size() > MOST_REMEMBERED) {
            callsByGroup.remove(callsByGroup.keySet().iterator().next());
        }
    }

    /** As {@link #event(EventType)}, unless the guest has named a process group whose call is known. */
    public synchronized AuditEvent event(EventType type, String group) {
        String call = callsByGroup.get(group);
        return call == null ? event(type) : new AuditEvent(type, scope.inCall(call));
    }

    /** For a path in the sandbox's own folders. These are too many to record singly. */
    public synchronized void changed(String path, boolean isDeleted) {
        if (changes == null) {
            changes = new VolumeChanges(event(EventType.FILE_CHANGES));
            sumUpLater();
        }
        changes.add(path, isDeleted);
    }

    /** For what is about to be done. Throws a {@link Fault} if the log cannot be written, and then it must not be. */
    public synchronized void require(AuditEvent event) {
        requireWritable();
        if (admits(event)) {
            write(redacted(event));
        } else {
            count(event);
        }
    }

    /** Throws a {@link Fault} if the last write failed and the log still cannot be written. */
    public synchronized void requireWritable() {
        if (failing) {
            sumUp();
        }
    }

    /** For what has happened, as often as a guest likes. */
    public synchronized void note(AuditEvent event) {
        if (admits(event)) {
            keep(event);
        } else {
            count(event);
        }
    }

    /** As {@link #note}, for a fact that need not be told twice in one call. */
    public synchronized void noteOnce(AuditEvent event) {
        if (seen.size() == MOST_REMEMBERED) {
            seen.clear();
        }
        if (seen.add(event)) {
            note(event);
        }
    }

    /** For what has happened, and cannot come as a flood. */
    public synchronized void keep(AuditEvent event) {
        try {
            write(redacted(event));
        } catch (Fault fault) {
            count(event);
        }
    }

    private boolean admits(AuditEvent event) {
        Kind kind = Kind.of(event);
        long now = System.nanoTime();
        long backlog = Math.max(0, busyUntil.getOrDefault(kind, now) - now) + REFILL_NANOS;
        if (backlog > BURST * REFILL_NANOS) {
            return false;
        }
        busyUntil.put(kind, now + backlog);
        return true;
    }

    private void count(AuditEvent event) {
        tallies.computeIfAbsent(Kind.of(event), kind -> new EventCounts(scope, kind.type()))
                .add(redacted(event));
        sumUpLater();
    }

    private void sumUpLater() {
        if (!summaryDue && !closed) {
            summaryDue = true;
            var unused = Threads.after("audit-summary", SUM_UP_AFTER, this::sumUpOnTime);
        }
    }

    private synchronized void sumUpOnTime() {
        summaryDue = false;
        sumUpIfPossible();
    }

    private void sumUpIfPossible() {
        try {
            sumUp();
        } catch (Fault fault) {
            sumUpLater();
        }
    }

    private void sumUp() {
        for (Iterator<EventCounts> pending = tallies.values().iterator(); pending.hasNext(); pending.remove()) {
            write(pending.next().summary());
        }
        if (changes != null) {
            write(redacted(changes.summary()));
            changes = null;
        }
    }

    private void write(AuditEvent event) {
        try {
            log.record(event);
            failing = false;
        } catch (Fault fault) {
            if (!failing) {
                LOG.log(System.Logger.Level.WARNING, fault.getMessage());
            }
            failing = true;
            throw fault;
        }
    }

    private AuditEvent redacted(AuditEvent event) {
        Map<String, Object> data = new LinkedHashMap<>(event.data());
        data.replaceAll((field, value) -> redacted(value));
        return new AuditEvent(event.type(), event.scope(), data);
    }

    private Object redacted(Object value) {
        if (value instanceof Map<?, ?> map) {
            Map<Object, Object> cleared = new LinkedHashMap<>();
            map.forEach((key, inner) -> cleared.put(redacted(key), inner == null ? "null" : redacted(inner)));
            return cleared;
        }
        if (value instanceof List<?> list) {
            return list.stream()
                    .map(inner -> inner == null ? "null" : redacted(inner))
                    .toList();
        }
        return value instanceof String text ? redact.apply(text) : value;
    }

    /** Records what has been counted. */
    @Override
    public synchronized void close() {
        closed = true;
        sumUpIfPossible();
    }
}
