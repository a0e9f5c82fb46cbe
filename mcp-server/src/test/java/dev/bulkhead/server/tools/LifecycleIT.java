package dev.bulkhead.server.tools;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.server.support.AuditLines;
import dev.bulkhead.server.support.Rig;
import dev.bulkhead.server.support.ServerProcess;
import dev.bulkhead.server.support.Tenants;
import dev.bulkhead.server.support.TestClient;
import dev.bulkhead.server.support.TestClient.Answer;
import dev.bulkhead.server.support.Transport;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Tests that each need a server, or several, of their own. */
class LifecycleIT {
    private static String state(Rig rig, String sandbox) {
        return rig.ok("sandbox", "action", "status", "sandbox", sandbox)
                .path("state")
                .asText();
    }

    @Test
    void aNamedSandboxSurvivesARestartUnderTodaysPolicyAndDefaultLeavesItsFiles() throws Exception {
        try (Rig rig = new Rig()) {
            Path data = Files.createDirectories(rig.home.resolve("data"));
            Files.writeString(data.resolve("later-hidden"), "x");
            rig.policy("defaults: {mounts: [{host: data, at: /data, access: rw}]}")
                    .start();
            rig.out(
                    "x = 41; log = open('/data/log', 'wb', 0); peek = open('/data/later-hidden')",
                    "language",
                    "python",
                    "sandbox",
                    "work");
            String job = rig.execute("read line; echo got $line", "background", true, "sandbox", "work")
                    .structured()
                    .path("job")
                    .asText();
            rig.out("echo mine >file");
            rig.server().process().getOutputStream().close();
            assertThat(rig.server().awaitExit()).isZero();

            rig.policy("defaults: {mounts: [{host: data, at: /data, access: ro, hide: [later-hidden]}]}")
                    .start();
            assertThat(rig.finish(rig.call("job", "id", job, "action", "input", "input", "it\n"))
                            .text())
                    .contains("got it");
            assertThat(rig.out("x + 1", "language", "python", "sandbox", "work"))
                    .isEqualTo("42");
            assertThat(rig.execute("log.write(b'x')", "language", "python", "sandbox", "work")
                            .text())
                    .contains("OSError");
            assertThat(rig.execute("peek.read()", "language", "python", "sandbox", "work")
                            .text())
                    .contains("OSError");
            assertThat(data.resolve("log")).isEmptyFile();
            String kept = rig.ok("sandbox", "action", "list")
                    .path("sandboxes")
                    .findValuesAsText("sandbox")
                    .get(0);
            assertThat(kept).startsWith("stdio-");
            assertThat(rig.ok("read_file", "path", "file", "sandbox", kept)
                            .path("content")
                            .asText())
                    .isEqualTo("mine\n");
            assertThat(rig.execute("ls").text()).contains("is new").doesNotContain("file\n");
            rig.stop();
            assertThat(Rig.files(rig.state.resolve("sandboxes"), 2)).hasSize(3);
        }
    }

    @Test
    void aKilledServerLeavesNoVmSparesAnothersAndIsSweptUpAfter() throws Exception {
        try (Rig rig = new Rig().start()) {
            ServerProcess doomed = rig.builder().stdio();
            TestClient client = doomed.connect(Transport.STDIO);
            assertThat(client.call("execute", Map.of("code", "echo kept >file; sleep 600 &", "sandbox", "work"))
                            .isError())
                    .isFalse();
            rig.out("X=spared");
            List<ProcessHandle> vms = doomed.process().descendants().toList();
            assertThat(vms).isNotEmpty();
            doomed.kill();
            Rig.awaitGone(vms);
            assertThat(rig.out("echo $X")).isEqualTo("spared");
            assertThat(rig.execute("cat file", "sandbox", "work").text())
                    .contains("kept", "ended without pausing it", "processes");
            assertThat(rig.command("sandbox", "list").exitCode()).isZero();
            assertThat(Rig.files(rig.state.resolve("run"), 1))
                    .singleElement()
                    .matches(path -> path.getFileName()
                            .toString()
                            .startsWith(rig.server().pid() + "-"));
        }
    }

    @Test
    void overHttpEachCallMayComeByANewConnectionOfAnyKindAndLongCodeBecomesAJob() throws Exception {
        try (Rig rig = new Rig().start(Transport.HTTP)) {
            rig.client().tools();
            assertThat(rig.processes()).isEmpty();
            List<String> progress = new CopyOnWriteArrayList<>();
            CompletableFuture<Answer> slow = Rig.meanwhile(() -> rig.client()
                    .call(
                            "execute",
                            Map.of("code", "echo early; until test -e go; do sleep 1; done; echo done"),
                            progress::add));
            for (Transport transport : List.of(Transport.HTTP, Transport.HTTP_SESSION, Transport.SSE)) {
                try (TestClient client = rig.server().connect(transport)) {
                    assertThat(client.call("execute", Map.of("code", "N=$N.")).isError())
                            .isFalse();
                }
            }
            assertThat(rig.out("echo $N")).isEqualTo("...");
            Answer running = slow.join();
            assertThat(running.structured().path("stdout").asText()).isEqualTo("early\n");
            assertThat(running.structured().has("exit_code")).isFalse();
            assertThat(running.text()).contains("Still running as job");
            assertThat(progress).isNotEmpty();
            rig.out("touch go");
            assertThat(rig.finish(running).text()).isEqualTo("done\n[exit code 0]");
        }
    }

    @Test
    void anExpiredSandboxIsReportedOnceAndNeverSilentlyReplaced() throws Exception {
        try (Rig rig = new Rig().policy("lifecycle: {expire-after: 2s}").start()) {
            rig.out("touch file; sleep 600 &");
            Rig.eventually(
                    "the sandbox has expired",
                    () -> Rig.files(rig.state.resolve("sandboxes"), 1).isEmpty());
            assertThat(rig.processes()).isEmpty();
            assertThat(rig.refused("execute", "code", "ls")).contains("expired at", "Call again");
            assertThat(rig.execute("ls").text()).contains("is new").doesNotContain("file\n");
        }
    }

    @Test
    void idleSandboxesPauseAndTheLeastRecentlyUsedMakesRoomUnderTheCaps() throws Exception {
        try (Rig rig = new Rig()
                .policy("lifecycle: {pause-after: 2s, max-sandboxes: 3, max-snapshots: 0, max-memory: 2GiB}")
                .start()) {
            rig.out("X=busy; sleep 600 &", "sandbox", "busy");
            rig.out("x = 'idle'", "language", "python", "sandbox", "idle");
            Rig.eventually(
                    "the idle sandbox has paused", () -> state(rig, "idle").equals("paused"));
            assertThat(state(rig, "busy")).isEqualTo("running");
            rig.execute("sleep 600", "background", true, "sandbox", "third");
            assertThat(rig.out("x", "language", "python", "sandbox", "idle")).isEqualTo("'idle'");
            assertThat(state(rig, "busy"))
                    .as("the least recently used made room")
                    .isEqualTo("paused");
            rig.execute("sleep 600", "background", true, "sandbox", "idle");
            assertThat(rig.refused("execute", "code", "true", "sandbox", "busy"))
                    .contains("lifecycle.max-memory");
            assertThat(rig.refused("execute", "code", "true", "sandbox", "fourth"))
                    .contains("lifecycle.max-sandboxes");
            assertThat(rig.refused("sandbox", "action", "snapshot", "sandbox", "idle", "snapshot", "s"))
                    .contains("lifecycle.max-snapshots");
            rig.ok("sandbox", "action", "delete", "sandbox", "third");
            assertThat(rig.out("echo $X", "sandbox", "busy")).isEqualTo("busy");
        }
    }

    @Test
    void aVmWithARealSecretIsNeverSavedAndAFileWithOneIsNeverCopied() throws Exception {
        try (Rig rig = new Rig().env("DB", "real-password-123").policy("""
                secrets:
                  IN_ENV: {from-env: DB, inject: env}
                  IN_FILE: {from-env: DB, inject: file}
                tools: {execute: {secrets: [IN_ENV, IN_FILE]}}
                """).start()) {
            assertThat(rig.out(
                            "X=1; rev <<<$IN_ENV; rev $IN_FILE; echo; stat -f -c %T $IN_FILE; echo $IN_ENV | tee leak"))
                    .startsWith("321-drowssap-laer\n321-drowssap-laer\ntmpfs")
                    .doesNotContain("real-password");
            assertThat(rig.refused("sandbox", "action", "snapshot", "snapshot", "s"))
                    .contains("/workspace/leak holds a secret");
            assertThat(rig.out("rm leak; echo $X")).isEqualTo("1");
            rig.ok("sandbox", "action", "snapshot", "snapshot", "s");
            assertThat(rig.ok("sandbox", "action", "pause").path("state").asText())
                    .isEqualTo("stopped");
            assertThat(Rig.files(rig.state, 5)).noneMatch(path -> path.endsWith("memory"));
            assertThat(rig.execute("echo \"[$X]\"").text()).contains("[]", "never saved");
        }
    }

    @Test
    void thePolicySwitchesOffToolsAndActionsAndCanMakeEachCallFresh() throws Exception {
        try (Rig rig = new Rig().policy("""
                tools:
                  execute: {ephemeral: true}
                  read_file: {workspace: none}
                  write_file: {enabled: false}
                  sandbox: {actions: [list]}
                """).start()) {
            assertThat(rig.client().tools())
                    .noneMatch(tool -> tool.path("name").asText().equals("write_file"));
            rig.out("X=1; touch ~/own shared; sleep 600 &");
            assertThat(rig.processes()).isEmpty();
            assertThat(rig.out("echo \"[$X]\"; ls ~ | wc -l; ls")).isEqualTo("[]\n0\nshared");
            assertThat(rig.refused("read_file", "path", "shared")).contains("no folder");
            assertThat(rig.refused("sandbox", "action", "delete")).contains("tools.sandbox.actions");
            assertThat(rig.ok("sandbox", "action", "list").path("sandboxes")).hasSize(1);
        }
    }

    @Test
    void theResultOfAnEndedJobOutlastsItsServerAndIsGivenOnce() throws Exception {
        try (Rig rig = new Rig().start()) {
            List<String> jobs = Stream.of("default", "work")
                    .map(name -> rig.execute(
                                    "sleep 1; echo out; echo err >&2; exit 3", "background", true, "sandbox", name)
                            .structured()
                            .path("job")
                            .asText())
                    .toList();
            Rig.eventually(
                    "the jobs have ended",
                    () -> AuditLines.in(rig.state)
                                    .with("type", "job.end")
                                    .records()
                                    .size()
                            == 2);
            rig.stop();

            rig.start();
            for (String job : jobs) {
                assertThat(rig.call("job", "id", job).text()).startsWith("out\n[stderr]\nerr\n[exit code 3]");
            }
            assertThat(AuditLines.in(rig.state).with("type", "vm.start").records())
                    .as("no VM is woken for that")
                    .hasSize(2);
            rig.server().kill();

            assertThat(rig.start().call("job", "id", jobs.get(1)).text()).isEqualTo("[exit code 3]");
        }
    }

    @Test
    void roomIsMadeByPausingAVmThatCanBeSavedBeforeOneThatWouldLoseItsMemory() throws Exception {
        try (Rig rig = new Rig().env("DB", "real-password-123")) {
            Files.writeString(rig.home.resolve("secret.yaml"), """
                    secrets: {DB: {from-env: DB, inject: env}}
                    tools: {execute: {secrets: [DB]}}
                    """);
            rig.policy("{lifecycle: {max-memory: 2GiB}, tenants: {red: {policy: secret.yaml}}}")
                    .start(Transport.HTTP);
            try (TestClient unsaved = Tenants.connect(rig, "red")) {
                unsaved.call("execute", Map.of("code", "X=older"));
                rig.out("X=newer", "sandbox", "saved");
                rig.out("true", "sandbox", "third");

                assertThat(state(rig, "saved")).isEqualTo("paused");
                assertThat(unsaved.call("execute", Map.of("code", "echo $X")).text())
                        .isEqualTo("older\n[exit code 0]");
            }
        }
    }
}
