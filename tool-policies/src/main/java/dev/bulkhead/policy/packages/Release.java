package dev.bulkhead.policy.packages;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonProperty;
import java.time.Instant;
import java.util.Optional;

/**
 * What the rules need to know of one file of a package. A cached layer stores it as JSON.
 *
 * @param size in bytes, or -1 if the registry does not say
 * @param needsBuild whether it is Python source, which runs code when it is installed
 */
public record Release(
        String name,
        String version,
        long size,
        @JsonInclude(JsonInclude.Include.ALWAYS) Optional<Instant> published,
        @JsonProperty("needs_build") boolean needsBuild) {
    @Override
    public String toString() {
        return name + " " + version;
    }
}
