package dev.bulkhead.server.cli.serve;

import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.server.auth.ServerToken;
import dev.bulkhead.server.e2b.E2bServer;
import dev.bulkhead.server.e2b.E2bSettings;
import dev.bulkhead.server.http.HttpTransport;
import java.net.URI;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** Whether and where {@code serve} answers E2B's SDKs. */
final class E2bFlags {
    @Option(
            names = "--e2b-port",
            paramLabel = "N",
            description = "Also serves the E2B API, on this port. 0 takes any free one.")
    private @Nullable Integer port;

    @Option(
            names = "--e2b-public-ports",
            description = "Opens the policy's ports to whoever knows a sandbox's id, unless its program says not to.")
    private boolean publicPorts;

    Optional<E2bSettings> settings(ListenFlags listen) {
        if (port == null) {
            if (publicPorts) {
                throw new Fault(Fault.Code.INVALID_ARGUMENT, "--e2b-public-ports needs --e2b-port.");
            }
            return Optional.empty();
        }
        if (port != 0 && port == listen.port) {
            throw new Fault(
                    Fault.Code.INVALID_ARGUMENT, "--e2b-port and --port name the same port. Give each its own.");
        }
        HttpTransport.checkAddress(listen.host, port, "--e2b-port");
        return Optional.of(new E2bSettings(port, publicPorts));
    }

    /** What the server says at its start. */
    static String advice(URI origin, Optional<String> token) {
        return """

                Settings for E2B's SDKs:
                export E2B_API_URL=%1$s E2B_SANDBOX_URL=%1$s
                export E2B_API_KEY=%2$s

                """.formatted(origin, token.map(E2bServer::apiKeyOf).orElse("$" + ServerToken.VARIABLE));
    }
}
