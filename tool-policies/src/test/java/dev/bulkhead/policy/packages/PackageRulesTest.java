package dev.bulkhead.policy.packages;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.bulkhead.policy.Policies;
import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.explain.Explanation;
import dev.bulkhead.policy.loader.PolicyLoader;
import dev.bulkhead.policy.values.Decision;
import dev.bulkhead.policy.values.PolicyException;
import dev.bulkhead.policy.values.ToolName;
import java.time.Instant;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PackageRulesTest {
    private static final Instant NOW = Instant.parse("2026-06-10T00:00:00Z");

    private static PackageRules rules(PackageManager manager, String yaml) {
        return Policies.load("packages: {" + manager.id() + ": {" + yaml + "}}").packages(manager);
    }

    private static Decision decide(PackageRules rules, String release) {
        String[] parts = release.split(" ", 2);
        return rules.decide(new Release(parts[0], parts[1], -1, Optional.empty(), false), NOW);
    }

    @ParameterizedTest
    @CsvSource(delimiter = ';', textBlock = """
            PIP; deny: [Left_Pad]; leftpad 1; left.-PAD 1; packages.pip.deny has 'Left_Pad'
            PIP; deny: ["types-*"]; typeshed 1; types_six 1; deny has 'types-*'
            PIP; deny: ["*a*a"]; a 1; aa 1; deny has
            PIP; deny: ["six<2"]; six 2.0; six 2.0rc1; deny has 'six<2'
            PIP; deny: ["six<2"]; six 3; six latest; deny has
            PIP; deny: ["six==1.0"]; six 1.0.post1; six 1.0.0+cpu; deny has
            PIP; allow: ["six>=1,<2"]; six 1.10; six 2.0rc1; allow has only 'six>=1,<2'
            PIP; allow: ["six~=1.4.2"]; six 1.4.10; six 1.5; allow has only
            PIP; allow: ["six==1.*"]; six 1; six 1!1.0; allow has only
            PIP; allow: [six]; six 1; seven 1; packages.pip.allow does not list it
            PIP; allow: ["*"], deny: [six]; seven 1; six 1; deny has 'six'
            NPM; allow: ["@corp/*"]; @corp/a 1.0.0; @corpx/a 1.0.0; does not list it
            NPM; allow: [JSONStream]; JSONStream 1.0.0; jsonstream 1.0.0; does not list it
            NPM; deny: [left-pad]; left_pad 1.0.0; Left-Pad 1.0.0; deny has
            NPM; deny: ["@a/b@<2.0.0"]; @a/b 2.0.0; @a/b 1.5.0-beta.1; deny has
            NPM; deny: ["a@1.2.3 || 2.x"]; a 1.2.4; a 2.9.0; deny has
            NPM; allow: ["a@^1.2"]; a 1.10.0; a 1.5.0-beta; allow has only
            NPM; allow: ["a@>= 1 <2"]; a 1.0.0; a 2.0.0; allow has only
            NPM; allow: ["a@1.0.0 - 1.2.0"]; a 1.2.0; a 1.2.1; allow has only
            APT; deny: ["jq<1.7"]; jq 1:0.1; jq 1.7~rc1-1; deny has
            APT; allow: ["g++ (>= 4:14)"]; g++ 4:14.2.0-1; g++ 15; allow has only
            """)
    void listsMatchNamesAndRangesAsTheManagerDoes(
            PackageManager manager, String yaml, String allowed, String refused, String reason) {
        PackageRules rules = rules(manager, yaml);

        assertThat(decide(rules, allowed).allowed()).isTrue();
        assertThat(decide(rules, refused).allowed()).isFalse();
        assertThat(decide(rules, refused).reason()).contains(reason);
    }

    @ParameterizedTest
    @CsvSource(delimiter = ';', textBlock = """
            PIP; 1.dev0 1.0.dev456 1.0a1 1.0a2.dev456 1.0a12 1.0b2 1.0b2.post345.dev456 1.0b2-346 1.0c1 1.0rc2 1.0 1.0.post456.dev34 1.0.post456 1.0.15 v1.1.dev1 1!0.1
            APT; 1~~ 1~~a 1~ 1 1-1~bpo1 1-1 1-1+deb13u1 1-2 1-10 1a 1+b 1.0 1.2 1.10 1.10-1-1 1:0
            """)
    void versionsSortInTheirEcosystemsOrder(PackageManager manager, String rising) {
        String[] versions = rising.split(" ", -1);
        for (int i = 0; i < versions.length; i++) {
            PackageRules rules = rules(manager, "deny: ['aa<=" + versions[i] + "']");
            for (int j = 0; j < versions.length; j++) {
                assertThat(decide(rules, "aa " + versions[j]).allowed())
                        .as("%s after %s", versions[j], versions[i])
                        .isEqualTo(j > i);
            }
        }
    }

    @Test
    void anEmptyAllowListAllowsNothing() {
        assertThat(rules(PackageManager.PIP, "").decideName("six").allowed()).isTrue();
        assertThat(rules(PackageManager.PIP, "allow: []").decideName("six").reason())
                .contains("does not list it");
    }

    @ParameterizedTest
    @CsvSource(textBlock = """
            1024, 2026-06-03T00:00:00Z, false, no rule refuses it
            1025, 2026-06-03T00:00:00Z, false, 'larger than packages.pip.max-size, which is 1KiB'
            1024, 2026-06-03T00:00:01Z, false, 'younger than packages.pip.min-age, which is 168h'
            1024,                     , false, gives no date
            1024, 2026-06-03T00:00:00Z, true,  packages.pip.source-builds is false
            """)
    void sizeAgeAndSourceBuildsAreChecked(long size, Instant published, boolean source, String reason) {
        Decision decision = rules(PackageManager.PIP, "max-size: 1KiB, min-age: 7d, source-builds: false")
                .decide(new Release("six", "1", size, Optional.ofNullable(published), source), NOW);

        assertThat(decision.reason()).contains(reason);
        assertThat(decision.allowed()).isEqualTo(reason.startsWith("no rule"));
    }

    @Test
    void aManagersModeReplacesTheGeneralOne() {
        Policy policy = Policies.load("packages: {mode: off, npm: {mode: cache-only}}");

        assertThat(policy.packages(PackageManager.PIP).decideName("six").reason())
                .contains("mode for pip is off");
        assertThat(policy.packages(PackageManager.NPM).decideName("six").allowed())
                .isTrue();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            PIP | requests[socks] >=2, <3                 | true  | no rule
            PIP | tomli; python_version < "3.11"          | true  | no rule
            PIP | Bad==1                                  | false | deny has
            PIP | --pre                                   | true  | flags has it
            PIP | --index-url=http://x.test/              | false | it is a flag, and packages.pip.flags
            PIP | -rfile                                  | false | it is a flag
            PIP | https://x.test/w/a-1-py3-none-any.whl   | true  | urls has
            PIP | https://x.test/wx/a-1-py3-none-any.whl  | false | packages.pip.urls does not cover it
            PIP | https://x.test/w/../a.whl               | false | it is a path
            PIP | https://x.test/w/%2e%2e/a.whl           | false | it is a path
            PIP | https://x.test/w/a.whl?data=1           | false | it is a path
            PIP | a @ git+https://x.test/a                | false | it is a path
            PIP | a-1-py3-none-any.whl                    | false | it is a path
            PIP | .                                       | false | it is a path
            NPM | @types/node@^20 <21                     | true  | no rule
            NPM | good@npm:bad@1                          | false | deny has
            NPM | user/repo                               | false | it is a path
            NPM | a@file:b                                | false | it is a path
            NPM | a@..                                    | false | not a package
            APT | g++=4:14.2.0-1                          | true  | no rule
            APT | ./a.deb                                 | false | it is a path
            APT | curl-                                   | false | not a package
            APT | jq; reboot                              | false | not a package
            PIP | $(id)                                   | false | not a package
            PIP | numpy pandas                            | false | one name in each item
            """)
    void aRequestHoldsOnlyPackagesAndWhatThePolicyLists(
            PackageManager manager, String text, boolean allowed, String reason) {
        PackageRules rules = rules(
                manager,
                "deny: [bad], flags: [--pre]" + (manager == PackageManager.APT ? "" : ", urls: ['https://x.test/w/']"));
        Decision decision;
        try {
            decision = rules.decide(Specifier.parse(manager.dialect(), text));
        } catch (IllegalArgumentException e) {
            decision = new Decision(false, e.getMessage());
        }

        assertThat(decision.reason()).contains(reason);
        assertThat(decision.allowed()).isEqualTo(allowed);
    }

    @ParameterizedTest
    @CsvSource(delimiter = ';', textBlock = """
            PIP; deny: ["six@1"]; requests>=2.31
            PIP; deny: ["six~=1"]; not a comparison
            NPM; deny: ["a>=1"]; lodash@
            NPM; deny: ["a@latest"]; not @ and a range
            NPM; deny: ["a@1 ||"]; not @ and a range
            APT; min-age: 7d; no release dates
            PIP; scripts: false; Write source-builds
            PIP; credentials: TOKEN; needs 'registry'
            PIP; flags: [pre]; not one flag
            PIP; urls: ["https://x.test"]; ends in /
            """)
    void aRuleThatCannotBeEnforcedIsAnError(PackageManager manager, String yaml, String message) {
        assertThatThrownBy(() -> rules(manager, yaml))
                .isInstanceOf(PolicyException.class)
                .hasMessageContaining(message);
    }

    @Test
    void onlyExecuteCanBeGivenTheCacheAndThatCountsAsEgress() {
        Policy policy = PolicyLoader.load("coding-agent");

        assertThat(policy.tool(ToolName.EXECUTE).packageCache()).isTrue();
        assertThat(PolicyLoader.builtIn().tool(ToolName.EXECUTE).packageCache()).isFalse();
        assertThat(Explanation.of(policy).text().split("\nread_file", 2)[0]).contains("egress   the package cache");
        assertThat(Explanation.of(policy).warnings()).singleElement().asString().contains("package names");
        assertThatThrownBy(() -> Policies.load("defaults: {packages: cache}")).hasMessageContaining("tools.execute");
    }

    @Test
    void theExplanationListsTheRules() {
        String text = Explanation.of(Policies.load("packages: {pip: {deny: [six], min-age: 7d}, apt: {mode: off}}"))
                .text();

        assertThat(text)
                .contains("for pip from the host's registry: mode online, deny [six], min-age 168h")
                .doesNotContain("for apt");
    }

    @Test
    void leavingOutRecommendedPackagesIsTheOneFlagThatNeedsNoEntry() {
        PackageRules apt = PolicyLoader.builtIn().packages(PackageManager.APT);

        assertThat(apt.decide(Specifier.parse(Dialect.APT, PackageRules.NO_RECOMMENDS))
                        .allowed())
                .isTrue();
        assertThat(apt.decide(Specifier.parse(Dialect.APT, "--install-suggests"))
                        .reason())
                .contains("packages.apt.flags");
    }
}
