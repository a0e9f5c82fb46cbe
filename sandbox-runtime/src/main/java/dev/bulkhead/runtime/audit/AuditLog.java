package dev.bulkhead.runtime.audit;

import dev.bulkhead.policy.AuditSettings;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Supplier;

/** The writing end of a state folder's audit log. Making one touches no file. */
public final class AuditLog implements Recorder, AutoCloseable {
    private final List<Recorder> listeners = new CopyOnWriteArrayList<>();

    @SuppressWarnings("unused")
    public AuditLog(Path state, Supplier<AuditSettings> settings) {}

    /** The listener gets each of this process's events, even while the log is switched off. It must not block. */
    public void listen(Recorder listener) {
        listeners.add(listener);
    }

    @Override
    public void record(Event event) {
        listeners.forEach(listener -> listener.record(event));
    }

    @Override
    public void close() {}
}
