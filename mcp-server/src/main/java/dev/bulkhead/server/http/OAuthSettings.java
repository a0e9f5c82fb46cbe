package dev.bulkhead.server.http;

import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.server.auth.ClaimRules;
import java.util.List;
import java.util.Optional;

/**
 * The provider whose access tokens are accepted.
 *
 * @param keys where its keys are, if it has no OpenID Connect discovery
 * @param audiences what it writes for this server, if not the server's own address
 */
public record OAuthSettings(
        String issuer, Optional<String> keys, List<String> audiences, ClaimRules claims, Optional<Client> client) {
    /**
     * What the provider knows this server as.
     *
     * @param secret empty for a public client
     * @param introspects whether opaque tokens are sent to the provider to be checked
     */
    public record Client(String id, String secret, boolean introspects) {
        @Override
        public String toString() {
            return id;
        }
    }

    public OAuthSettings {
        requireSafe("--oauth-issuer", issuer);
        keys.ifPresent(url -> requireSafe("--oauth-jwks", url));
        // To quarkus-oidc, "any" switches the check off.
        if (audiences.contains("any") || audiences.contains("")) {
            throw new Fault(
                    Fault.Code.INVALID_ARGUMENT,
                    "--oauth-audience takes the name that the provider has for this server.");
        }
    }

    private static void requireSafe(String flag, String url) {
        if (!WebAddress.isPrivateInTransit(WebAddress.parse(flag, url))) {
            throw new Fault(
                    Fault.Code.INVALID_ARGUMENT,
                    flag
                            + " needs https unless it is on loopback. Otherwise anyone on the way could swap the provider's keys.");
        }
    }
}
