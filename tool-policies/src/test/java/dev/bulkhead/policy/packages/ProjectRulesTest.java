package dev.bulkhead.policy.packages;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.bulkhead.policy.Policies;
import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.loader.PolicyLoader;
import dev.bulkhead.policy.values.ToolName;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ProjectRulesTest {
    private static List<PackageManager> on(Policy policy) {
        return Stream.of(PackageManager.MAVEN, PackageManager.GO, PackageManager.CARGO)
                .filter(manager -> policy.packages(manager).isOn())
                .toList();
    }

    @Test
    void onlyAManagerThatThePolicyNamesIsOnAndNoShippedPolicyNamesOne() {
        assertThat(PolicyLoader.shippedNames())
                .allSatisfy(name -> assertThat(on(PolicyLoader.load(name))).isEmpty());
        assertThat(on(Policies.load("packages: {mode: online}"))).isEmpty();
        assertThat(on(Policies.load("packages:\n  go:\n  cargo: {}")))
                .containsExactly(PackageManager.GO, PackageManager.CARGO);
        assertThat(on(Policies.load("packages: {mode: 'off', go: {}}"))).isEmpty();
    }

    @Test
    void aToolchainFillsInOnlyWhatThePolicyLeavesOpen() {
        Policy plain = PolicyLoader.load("coding-agent").withToolchain(Toolchain.named("Java"));
        Policy chosen = Policies.load("{packages: {go: {mode: 'off'}}, tools: {execute: {template: own}}}")
                .withToolchain(Toolchain.GO);
        Policy offline = Policies.load("packages: {mode: cache-only}").withToolchain(Toolchain.RUST);

        assertThat(on(plain)).containsExactly(PackageManager.MAVEN);
        assertThat(plain.tool(ToolName.EXECUTE).template()).isEqualTo("java");
        assertThat(on(chosen)).isEmpty();
        assertThat(chosen.tool(ToolName.EXECUTE).template()).isEqualTo("own");
        assertThat(offline.packages(PackageManager.CARGO).mode()).isEqualTo(PackageRules.Mode.CACHE_ONLY);
        assertThat(offline.tool(ToolName.EXECUTE).packageCache()).isFalse();
        assertThatThrownBy(() -> Toolchain.named("python")).hasMessageContaining("Use c, go, java, rust");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            MAVEN | a.b:c>=2.0,<2.17  | a.b:c   | 2.9.1       | true  | true
            MAVEN | a.b:c>=2.0,<2.17  | a.b:c   | 2.17.0      | false | false
            MAVEN | a.*:* = 1         | a.b:c   | 1.0.Final   | true  | true
            MAVEN | a.b:c             | a.b:C   | 1           | false | true
            GO    | x.org/m>=v1.2     | x.org/m | v1.10.0     | true  | true
            GO    | x.org/m<v0.1.0    | x.org/m | v0.0.0-20200101000000-abcdef123456 | true | true
            GO    | x.org/m=v2.0.0    | x.org/m | v2.0.0+incompatible | true | true
            GO    | x.org/m           | x.org/m/v2 | v2.0.0   | false | false
            CARGO | a-b<2             | A_b     | 1.9.0       | true  | true
            CARGO | a-b<2             | a-b     | unreadable  | false | true
            """)
    void patternsFollowEachManagersNamesAndOrder(
            Dialect dialect, String text, String name, String version, boolean allows, boolean denies) {
        PackagePattern pattern = PackagePattern.parse(dialect, text);

        assertThat(pattern.allows(name, version)).isEqualTo(allows);
        assertThat(pattern.denies(name, version)).isEqualTo(denies);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            maven: {deny: [log4j]}          | guava>=33
            maven: {deny: ['a:b:1.0']}      | not a comparison
            go: {allow: ['x.org/m@v1.0.0']} | module>=v1.2.0
            cargo: {deny: ['serde ^1']}     | serde>=1.0.200
            cargo: {scripts: false}         | a project's own build
            """)
    void anEntryThatWouldMatchNothingIsRefusedWithAnExample(String keys, String message) {
        assertThatThrownBy(() -> Policies.load("packages: {" + keys + "}")).hasMessageContaining(message);
    }
}
