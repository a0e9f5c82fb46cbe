package dev.bulkhead.policy.loader;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.values.ToolName;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PolicySetTest {
    @TempDir
    Path folder;

    private Policy write(String name, String yaml) throws IOException {
        return PolicyLoader.load(Files.writeString(folder.resolve(name), "version: 1\n" + yaml));
    }

    /** A reload disturbs the sandboxes of every policy that is not equal to what it was. */
    @Test
    void aPolicyThatIsReadTwiceIsEqual() {
        Path file = Path.of("src/test/resources/every-key.yaml");
        assertThat(PolicySet.load(PolicyLoader.load(file))).isEqualTo(PolicySet.load(PolicyLoader.load(file)));
        PolicyLoader.shippedNames()
                .forEach(name -> assertThat(PolicyLoader.load(name)).isEqualTo(PolicyLoader.load(name)));
    }

    @Test
    void quotasAndCommentsGrantNothingButARuleDoes() throws IOException {
        String rule = "tools: {execute: {egress: {allow: [a.test]}}}\n";
        Policy before = write("p.yaml", rule);
        assertThat(before.grantsTheSameAs(write("p.yaml", "# why\n" + rule + "quotas: {sandboxes: 1}")))
                .isTrue();
        assertThat(before.grantsTheSameAs(write("p.yaml", rule.replace("a.test", "b.test"))))
                .isFalse();
    }

    @Test
    void aTenantHasItsOwnPolicyOrElseTheServers() throws IOException {
        write("red.yaml", "tools: {write_file: {enabled: false}}");
        PolicySet set =
                PolicySet.load(write("p.yaml", "tenants: {red: {policy: red.yaml}, blue: {quotas: {sandboxes: 1}}}"));
        assertThat(set.of("red").tool(ToolName.WRITE_FILE).enabled()).isFalse();
        assertThat(set.of("blue")).isSameAs(set.server());
        assertThat(set.of("unlisted")).isSameAs(set.server());
    }

    @Test
    void aMissingFileNamesTheTenantThatNeedsIt() throws IOException {
        Policy server = write("p.yaml", "tenants: {red: {policy: Offline}}");
        assertThatThrownBy(() -> PolicySet.load(server))
                .hasMessageContaining("no such file")
                .hasMessageContaining("tenants.red.policy");
    }

    @Test
    void aCommaInANumberIsNamedAsTheCause() {
        assertThatThrownBy(() -> write("p.yaml", "quotas: {calls-per-minute: 1,200}"))
                .hasMessageContaining("a comma ends a value");
    }

    @ParameterizedTest
    @ValueSource(strings = {"quotas: {sandboxes: 9}", "audit: {enabled: false}", "lifecycle: {max-memory: 3GiB}"})
    void aTenantsPolicyCannotHoldTheServersKeys(String yaml) throws IOException {
        write("red.yaml", yaml);
        Policy server = write("p.yaml", "tenants: {red: {policy: red.yaml}}");
        assertThatThrownBy(() -> PolicySet.load(server))
                .hasMessageContaining("red.yaml")
                .hasMessageContaining("Move them to the server's policy");
    }
}
