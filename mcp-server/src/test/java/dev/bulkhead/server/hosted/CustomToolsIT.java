package dev.bulkhead.server.hosted;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.runtime.fixtures.FixturePackage;
import dev.bulkhead.runtime.fixtures.PipRegistry;
import dev.bulkhead.runtime.fixtures.TestCa;
import dev.bulkhead.runtime.fixtures.WebFixture;
import dev.bulkhead.server.support.Rig;
import dev.bulkhead.server.support.SharedRig;
import dev.bulkhead.server.support.TestClient.Answer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;

class CustomToolsIT extends SharedRig {
    private static final String TOKEN = "tracker-token-4f9a1c77";

    private WebFixture api;
    private PipRegistry pip;

    @Override
    protected void configure() throws Exception {
        TestCa ca = new TestCa();
        api = WebFixture.https(ca, "api.example.org");
        pip = new PipRegistry();
        pip.add(FixturePackage.of("listed", "1.0"));
        pip.add(FixturePackage.of("listed", "2.0"));
        Files.writeString(rig.home.resolve("ca.pem"), ca.pem());
        Files.writeString(
                Files.createDirectory(rig.home.resolve("notes")).resolve("a.txt"), "Use --force\nuse --FORCE\n");
        Path project =
                Files.createDirectories(rig.home.resolve("project/tools")).getParent();
        Files.writeString(project.resolve("tools/probe.sh"), "sh -c \"$1\"");
        String example = Manual.example("custom-tools")
                .replace("https://api.example.org", "https://HOST")
                .replace("api.example.org", "'HOST'")
                .replace("HOST", "api.example.org:" + api.port());
        rig.env("TRACKER_TOKEN", TOKEN)
                .flags("--mount", project + ":/src:rw")
                .policy(example + """
                  words:
                    description: Prints its arguments.
                    arguments: {words: {type: array}}
                    run: [printf, "<%%s>", "{words}"]
                  probe:
                    description: Looks around.
                    arguments: {line: {}}
                    run: [sh, /tools/probe.sh, "{line}"]
                    mounts: [{host: project/tools, at: /tools}]
                    limits: {output: 1KiB}
                  sleep: {description: Never ends., run: [sleep, 600], limits: {timeout: 1s}}
                  version:
                    description: Imports the operator's package.
                    packages: {pip: [listed==1.0]}
                    run: [python3, -c, "import listed; print(listed.version, open('given').read())"]
                    workspace: read-only
                    cwd: /workspace
                network: {hosts: {api.example.org: 127.0.0.1}, extra-ca: ca.pem}
                packages: {pip: {registry: "%s"}}
                """.formatted(pip.url()));
    }

    @AfterAll
    void stopFixtures() {
        api.close();
        pip.close();
    }

    private String out(String tool, Object... pairs) {
        Answer answer = rig.finish(rig.call(tool, pairs));
        assertThat(answer.structured().path("exit_code").asInt(-1))
                .as(answer.text())
                .isZero();
        return answer.structured().path("stdout").asText();
    }

    @Test
    void openIssueSendsTheTokenThatExecuteLacks() {
        assertThat(out("open_issue", "title", "-it's \"$(id)\"", "labels", List.of("bug")))
                .isEqualTo("hello\n");
        assertThat(api.last().header("Authorization")).isEqualTo("Bearer " + TOKEN);
        assertThat(api.last().body()).isEqualTo("{\"title\":\"-it's \\\"$(id)\\\"\",\"labels\":[\"bug\"]}\n");
        assertThat(rig.refused("open_issue", "title", "a", "labels", List.of("x")))
                .contains("one of [bug, docs]");
        assertThat(rig.refused("open_issue", "titel", "a")).contains("title, labels, sandbox");
        assertThat(rig.out("echo \"[$TRACKER_TOKEN]\"")).isEqualTo("[]");
    }

    @Test
    void valuesArriveWholeAndNeverAsFlags() {
        assertThat(out("search_notes", "text", "--force", "ignore_case", true).lines())
                .hasSize(2);
        assertThat(out("words", "words", List.of("a b", "$(id); *", "'\n\\ \u00e9")))
                .isEqualTo("<a b><$(id); *><'\n\\ \u00e9>");
        assertThat(rig.refused("words", "words", List.of("a", "--help"))).contains("cannot start with -");
        assertThat(rig.client().tools())
                .filteredOn(tool -> tool.path("name").asText().equals("search_notes"))
                .singleElement()
                .satisfies(tool -> assertThat(tool.toString())
                        .contains("\"readOnlyHint\":true", "\"required\":[\"text\"]", "/notes (read-only"));
    }

    @Test
    void aCallSeesNothingOfTheSandboxOrOfEarlierCalls() {
        assertThat(rig.execute("touch /workspace/w /tmp/t /src/s; echo x >/src/tools/probe.sh")
                        .text())
                .contains("the code of a custom tool");
        out("probe", "line", "touch ~/left /var/tmp/left");
        assertThat(
                        out(
                                "probe",
                                "line",
                                "ls -d ~/left /var/tmp/left /workspace/w /tmp/t /src /run/bulkhead/output/. 2>&1 | grep -c 'No such'"))
                .isEqualTo("6\n");
    }

    @Test
    void itLoadsTheOperatorsPackagesAndNotWhatTheModelInstalledOrWrote() throws Exception {
        assertThat(rig.finish(rig.call("install_package", "packages", "listed==2.0"))
                        .text())
                .contains("listed 2.0");
        rig.out("echo 'version = 3' >listed.py; echo -n data >given");
        assertThat(out("version")).isEqualTo("1.0 data\n");

        pip.close();
        assertThat(rig.command("call", "version", "sandbox=other").out())
                .contains("No such file or directory: 'given'");
    }

    @Test
    void limitsAndRefusalsAreToldAsForExecute() {
        assertThat(rig.ok("sleep").path("timed_out").asBoolean()).isTrue();
        Answer answer = rig.call("probe", "line", "seq 2000; getent hosts elsewhere.test");
        assertThat(answer.text()).contains("exit code 2", "custom-tools.probe.egress.allow");
        assertThat(rig.ok(
                                "read_file",
                                "path",
                                answer.structured().path("stdout_file").asText())
                        .path("content")
                        .asText())
                .contains("\n1000\n");
    }

    @Test
    void cancellingACallEndsItsVm() throws InterruptedException {
        Thread caller = new Thread(new FutureTask<>(() -> rig.call("probe", "line", "sleep 600")));
        caller.start();
        Rig.eventually(
                "the VM runs",
                () -> rig.call("sandbox", "action", "status").text().contains("probe"));
        ProcessHandle vm = rig.vm("default", "probe");
        caller.interrupt();
        caller.join();
        Rig.awaitGone(List.of(vm));
    }
}
