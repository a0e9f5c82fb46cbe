package dev.bulkhead.policy.packages;

import java.time.Instant;
import java.util.Optional;

/**
 * What the rules need to know of one file of a package.
 *
 * @param size in bytes, or -1 if the registry does not say
 * @param needsBuild whether it is Python source, which runs code when it is installed
 */
public record Release(String name, String version, long size, Optional<Instant> published, boolean needsBuild) {
    @Override
    public String toString() {
        return name + " " + version;
    }
}
