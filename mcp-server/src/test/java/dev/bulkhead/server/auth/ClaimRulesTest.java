package dev.bulkhead.server.auth;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.bulkhead.server.protocol.Caller;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ClaimRulesTest {
    private static final ObjectMapper JSON = new ObjectMapper();
    private static final ClaimRules RULES =
            new ClaimRules("https://corp.test/team", "sub", Optional.of("/access/roles"), List.of("run"));

    private static JsonNode claims(String changes) throws IOException {
        ObjectNode claims = (ObjectNode) JSON.readTree("""
                {"https://corp.test/team": "red", "sub": "one", "access": {"roles": ["other", "user"]},
                 "scope": "openid run", "exp": 2000000000}""");
        return claims.setAll((ObjectNode) JSON.readTree("{" + changes + "}"));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            ''                                          | USER
            "https://corp.test/team": ["red"]           | USER
            "scope": ["run"]                            | USER
            "access": {"roles": "auditor"}              | AUDITOR
            "access": {"roles": ["user", "auditor"]}    | AUDITOR
            "access": {"roles": ["user", "operator"]}   | OPERATOR
            """)
    void claimsNameATenantAUserOfTheProviderAndARole(String changes, Role role) throws IOException {
        assertThat(RULES.identify(claims(changes)))
                .isEqualTo(new Identity(
                        new Caller("red", "oauth:one"),
                        role,
                        Identity.Kind.OAUTH,
                        "",
                        Instant.ofEpochSecond(2000000000)));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            "https://corp.test/team": null              | not one string
            "https://corp.test/team": 7                 | not one string
            "https://corp.test/team": ["red", "blue"]   | not one string
            "https://corp.test/team": ""                | not usable
            "https://corp.test/team": "../red"          | not usable
            "https://corp.test/team": "local"           | without HTTP
            "sub": ""                                   | 1 to 255
            "sub": "one\\ntwo"                          | 1 to 255
            "access": {}                                | none of user
            "access": {"roles": "crane operator"}       | none of user
            "access": {"roles": {"operator": true}}     | none of user
            "scope": "running"                          | needs the scope run
            "cnf": {"jkt": "x"}                         | bound to a key
            """)
    void aMissingOrOddClaimIsRefused(String changes, String reason) {
        assertThatThrownBy(() -> RULES.identify(claims(changes)))
                .isInstanceOf(CredentialRejection.class)
                .hasMessageContaining(reason);
    }

    @Test
    void anAddressNamesAUserOnlyOnceVerifiedAndWithoutARoleClaimNobodyIsAnOperator() throws IOException {
        ClaimRules rules = new ClaimRules("sub", "email", Optional.empty(), List.of());
        String address = "\"role\": \"operator\", \"email\": \"one@corp.test\"";

        assertThatThrownBy(() -> rules.identify(claims(address))).hasMessageContaining("email_verified");
        assertThat(rules.identify(claims(address + ", \"email_verified\": true"))
                        .role())
                .isEqualTo(Role.USER);
    }
}
