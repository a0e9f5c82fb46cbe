package dev.bulkhead.server.auth;

import com.fasterxml.jackson.databind.JsonNode;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.server.protocol.Caller;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Turns the claims of a verified access token into an identity. A claim's name that begins with a slash is a JSON
 * pointer.
 *
 * @param role without one, everybody is a user
 * @param scopes a token needs all of them
 */
public record ClaimRules(String tenant, String user, Optional<String> role, List<String> scopes) {
    /** No stored token's user has a colon, so the two kinds never meet. */
    static final String USER_PREFIX = "oauth:";

    private static final Pattern USER = Pattern.compile("[!-~]{1,255}");
    private static final Pattern SCOPE = Pattern.compile("[!#-\\[\\]-~]{1,255}");

    public ClaimRules {
        if (!scopes.stream().allMatch(scope -> SCOPE.matcher(scope).matches())) {
            throw new Fault(
                    Fault.Code.INVALID_ARGUMENT,
                    "--oauth-scope takes one scope, without spaces or quotes. Repeat it for more.");
        }
    }

    /** Throws a {@link CredentialRejection} unless the claims name one tenant, one user and a role. */
    public Identity identify(JsonNode claims) {
        if (claims.has("cnf")) {
            throw new CredentialRejection(
                    CredentialRejection.Reason.INVALID,
                    "The access token is bound to a key, and this server takes only bearer tokens.");
        }
        if (!words(claims.has("scope") ? claims.path("scope") : claims.path("scp"))
                .containsAll(scopes)) {
            throw new CredentialRejection(
                    CredentialRejection.Reason.SCOPE,
                    "The access token needs the scope " + String.join(" ", scopes) + ".");
        }
        return new Identity(
                new Caller(tenantIn(claims), userIn(claims)),
                role.map(name -> roleIn(claims, name)).orElse(Role.USER),
                Identity.Kind.OAUTH,
                "",
                Instant.ofEpochSecond(Math.min(claims.path("exp").asLong(), Instant.MAX.getEpochSecond())));
    }

    private String tenantIn(JsonNode claims) {
        try {
            return Identity.checkTenant(text(claims, tenant));
        } catch (IllegalArgumentException e) {
            throw odd(tenant, "is not usable: " + e.getMessage());
        }
    }

    private String userIn(JsonNode claims) {
        String name = text(claims, user);
        if (!USER.matcher(name).matches()) {
            throw odd(user, "is not 1 to 255 ASCII characters without spaces");
        }
        // At many providers anybody can enter any address.
        if (user.equals("email") && !claims.path("email_verified").booleanValue()) {
            throw odd("email_verified", "is not true");
        }
        return USER_PREFIX + name;
    }

    private static Role roleIn(JsonNode claims, String name) {
        JsonNode claim = claim(claims, name);
        List<String> given = claim.isTextual() ? List.of(claim.asText()) : words(claim);
        return Stream.of(Role.OPERATOR, Role.AUDITOR, Role.USER)
                .filter(role -> given.contains(role.id()))
                .findFirst()
                .orElseThrow(() -> odd(name, "has none of user, auditor and operator"));
    }

    private static String text(JsonNode claims, String name) {
        JsonNode claim = claim(claims, name);
        JsonNode value = claim.isArray() && claim.size() == 1 ? claim.get(0) : claim;
        if (!value.isTextual()) {
            throw odd(name, claim.isMissingNode() ? "is missing" : "is not one string");
        }
        return value.asText();
    }

    private static JsonNode claim(JsonNode claims, String name) {
        return name.startsWith("/") ? claims.at(name) : claims.path(name);
    }

    private static List<String> words(JsonNode claim) {
        if (claim.isArray()) {
            return claim.valueStream().map(JsonNode::asText).toList();
        }
        return List.of(claim.asText().split(" ", -1));
    }

    private static CredentialRejection odd(String claim, String what) {
        return new CredentialRejection(
                CredentialRejection.Reason.CLAIMS,
                "The access token's claim " + claim + " " + what + ". The provider's administrator can mend that.");
    }
}
