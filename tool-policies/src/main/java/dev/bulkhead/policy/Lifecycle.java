package dev.bulkhead.policy;

import dev.bulkhead.policy.values.ByteSize;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/**
 * How long sandboxes last, how many there may be, and what the model may do to them.
 *
 * @param maxSandboxes for each owner, as is {@code maxSnapshots}
 * @param maxMemory the sum of the memory limits of one server's running VMs
 * @param warmPool how many unused VMs are kept ready, for each template and size of machine
 * @param actions none if the {@code sandbox} tool is switched off
 * @param approveActions whether a person is asked before each call of that tool
 */
public record Lifecycle(
        Duration pauseAfter,
        Duration expireAfter,
        Optional<Duration> maxAge,
        int maxSandboxes,
        int maxSnapshots,
        ByteSize maxMemory,
        int warmPool,
        List<SandboxAction> actions,
        boolean approveActions) {}
