package dev.bulkhead.runtime.audit;

import java.util.Locale;

/** The records that the log writes about itself. Each is signed, and so is a checkpoint. */
enum LogEventType {
    CHECKPOINT,
    /** The last record of a file. */
    ROTATE,
    /** Old files are about to be removed. */
    RETENTION,
    /** The bytes before this record are what a writer left unfinished. */
    TORN,
    /** Some events could not be written. */
    LOST,
    /** The log no longer held what a writer knew to be in it. */
    GAP;

    private final String id = "log.".concat(name().toLowerCase(Locale.ROOT));

    String id() {
        return id;
    }
}
