package dev.bulkhead.policy;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.bulkhead.policy.explain.Explanation;
import dev.bulkhead.policy.explain.SecretWarnings;
import dev.bulkhead.policy.values.ToolName;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PolicyMessagesTest {
    private static List<String> warnings(String yaml) {
        return Explanation.of(Policies.load(yaml)).warnings();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            egress: {allow: [a.test]}                         | It belongs at tools.execute.egress, or custom-tools.NAME.egress
            env: {A: b}                                       | It belongs at tools.execute.env,
            mounts: []                                        | It belongs at defaults.mounts, or tools.execute.mounts
            execute: {}                                       | It belongs at tools.execute. Valid
            pause_after: 1m                                   | It belongs at lifecycle.pause-after. Valid
            tools: {egress: {}}                               | It belongs at tools.execute.egress. Valid
            tools: {servers: {}}                              | It belongs at the top level.
            tools: {execute: {allow: [a.test]}}               | It belongs at tools.execute.egress.allow. Valid
            tools: {read_file: {timeout: 1m}}                 | It belongs at tools.read_file.limits.timeout. Valid
            tools: {execute: {limits: {user: root}}}          | It belongs at tools.execute.user. Valid
            tools: {execute: {access: rw}}                    | It belongs at tools.execute.mounts[].access. Valid
            servers: {mine: {run: [a], memory: 1GiB}}         | It belongs at servers.mine.limits.memory. Valid
            network: {egress: {}}                             | It belongs at tools.execute.egress,
            tools.execute.egress: {}                          | write tools: {execute: {egress: ...}}
            secrets: {A: {from-env: A, host: a.test}}         | The nearest is 'hosts'
            lifecycle: {Pause_After: 1m}                      | unknown key. The nearest is 'pause-after'
            defaults: {env: {A: b}}                           | Move it under tools.execute
            """)
    void aKeyInTheWrongPlaceIsToldWhereItBelongs(String yaml, String advice) {
        assertThatThrownBy(() -> Policies.load(yaml))
                .hasMessageContaining("policy.yaml:1: ")
                .hasMessageContaining(advice);
    }

    @Test
    void aMisplacedKeyIsNotTakenForAnUnlikeNeighbour() {
        assertThatThrownBy(() -> Policies.load("egress: {}")).hasMessageNotContaining("nearest");
    }

    @Test
    void aSecretThatNothingUsesIsWarnedOf() {
        String secret = "secrets: {KEY: {from-env: K, hosts: [a.test]}}\n";
        String granted = "tools: {execute: {enabled: %s, secrets: [KEY], egress: {allow: [a.test]}}}";

        assertThat(warnings(secret))
                .singleElement()
                .asString()
                .contains("No tool gets the secret KEY", "tools.execute.secrets");
        assertThat(warnings(secret + granted.formatted(false)))
                .singleElement()
                .asString()
                .contains("enabled is false");
        assertThat(warnings(secret + granted.formatted(true))).isEmpty();
        assertThat(warnings(secret + "network: {proxy: {url: 'http://p.test:1', credentials: KEY}}"))
                .isEmpty();
        assertThat(warnings(secret + "packages: {npm: {registry: 'https://a.test', credentials: KEY}}"))
                .isEmpty();
    }

    @Test
    void aVariableWithoutAValueIsWarnedOf() {
        Policy policy = Policies.load("secrets: {KEY: {from-env: MY_KEY}}");

        assertThat(SecretWarnings.unsetIn(Map.of(), policy))
                .singleElement()
                .asString()
                .contains("MY_KEY, which is not set");
        assertThat(SecretWarnings.unsetIn(Map.of("MY_KEY", ""), policy))
                .singleElement()
                .asString()
                .contains("is empty");
        assertThat(SecretWarnings.unsetIn(Map.of("MY_KEY", "value"), policy)).isEmpty();
    }

    @Test
    void aFenceThatWasCopiedWithAnExampleIsNamed() {
        assertThatThrownBy(() -> Policies.load("```yaml\nversion: 1\n```\n"))
                .hasMessageContaining("policy.yaml:1: is the fence");
    }

    @Test
    void joinersAndNoBreakSpacesAreTakenInFreeTextButNotInARule() {
        String text = "a\u200db\u00a0c";
        Policy policy = Policies.load(
                "{tools: {execute: {env: {A: %s}}}, custom-tools: {t: {description: %<s, run: [a]}}}".formatted(text));

        assertThat(policy.tool(ToolName.EXECUTE).environment()).containsEntry("A", text);
        assertThat(policy.customTools().get(new ToolName("t")).description()).isEqualTo(text);
        assertThatThrownBy(() -> Policies.load("defaults: {hide: [" + text + "]}"))
                .hasMessageContaining("U+200D");
    }
}
