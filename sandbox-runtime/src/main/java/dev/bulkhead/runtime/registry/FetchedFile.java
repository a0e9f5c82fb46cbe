package dev.bulkhead.runtime.registry;

import dev.bulkhead.policy.packages.Release;

/**
 * A package's file that the cache handed to a guest. The host saw it, so the guest cannot lie about it.
 *
 * @param source the registry, or the file's URL, without credentials
 * @param hash as in {@code sha256:HEX}
 */
public record FetchedFile(Release release, String source, String hash) {}
