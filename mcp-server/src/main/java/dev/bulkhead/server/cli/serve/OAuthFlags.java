package dev.bulkhead.server.cli.serve;

import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.server.auth.ClaimRules;
import dev.bulkhead.server.http.OAuthSettings;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The flags that make {@code serve} take a provider's access tokens beside its own. */
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class OAuthFlags {
    private static final String SECRET = "BULKHEAD_OAUTH_CLIENT_SECRET";

    @Option(
            names = "--oauth-issuer",
            required = true,
            paramLabel = "URL",
            description = "The provider, exactly as its tokens' iss has it.")
    private String issuer;

    @Option(
            names = "--oauth-jwks",
            paramLabel = "URL",
            description = "Its keys, if it has no OpenID Connect discovery.")
    private @Nullable String keys;

    @Option(
            names = "--oauth-audience",
            paramLabel = "NAME",
            description = "The aud that tokens must have. Default: this server's URL. May be repeated.")
    private List<String> audiences = new ArrayList<>();

    @Option(
            names = "--oauth-scope",
            paramLabel = "SCOPE",
            description = "A scope that tokens must have. May be repeated.")
    private List<String> scopes = new ArrayList<>();

    @Option(names = "--oauth-tenant-claim", paramLabel = "CLAIM", description = "Default: tenant.")
    private String tenantClaim = "tenant";

    @Option(names = "--oauth-user-claim", paramLabel = "CLAIM", description = "Default: sub.")
    private String userClaim = "sub";

    @Option(names = "--oauth-role-claim", paramLabel = "CLAIM", description = "Without it, everybody is a user.")
    private @Nullable String roleClaim;

    @Option(
            names = "--oauth-client-id",
            paramLabel = "ID",
            description = "Lets the console log in at the provider. A secret goes in " + SECRET + ".")
    private @Nullable String clientId;

    @Option(names = "--oauth-introspect", description = "Asks the provider about opaque tokens, as that client.")
    private boolean introspect;

    OAuthSettings settings() {
        String secret = System.getenv().getOrDefault(SECRET, "").strip();
        if (introspect && (clientId == null || secret.isEmpty())) {
            throw new Fault(
                    Fault.Code.INVALID_ARGUMENT,
                    "--oauth-introspect needs --oauth-client-id, and that client's secret in " + SECRET + ".");
        }
        return new OAuthSettings(
                issuer,
                Optional.ofNullable(keys),
                audiences,
                new ClaimRules(tenantClaim, userClaim, Optional.ofNullable(roleClaim), scopes),
                Optional.ofNullable(clientId).map(id -> new OAuthSettings.Client(id, secret, introspect)));
    }
}
