package dev.bulkhead.policy.explain;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.bulkhead.policy.Policies;
import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.loader.PolicyLoader;
import dev.bulkhead.policy.mounts.Mount;
import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.policy.values.ToolName;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ExplanationTest {
    private static final Path FILE = Path.of("src/test/resources/every-key.yaml");

    private final Explanation explanation = Explanation.of(PolicyLoader.load(FILE));

    @Test
    void theTextSaysWhatEachToolReachesAndWhereDataCanPass() {
        assertThat(explanation.text())
                .containsSubsequence(
                        "execute",
                        "/src read-write, from /srv/app, hiding [*.pem, .env], not protecting [git]",
                        "API_TOKEN: a placeholder, replaced for [api.corp.test:8443]",
                        "deny admin.example.org:*",
                        "install_package",
                        "files    none",
                        "the package cache, for pip from https://pip.corp.test/simple",
                        "custom-tools.report",
                        "pip      [jinja2]",
                        "approve  each call",
                        "servers.tracker",
                        "instance one for each tenant",
                        "files    none")
                .contains(
                        "from execute to read_file and report through /workspace",
                        "from execute to read_file through host path /srv/app/out",
                        "from install_package to execute and read_file through installed packages")
                .doesNotContain("from write_file", "from read_file", "hunter2");
    }

    @Test
    void theMapHoldsTheSameFacts() {
        JsonNode json = new ObjectMapper().valueToTree(explanation.toMap());
        assertThat(json.at("/tools/execute/egress/allow/2/methods/0").asText()).isEqualTo("GET");
        assertThat(json.at("/tools/install_package/limits/memory").asText()).isEqualTo("2GiB");
        assertThat(json.at("/data_flows/0/through").asText()).isEqualTo("/workspace");
        assertThat(json.toString()).contains("package_cache").doesNotContain("hunter2");
    }

    @Test
    void weakOrUselessSettingsAreWarnedOf() {
        assertThat(explanation.warnings())
                .satisfiesExactly(
                        warning -> assertThat(warning).contains("no-jail"),
                        warning -> assertThat(warning).startsWith("packages.maven serves a project's build only"),
                        warning -> assertThat(warning).startsWith("packages.go serves"),
                        warning -> assertThat(warning).startsWith("packages.cargo serves"),
                        warning -> assertThat(warning).startsWith("STRANDED is for elsewhere.test"),
                        warning -> assertThat(warning).contains("has *:22"));
        assertThat(Explanation.of(PolicyLoader.builtIn()).warnings()).isEmpty();
    }

    @Test
    void aMountAtTheWorkspaceTakesTheVolumesPlace() {
        Policy policy = PolicyLoader.builtIn().withMounts(List.of(Mount.parseFlag("/srv/app:/workspace")));
        assertThat(Explanation.of(policy).text())
                .contains("through /tmp")
                .doesNotContain("through /workspace", "through host");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            EXECUTE         | reach | api.corp.test:8443            | Yes | network.hosts maps api.corp.test to 10.0.0.5
            EXECUTE         | reach | api.corp.test                 | No  | adds "api.corp.test:443" to tools.execute.egress.allow
            EXECUTE         | reach | admin.example.org:22          | No  | egress.deny has admin.example.org
            EXECUTE         | reach | docs.example.org              | Yes | each request must pass
            EXECUTE         | reach | https://docs.example.org/v1/a | Yes | methods: [GET]
            EXECUTE         | post  | https://docs.example.org/v1/a | No  | has only
            INSTALL_PACKAGE | reach | pip.corp.test                 | No  | only the package cache
            TRACKER         | reach | docs.example.org              | No  | to servers.tracker.egress.allow
            REPORT          | reach | docs.example.org              | No  | to custom-tools.report.egress.allow
            REPORT          | read  | /src/a.c                      | No  | no mount or shared volume
            EXECUTE         | write | /src/a.c                      | Yes | /srv/app at /src is read-write
            EXECUTE         | read  | /src/x/key.pem                | No  | hides '*.pem'
            READ_FILE       | read  | /out/a                        | Yes | is read-only
            READ_FILE       | write | /out/a                        | No  | is read-only
            READ_FILE       | read  | /src/a.c                      | No  | no mount or shared volume
            READ_FILE       | read  | /tmp/a                        | Yes | is read-only
            WRITE_FILE      | write | a                             | No  | is none
            """)
    void anAnswerNamesItsRule(String name, String action, String target, String verdict, String rule) {
        ToolName tool = new ToolName(name.toLowerCase(Locale.ROOT));
        Explanation.Answer answer =
                switch (action) {
                    case "reach" -> explanation.mayReach(tool, target);
                    case "read" -> explanation.mayRead(tool, GuestPath.resolve(target));
                    case "write" -> explanation.mayWrite(tool, GuestPath.resolve(target));
                    default -> explanation.mayRequest(tool, action, target);
                };
        assertThat(answer.text()).startsWith(verdict).contains(rule);
        assertThat(answer.toMap()).containsEntry("allowed", verdict.equals("Yes"));
    }

    @Test
    void thePolicyFileIsNotWritableThroughAMount() {
        Explanation mounted = Explanation.of(
                PolicyLoader.load(FILE).withMounts(List.of(Mount.parseFlag(FILE.getParent() + ":/p:rw"))));
        assertThat(mounted.mayWrite(ToolName.EXECUTE, GuestPath.parse("/p/every-key.yaml"))
                        .text())
                .contains("No", "the policy depends on");
        assertThat(mounted.mayWrite(ToolName.EXECUTE, GuestPath.parse("/p/other.yaml"))
                        .allowed())
                .isTrue();
    }

    @Test
    void aDisabledToolMayDoNothing() {
        Explanation off = Explanation.of(Policies.load("tools: {write_file: {enabled: false}}"));
        assertThat(off.mayWrite(ToolName.WRITE_FILE, GuestPath.TMP).text())
                .contains("No", "tools.write_file.enabled is false");
        assertThat(off.text()).contains("write_file\n  disabled").doesNotContain("from write_file");
    }
}
