package dev.bulkhead.runtime.audit;

/** Takes events, from any thread. */
public interface Recorder {
    /**
     * Returns once the event would outlast a kill of this process.
     *
     * @throws dev.bulkhead.runtime.fault.Fault with STORAGE_FAILED if it could not be written
     */
    void record(AuditEvent event);
}
