package dev.bulkhead.policy.explain;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.policy.loader.PolicyLoader;
import dev.bulkhead.policy.values.ToolName;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class EgressWarningsTest {
    @TempDir
    Path folder;

    private Explanation explain(String yaml) throws IOException {
        return Explanation.of(PolicyLoader.load(Files.writeString(folder.resolve("policy.yaml"), yaml)));
    }

    @ParameterizedTest
    @CsvSource({
        "127.0.0.1, 127.0.0.1",
        "localhost, localhost",
        "[::1], [::1]",
        "127.0.0.0/8, 127.0.0.2",
        "0.0.0.0, 0.0.0.0"
    })
    void aRuleForTheGuestsOwnLoopbackIsWarnedOfAndExplainSaysNo(String rule, String host) throws IOException {
        Explanation policy = explain("tools: {execute: {egress: {allow: ['" + rule + ":8765']}}}");

        assertThat(policy.warnings())
                .singleElement()
                .asString()
                .contains("stays in the VM", "network.hosts", "app.test:8765");
        assertThat(policy.mayReach(ToolName.EXECUTE, host + ":8765").text())
                .startsWith("No")
                .contains("network.hosts");
        assertThat(policy.mayRequest(ToolName.EXECUTE, "GET", "http://" + host + ":8765/a")
                        .allowed())
                .isFalse();
    }

    @Test
    void theMendThatIsNamedWorksAndAWideBlockIsLeftAlone() throws IOException {
        Explanation policy = explain("""
                network: {hosts: {app.test: 127.0.0.1}}
                tools: {execute: {egress: {allow: ['app.test:8765', '0.0.0.0/0:443']}}}
                """);

        assertThat(policy.warnings()).isEmpty();
        assertThat(policy.mayReach(ToolName.EXECUTE, "app.test:8765").allowed()).isTrue();
    }

    @Test
    void aSecretForOtherPortsOfAnAllowedHostIsWarnedOf() throws IOException {
        String yaml = """
                secrets: {TOKEN: {from-env: PATH, hosts: ['%s']}}
                tools: {execute: {secrets: [TOKEN], egress: {allow: ['app.test:8765']}}}
                """;

        assertThat(explain(yaml.formatted("app.test")).warnings())
                .anyMatch(warning -> warning.endsWith("add \"app.test:8765\" to secrets.TOKEN.hosts."));
        assertThat(explain(yaml.formatted("app.test:8765")).warnings()).isEmpty();
    }
}
