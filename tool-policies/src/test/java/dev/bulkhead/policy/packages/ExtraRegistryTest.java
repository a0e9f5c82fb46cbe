package dev.bulkhead.policy.packages;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.bulkhead.policy.Policies;
import dev.bulkhead.policy.explain.Explanation;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ExtraRegistryTest {
    private static final String SECRETS = "secrets: {TOKEN: {from-env: PATH}}\n";

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            pip: {indexes: [{registry: 'https://a.test', %: []}]}                            | packages       | aliases          | needs 'packages'
            pip: {indexes: [{registry: 'https://a.test', packages: ['%']}]}                  | corp-*         | corp>=1          | must be a name alone
            pip: {indexes: [{registry: 'https://%', packages: [], credentials: TOKEN}]}      | a.test         | me:pass@a.test   | no user in its URL
            npm: {scopes: {'%': {registry: 'https://a.test'}}}                               | @corp          | corp             | a scope is an @
            npm: {scopes: {'@corp': {%}}}                                                    | registry: 'https://a.test' | credentials: TOKEN | needs the key 'registry'
            npm: {aliases: ['http://%:4873']}                                                | a.test         | localhost        | loopback
            %: {aliases: []}                                                                 | pip            | apt              | aliases
            """)
    void aMistakeIsNamedBesideItsValidTwin(String yaml, String valid, String wrong, String reason) {
        assertThat(Policies.load(SECRETS + "packages: {" + yaml.replace("%", valid) + "}")
                        .secrets())
                .hasSize(1);
        assertThatThrownBy(() -> Policies.load(SECRETS + "packages: {" + yaml.replace("%", wrong) + "}"))
                .hasMessageContaining(reason)
                .hasMessageNotContaining("pass@");
    }

    @Test
    void explainNamesEachRegistryWithoutItsPasswordAndTakesItsSecretAsUsed() {
        Explanation explanation = Explanation.of(Policies.load(SECRETS + """
                packages:
                  pip: {indexes: [{registry: 'https://me:hunter2@a.test/simple', packages: [corp-*]}]}
                  npm: {scopes: {'@corp': {registry: 'https://b.test', credentials: TOKEN}}}
                """));

        assertThat(explanation.text())
                .contains("[corp-*] from https://a.test/simple", "[@corp/*] from https://b.test with TOKEN")
                .doesNotContain("hunter2");
        assertThat(explanation.warnings()).isEmpty();
    }
}
