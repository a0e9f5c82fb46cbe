package dev.bulkhead.runtime.registry;

import dev.bulkhead.policy.egress.Endpoint;
import dev.bulkhead.policy.egress.GuestLoopback;
import dev.bulkhead.policy.egress.Host;
import dev.bulkhead.policy.egress.HostPattern;
import dev.bulkhead.policy.packages.ExtraRegistry;
import dev.bulkhead.policy.packages.PackageManager;
import java.net.URI;
import java.util.Arrays;
import java.util.Optional;

/**
 * A URL under which a guest finds a registry or its files.
 *
 * @param base ends in a slash
 * @param extra the registry, unless it is the manager's main one
 */
record RegistryName(PackageManager manager, URI base, Optional<ExtraRegistry> extra, Kind kind) {
    enum Kind {
        /** Clients use it unasked. */
        DEFAULT,
        /** The policy or the host's settings give it. */
        CONFIGURED,
        /** It has files, and no pages. */
        FILE_HOST
    }

    RegistryName {
        base = Registry.baseOf(base);
    }

    /** Empty if no guest's connection to that address would come to the host. */
    static Optional<Endpoint> endpointOf(URI address) {
        try {
            Host host = Host.parse(String.valueOf(address.getHost()));
            return GuestLoopback.has(host) || host.toString().endsWith(HostPattern.INTERNAL_SUFFIX)
                    ? Optional.empty()
                    : Optional.of(new Endpoint(host, Registry.port(address)));
        } catch (IllegalArgumentException notAHost) {
            return Optional.empty();
        }
    }

    boolean isDefault() {
        return kind == Kind.DEFAULT;
    }

    /** What a decoded path has below the base, if pages are served there. */
    Optional<String> below(String path) {
        return kind != Kind.FILE_HOST && path.startsWith(base.getPath())
                ? Optional.of(path.substring(base.getPath().length()))
                : Optional.empty();
    }

    /** Of several registries on one host, the one that shares most with a file's path is likeliest to have it. */
    int sharedWith(String path) {
        int differs = Arrays.mismatch(base.getPath().toCharArray(), path.toCharArray());
        return differs < 0 ? path.length() : differs;
    }
}
