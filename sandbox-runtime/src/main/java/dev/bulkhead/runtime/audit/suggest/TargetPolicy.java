package dev.bulkhead.runtime.audit.suggest;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.runtime.mounts.HostMounts;
import java.util.Set;
import java.util.function.Predicate;

/**
 * The policy that a suggestion is for.
 *
 * @param host knows which of the host's files this policy's mounts hide and protect
 * @param flagMounts the places of the mounts that came from flags, and so belong in no file
 * @param localUser the user that stands for this policy and those flags over stdio
 */
public record TargetPolicy(
        Policy policy, HostMounts host, Set<GuestPath> flagMounts, Predicate<String> bindsTenant, String localUser) {}
