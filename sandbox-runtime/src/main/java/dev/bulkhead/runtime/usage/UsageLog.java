package dev.bulkhead.runtime.usage;

import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;

/** The writing end of a state folder's usage records. Making one touches no file. */
public final class UsageLog {
    @SuppressWarnings("unused")
    public UsageLog(Path state) {}

    /** Adds what one VM was given, and what it sent and received, in a span of about a minute at most. */
    public void ran(
            Account account, Instant from, Instant to, int cpus, long memoryBytes, long sentBytes, long receivedBytes)
            throws IOException {}

    /** Sets how much disk the account takes from now until the next such call. It is 0 once the account is gone. */
    public void stores(Account account, Instant since, long bytes) throws IOException {}
}
