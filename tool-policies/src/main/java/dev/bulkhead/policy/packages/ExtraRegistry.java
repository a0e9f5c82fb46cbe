package dev.bulkhead.policy.packages;

import dev.bulkhead.policy.egress.Secret;
import java.net.URI;
import java.util.List;
import java.util.Optional;

/**
 * A second pip index or Maven repository, or the registry of an npm scope. The manager's rules bind it as they do the main one.
 *
 * @param packages the names that come from here, and never from the main registry
 * @param aliases other URLs by which lock files know it or its files
 */
public record ExtraRegistry(
        URI registry, Optional<Secret> credentials, List<PackagePattern> packages, List<URI> aliases) {
    /** Case is ignored, so that no other spelling of a private name is asked of a public registry. */
    boolean has(String name) {
        return packages.stream().anyMatch(pattern -> pattern.deniesAll(name));
    }
}
