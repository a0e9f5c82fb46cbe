package dev.bulkhead.policy;

import dev.bulkhead.policy.values.ByteSize;
import java.util.Optional;
import java.util.OptionalInt;

/**
 * What all the users of one tenant may have together. An empty one sets no bound.
 *
 * @param memory the sum of the memory limits of its running VMs
 * @param disk what its sandboxes and snapshots take in the state folder
 */
public record Quotas(
        OptionalInt sandboxes, Optional<ByteSize> memory, Optional<ByteSize> disk, OptionalInt callsPerMinute) {
    public static final Quotas NONE =
            new Quotas(OptionalInt.empty(), Optional.empty(), Optional.empty(), OptionalInt.empty());
}
