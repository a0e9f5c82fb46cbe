package dev.bulkhead.server.isolation;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.bulkhead.runtime.audit.AuditFilter;
import dev.bulkhead.runtime.audit.AuditReader;
import dev.bulkhead.runtime.audit.AuditRecord;
import dev.bulkhead.runtime.audit.EventType;
import dev.bulkhead.runtime.fixtures.FixturePackage;
import dev.bulkhead.runtime.fixtures.PipRegistry;
import dev.bulkhead.runtime.fixtures.TestCa;
import dev.bulkhead.runtime.fixtures.WebFixture;
import dev.bulkhead.server.support.Rig;
import dev.bulkhead.server.support.SharedRig;
import dev.bulkhead.server.support.TestClient.Answer;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;

/**
 * What every back end must do, through a real client. A subclass chooses the back end and says what it cannot do,
 * which the server must then say too. After each test, deleting its sandboxes must leave no process and no file.
 */
abstract class Contract extends SharedRig {
    private static final String SECRET = "contract-secret-5f1c9a7e";

    private WebFixture api;
    private PipRegistry pip;

    /** The keys of the policy's {@code defaults} that choose the back end, as in {@code vmm: qemu, accelerator: kvm}. */
    abstract String defaults();

    /** As the status and the audit log must name it. */
    abstract String backend();

    abstract String accelerator();

    boolean savesMemory() {
        return true;
    }

    /** Whether this host holds the back end to {@code memory}, {@code processes}, or {@code disk} for its own disk. */
    boolean enforces(String limit) {
        return true;
    }

    String tooLargeForOwnDisk() {
        return "4GiB (limits.disk)";
    }

    @Override
    protected void configure() throws Exception {
        TestCa ca = new TestCa();
        api = WebFixture.https(ca, "api.test");
        pip = new PipRegistry();
        Files.writeString(rig.home.resolve("ca.pem"), ca.pem());
        Files.writeString(rig.home.resolve("outside"), "the host's");
        Files.writeString(Files.createDirectory(rig.home.resolve("docs")).resolve("guide"), "read me");
        Path project = Files.createDirectory(rig.home.resolve("project"));
        Files.writeString(project.resolve(".env"), "hidden");
        Files.createSymbolicLink(project.resolve("absolute"), rig.home.resolve("outside"));
        Files.createSymbolicLink(project.resolve("relative"), Path.of("../outside"));
        rig.env("MY_TOKEN", SECRET).policy("""
                defaults: {%1$s, limits: {memory: 256MiB, processes: 64}}
                network: {hosts: {api.test: 127.0.0.1, other.test: 127.0.0.1}, extra-ca: ca.pem}
                secrets:
                  TOKEN: {from-env: MY_TOKEN, hosts: ["api.test:%2$d"]}
                packages: {pip: {registry: "%3$s"}}
                tools:
                  install_package: {limits: {memory: 256MiB}}
                  execute:
                    mounts:
                      - {host: project, at: /src, access: read-write, hide: [.env]}
                      - {host: docs, at: /docs}
                    secrets: [TOKEN]
                    egress: {allow: ["api.test:%2$d"]}
                """.formatted(defaults(), api.port(), pip.url()));
    }

    @AfterAll
    void stopFixtures() {
        api.close();
        pip.close();
    }

    private String python(String code, String sandbox) {
        return rig.out(code, "language", "python", "sandbox", sandbox);
    }

    private Answer run(String code, Object... pairs) {
        return rig.finish(rig.execute(code, pairs));
    }

    private Answer sandbox(Object... pairs) {
        Answer answer = rig.call("sandbox", pairs);
        assertThat(answer.isError()).as(answer.text()).isFalse();
        return answer;
    }

    @Test
    void threeLanguagesRunAndKeepTheirState() {
        JsonNode failed =
                run("X=kept; cat; echo wrong >&2; exit 3", "stdin", "given").structured();
        assertThat(Stream.of("exit_code", "stdout", "stderr")
                        .map(field -> failed.path(field).asText()))
                .containsExactly("3", "given", "wrong\n");
        assertThat(rig.out("echo $X; pwd; id -un")).isEqualTo("kept\n/workspace\nsandbox");
        python("n = 6", "default");
        assertThat(python("n * 7", "default")).isEqualTo("42");
        assertThat(rig.out("[1, 2].map(n => n * 2).join()", "language", "javascript"))
                .isEqualTo("'2,4'");
    }

    @Test
    void aTimeOutKillsTheWholeTreeAndSparesABackgroundJob() {
        String job = rig.execute("read line; echo \"got $line\"", "background", true)
                .structured()
                .path("job")
                .asText();
        rig.out("setsid sleep 0");
        JsonNode result = run("echo a; setsid sleep 700 & (trap '' TERM; sleep 600) | cat", "timeout_seconds", 2)
                .structured();
        assertThat(result.path("timed_out").asBoolean()).isTrue();
        assertThat(result.path("stdout").asText()).isEqualTo("a\n");
        assertThat(rig.out("pgrep -c sleep; true")).isEqualTo("0");
        // On a slow host the output and the end come in separate results.
        JsonNode next = rig.ok("job", "id", job, "action", "input", "input", "on\n");
        StringBuilder output = new StringBuilder(next.path("stdout").asText());
        while (next.has("job")) {
            next = rig.ok("job", "id", job);
            output.append(next.path("stdout").asText());
        }
        assertThat(output).hasToString("got on\n");
        assertThat(next.path("exit_code").asInt(-1)).isZero();
    }

    @Test
    void aTerminalShowsItsPromptAndTakesKeys() {
        Answer asked = rig.execute("read -rsp 'Word: ' word; tty; echo ${#word}", "terminal", true);
        assertThat(asked.text()).startsWith("Word: ").contains("waits at its terminal");
        assertThat(rig.call(
                                "job",
                                "id",
                                asked.structured().path("job").asText(),
                                "action",
                                "input",
                                "input",
                                "abc\n",
                                "until",
                                "end")
                        .text())
                .isEqualTo("Word: /dev/pts/0\n3\n[exit code 0]");
    }

    @Test
    void theToolsShareFilesAndMountsKeepToThePolicy() {
        rig.ok("write_file", "path", "note", "content", "snö");
        assertThat(
                        rig.out(
                                "cat note; echo made >/tmp/made; head -c 3M /dev/urandom >large; cp large /src; cmp {,/src/}large"))
                .isEqualTo("snö");
        assertThat(rig.ok("read_file", "path", "/tmp/made").path("content").asText())
                .isEqualTo("made\n");
        assertThat(rig.home.resolve("project/large")).hasSize(3 << 20);

        assertThat(rig.out("cat /docs/guide")).isEqualTo("read me");
        assertThat(run("echo x >/docs/guide").text()).contains("Read-only file system");
        assertThat(rig.out("ls -A /src")).contains("large").doesNotContain(".env");
        List<String> attempts = List.of(
                "cat /src/.env",
                "echo x >/src/.env",
                "cat /src/absolute",
                "cat /src/relative",
                "cat " + rig.home.resolve("outside"),
                "ls " + rig.state,
                "echo x >/src/plain");
        assertThat(rig.out(
                        "while read -r c; do (eval \"$c\") >/dev/null 2>&1 && echo \"$c\"; done; true",
                        "stdin",
                        String.join("\n", attempts) + "\n"))
                .isEqualTo("echo x >/src/plain");
        assertThat(rig.home.resolve("docs/guide")).hasContent("read me");
        assertThat(rig.home.resolve("project/.env")).hasContent("hidden");
    }

    @Test
    void onlyTheAllowedHostIsReachedAndOnlyItSeesTheSecret() {
        String reply = rig.out("curl -sS -H \"Authorization: $TOKEN\" https://api.test:" + api.port()
                + "/echo >reply; env >>reply; rev reply");
        assertThat(api.last().header("Authorization")).isEqualTo(SECRET);
        assertThat(new StringBuilder(reply).reverse().toString())
                .contains("GET /echo", "TOKEN=")
                .doesNotContain(SECRET, "MY_TOKEN");

        int seen = api.received().size();
        assertThat(run("curl -sSk https://other.test:" + api.port()).text())
                .contains("other.test", "tools.execute.egress.allow");
        // The guest's loopback is its own, so the fixture is not on it.
        assertThat(run(": </dev/tcp/127.0.0.1/" + api.port()).text()).contains("Connection refused");
        assertThat(api.received()).hasSize(seen);
    }

    @Test
    void eachLimitHoldsAndIsNamedOrElseIsSaidNotToHold() {
        assertThat(rig.out("truncate -s 1G fits && echo fits")).isEqualTo("fits");
        assertThat(run("truncate -s 5G large").text()).contains("No space left", "4GiB (limits.disk)");
        assertLimit("disk", "fallocate -l 5G $TMPDIR/fill", tooLargeForOwnDisk());
        rig.out("rm -f $TMPDIR/fill; dd if=/dev/zero of=/dev/null bs=20M count=1");
        assertLimit("memory", "dd if=/dev/zero of=/dev/null bs=400M count=1", "256MiB (limits.memory)");
        assertLimit("processes", "sh -c 'for i in $(seq 80); do (read x <&3) & done' 3<> <(:)", "limits.processes");
    }

    private void assertLimit(String limit, String hog, String note) {
        String unenforced =
                sandbox("action", "status").structured().at("/vms/0/unenforced").toString();
        if (enforces(limit)) {
            assertThat(unenforced).doesNotContain("limits." + limit);
            assertThat(run(hog).text()).contains(note);
        } else {
            assertThat(unenforced).contains("limits." + limit);
        }
    }

    @Test
    void anInstalledPackageReachesTheRunningInterpreterAndOutlastsAPause() throws IOException {
        pip.add(FixturePackage.of("greeter", "1.0").program("greet"));
        assertThat(run("kept = 'version '; import greeter", "language", "python")
                        .text())
                .contains("ModuleNotFoundError");
        Answer installed = rig.finish(rig.call("install_package", "packages", List.of("greeter")));
        assertThat(installed.isError()).as(installed.text()).isFalse();
        assertThat(python("import greeter; kept + greeter.version", "default")).isEqualTo("'version 1.0'");
        sandbox("action", "pause");
        assertThat(rig.out("greet")).isEqualTo("greeter 1.0");
    }

    @Test
    void aPauseAndAForkKeepFilesAndEitherKeepMemoryOrSayThatTheyDoNot() {
        rig.out("echo one >file; echo own >~/own; X=shell; sleep 600 &");
        String paused = sandbox("action", "pause").text();
        assertThat(rig.processes()).isEmpty();
        String state = "cat file ~/own 2>/dev/null; echo \"[$X]\"; pgrep -c sleep; true";
        Answer resumed = run(state);
        if (savesMemory()) {
            assertThat(resumed.structured().path("stdout").asText()).isEqualTo("one\nown\n[shell]\n1\n");
        } else {
            assertThat(resumed.structured().path("stdout").asText())
                    .startsWith("one\n")
                    .endsWith("[]\n0\n");
            assertThat(paused + resumed.text()).contains("processes", "variables");
        }

        rig.out("X=later");
        sandbox("action", "fork", "to", "copy");
        rig.out("echo two >file; X=parent");
        assertThat(rig.out("cat file; echo \"[$X]\"", "sandbox", "copy"))
                .isEqualTo(savesMemory() ? "one\n[later]" : "one\n[]");
        assertOwnEntropyAndTheRightTime("default", "copy");
    }

    @Test
    void newSandboxesHaveTheirOwnEntropyAndTheRightTime() {
        assertOwnEntropyAndTheRightTime("one", "two");
    }

    private void assertOwnEntropyAndTheRightTime(String... sandboxes) {
        assertThat(Stream.of(sandboxes).map(name -> {
                    long before = Instant.now().getEpochSecond();
                    String[] sample = rig.out("date +%s; od -An -N16 -tx8 /dev/urandom", "sandbox", name)
                            .split("\n", 2);
                    assertThat(Long.parseLong(sample[0]))
                            .isBetween(before - 2, Instant.now().getEpochSecond() + 2);
                    return sample[1];
                }))
                .doesNotHaveDuplicates();
    }

    @Test
    void theStatusAndTheAuditLogNameTheBackEndAndItsEndIsClean() {
        rig.out("true", "sandbox", "named");
        JsonNode status =
                sandbox("action", "status", "sandbox", "named").structured().at("/vms/0");
        assertThat(status.path("backend").asText()).isEqualTo(backend());
        assertThat(status.path("accelerator").asText()).isEqualTo(accelerator());
        sandbox("action", "delete", "sandbox", "named");

        Rig.eventually("the end is in the log", () -> !records(EventType.VM_END).isEmpty());
        assertThat(records(EventType.VM_START)).singleElement().satisfies(start -> {
            assertThat(start.text("backend")).isEqualTo(backend());
            assertThat(start.text("accelerator")).isEqualTo(accelerator());
        });
        assertThat(records(EventType.VM_END)).map(end -> end.text("cleanup")).containsExactly("clean");
    }

    private List<AuditRecord> records(EventType type) {
        try {
            return new AuditReader(rig.state)
                    .last(100, AuditFilter.ALL).stream()
                            .filter(record ->
                                    record.is(type) && record.scope().sandbox().equals("named"))
                            .toList();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
