package dev.bulkhead.policy.tools;

import dev.bulkhead.policy.values.ByteSize;
import java.time.Duration;

/**
 * What one tool may use.
 *
 * @param files how many files the shared volumes may hold
 * @param output the size of one result
 */
public record Limits(
        int cpus,
        ByteSize memory,
        ByteSize disk,
        int files,
        int processes,
        Duration timeout,
        Duration backgroundTimeout,
        ByteSize output) {
    public static final Limits DEFAULT = new Limits(
            1,
            ByteSize.ofBytes(1L << 30),
            ByteSize.ofBytes(4L << 30),
            200_000,
            512,
            Duration.ofMinutes(10),
            Duration.ofHours(24),
            ByteSize.ofBytes(16 << 10));
}
