package dev.bulkhead.runtime.session;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.loader.PolicySet;
import dev.bulkhead.runtime.mounts.HostMounts;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;

/**
 * Where Bulkhead keeps things on the host.
 *
 * @param state sandboxes and snapshots
 * @param cache what can be built or fetched again
 * @param installation the folders that Bulkhead runs from, which no mount may change
 */
public record Locations(Path state, Path cache, List<Path> installation) {
    /** A message for a caller, who is not to learn where the host keeps things. */
    public String hiddenIn(String message) {
        return hide(hide(message, state, "STATE"), cache, "CACHE");
    }

    /** A policy's mounts, kept away from these folders and from the files of every policy. */
    public HostMounts hostMounts(Policy policy, PolicySet policies) {
        List<Path> own = new ArrayList<>(installation);
        own.add(cache);
        return new HostMounts(policy, policies.all(), state, own);
    }

    private static String hide(String message, Path folder, String name) {
        return message.replaceAll("(?<![\\w./-])" + Pattern.quote(folder.toString()) + "(?![\\w-])", name);
    }
}
