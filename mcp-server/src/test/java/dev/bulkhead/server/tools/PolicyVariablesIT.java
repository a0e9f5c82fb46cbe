package dev.bulkhead.server.tools;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.TextNode;
import dev.bulkhead.server.support.Rig;
import java.util.List;
import org.junit.jupiter.api.Test;

class PolicyVariablesIT {
    private static final String NAMES = "ODD CHANGED REMOVED ADDED OWN LANG";
    private static final String ODD = "it's $(id) `id` \"a\"\\\nb";

    private static List<String> inEachLanguage(Rig rig) {
        return List.of(
                rig.out("for name in " + NAMES + "; do printf '%s|' \"$(printenv $name || echo none)\"; done"),
                rig.out(
                        "import os; print(''.join(os.environ.get(n, 'none') + '|' for n in '" + NAMES + "'.split()))",
                        "language",
                        "python"),
                rig.out(
                        "console.log('" + NAMES + "'.split(' ').map((n) => (process.env[n] ?? 'none') + '|').join(''))",
                        "language",
                        "javascript"));
    }

    private static String policy(String more) {
        return "tools: {execute: {env: {ODD: " + TextNode.valueOf(ODD) + ", OWN: policy, " + more + "}}}";
    }

    @Test
    void everyLanguageGetsThemAndAReloadChangesOnlyWhatThePolicyChanged() throws Exception {
        try (Rig rig = new Rig()
                .policy(policy("CHANGED: one, REMOVED: here, LANG: C.utf8"))
                .start()) {
            assertThat(inEachLanguage(rig)).containsOnly(ODD + "|one|here|none|policy|C.utf8|");
            rig.out("export OWN=code CHANGED=code");
            rig.out("os.environ['OWN'] = 'code'", "language", "python");
            rig.out("process.env.OWN = 'code'", "language", "javascript");

            rig.policy(policy("CHANGED: two, ADDED: new"));
            rig.server().stderr().await("The policy was reloaded");

            assertThat(inEachLanguage(rig)).containsOnly(ODD + "|two|none|new|code|C.UTF-8|");
            assertThat(rig.out("REMOVED=mine; echo $CHANGED")).isEqualTo("two");
            assertThat(rig.out("echo $REMOVED")).isEqualTo("mine");
        }
    }
}
