package dev.bulkhead.policy;

import dev.bulkhead.policy.values.ByteSize;
import java.time.Duration;
import java.util.Optional;
import java.util.Set;

/**
 * How the audit log is kept.
 *
 * @param include what is recorded beyond the facts of a call
 * @param rotateAt the size at which a new file is begun
 * @param retention how long a finished file is kept, if not for ever
 */
public record AuditSettings(boolean enabled, Set<Content> include, ByteSize rotateAt, Optional<Duration> retention) {
    /** What is left out of the log unless the operator asks for it. */
    public enum Content {
        /** What execute ran, and the arguments of the operator's own tools. */
        CODE,
        /** The results of calls, but for those of read_file and edit_file. */
        OUTPUT,
        /** What write_file wrote, read_file read and edit_file showed. */
        FILE_CONTENT
    }
}
