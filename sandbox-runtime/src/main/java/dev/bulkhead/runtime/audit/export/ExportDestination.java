package dev.bulkhead.runtime.audit.export;

import dev.bulkhead.runtime.audit.AuditRecord;
import java.io.IOException;
import java.time.Duration;
import java.util.List;

/** Where exported records go. */
public interface ExportDestination {
    /** Returns how many of the records, from the first on, are delivered. It is at least one. */
    int deliver(List<AuditRecord> records) throws IOException, Retry;

    /** Nothing is known to be delivered, and a later try may work. */
    final class Retry extends Exception {
        private static final long serialVersionUID = 1L;

        private final Duration leastWait;

        Retry(String reason, Duration leastWait) {
            super(reason);
            this.leastWait = leastWait;
        }

        Duration leastWait() {
            return leastWait;
        }
    }
}
