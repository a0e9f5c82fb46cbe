package dev.bulkhead.policy.loader;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.bulkhead.policy.Policies;
import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.explain.Explanation;
import dev.bulkhead.policy.mounts.Mount;
import dev.bulkhead.policy.values.ToolName;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class EnvironmentReaderTest {
    private static Policy load(String env) {
        return Policies.load(
                "secrets: {KEY: {from-env: K, inject: env}}\ntools: {execute: {secrets: [KEY], env: " + env + "}}");
    }

    @Test
    void valuesAreKeptAsTheyAreWrittenAndOnlyExecuteGetsThem() {
        Policy policy = load("{A: 1.10, B: no, C: '', D: 007, PATH: '/x:$HOME'}")
                .withMounts(List.of(Mount.parseFlag("/p:/src")));

        assertThat(policy.tool(ToolName.EXECUTE).environment())
                .isEqualTo(Map.of("A", "1.10", "B", "no", "C", "", "D", "007", "PATH", "/x:$HOME"));
        assertThat(policy.tool(ToolName.INSTALL_PACKAGE).environment()).isEmpty();
        assertThat(Explanation.of(policy).text()).containsPattern("env +A=1.10");
        assertThat(policy.grantsTheSameAs(load("{A: 2}"))).isFalse();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            {1A: b}                  | no digit first
            {MY-VAR: b}              | letters, digits and _
            {A=b}                    | Write NAME: value
            [A=b]                    | must be a map of names and values
            {KEY: b}                 | gets the secret KEY in this variable
            {A: {secret: KEY}}       | tools.execute.secrets
            {A: [b]}                 | must be a single value
            {SSL_CERT_FILE: /a}      | network.extra-ca
            {BASH_ENV: /a}           | keeps this name for itself
            {__bh_code: a}           | keeps this name for itself
            {PATH: "/x:${PATH}"}     | is not expanded
            {A: "a\\0"}              | NUL
            """)
    void aMistakeIsNamedWithItsKey(String env, String reason) {
        assertThatThrownBy(() -> load(env))
                .hasMessageContaining("policy.yaml:2: tools.execute.env")
                .hasMessageContaining(reason);
    }

    @Test
    void theSizeIsBounded() {
        assertThatThrownBy(() -> load("{A: " + "x".repeat(65_537) + "}")).hasMessageContaining("64KiB");
    }

    @Test
    void aCustomToolsVariableThatASecretReplacesIsWarnedOfAndItsValueIsNotShown() {
        Explanation explanation = Explanation.of(Policies.load("""
                secrets: {KEY: {from-env: K, inject: env}}
                custom-tools: {t: {description: d, run: [a], secrets: [KEY], env: {KEY: hunter2}}}
                """));

        assertThat(explanation.text())
                .contains("custom-tools.t.env.KEY has no effect")
                .doesNotContain("hunter2");
    }
}
