package dev.bulkhead.server.cli.sandbox;

import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.server.auth.ServerToken;
import dev.bulkhead.server.cli.common.CommonFlags;
import dev.bulkhead.server.remote.RemoteServer;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The {@code --url} flag. */
final class UrlFlag {
    @Option(
            names = "--url",
            paramLabel = "URL",
            description = "Uses that server, with the token in " + ServerToken.VARIABLE + ".")
    private @Nullable String url;

    Optional<RemoteServer> server(CommonFlags flags) {
        if (url != null && flags.setsPolicyOrMounts()) {
            throw new Fault(
                    Fault.Code.INVALID_ARGUMENT,
                    "With --url, the server's own policy holds. Leave out --policy, --mount and --toolchain.");
        }
        return Optional.ofNullable(url).map(given -> new RemoteServer(given, System.getenv()));
    }
}
