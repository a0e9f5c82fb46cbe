package dev.bulkhead.server.tools;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.bulkhead.server.support.Rig;
import dev.bulkhead.server.support.SharedRig;
import dev.bulkhead.server.support.TestClient.Answer;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class ExecuteIT extends SharedRig {
    @Test
    void codeRunsAsAnOrdinaryUserUnderItsOwnKernelAndTheFirstResultSaysThatTheSandboxIsNew() {
        Answer first = rig.execute("id -un; pwd; cat /proc/1/comm; ls /sys/class/net; echo oops >&2; exit 3");
        assertThat(first.isError()).isFalse();
        assertThat(first.structured().path("stdout").asText()).isEqualTo("sandbox\n/workspace\ninit\nlo\n");
        assertThat(first.structured().path("stderr").asText()).isEqualTo("oops\n");
        assertThat(first.structured().path("exit_code").asInt()).isEqualTo(3);
        assertThat(first.text())
                .contains("sandbox\n/workspace", "[stderr]\noops", "[exit code 3]", "This sandbox is new");
        assertThat(rig.execute("true").text()).isEqualTo("[exit code 0]");
    }

    @Test
    void aBackgroundChildDoesNotHoldUpTheResultAndCanStillWrite() {
        assertThat(
                        rig.out(
                                "mkfifo $TMPDIR/go $TMPDIR/done; (read <$TMPDIR/go; seq 50000 && echo wrote >$TMPDIR/done) & echo up"))
                .isEqualTo("up");
        assertThat(rig.out("echo >$TMPDIR/go; cat $TMPDIR/done")).isEqualTo("wrote");
    }

    @Test
    void stdinIsClosedUnlessGiven() {
        assertThat(rig.out("cat; echo end")).isEqualTo("end");
        assertThat(rig.out("wc -c", "stdin", "x".repeat(2_000_000))).isEqualTo("2000000");
        assertThat(rig.out("echo unread", "stdin", "x".repeat(2_000_000))).isEqualTo("unread");
    }

    @Test
    void aTimeOutKillsTheWholeTreeAndKeepsTheOutput() {
        rig.out("true");
        JsonNode result = rig.execute(
                        "echo a; setsid sleep 700 & (trap '' TERM; sleep 600; touch late) | cat",
                        "timeout_seconds",
                        "2")
                .structured();
        assertThat(result.path("timed_out").asBoolean()).isTrue();
        assertThat(result.path("stdout").asText()).isEqualTo("a\n");
        assertThat(result.path("notes").toString()).contains("time-out of 2s");
        assertThat(rig.out("pgrep -c sleep; ls")).isEqualTo("0");
    }

    @Test
    void outputIsAlwaysValidText() {
        JsonNode split =
                rig.execute("printf '\\342\\230'; sleep 0.3; printf '\\203'").structured();
        assertThat(split.path("stdout").asText()).isEqualTo("☃");
        assertThat(split.has("lossy")).isFalse();
        JsonNode broken = rig.execute("printf 'a\\000\\377b'").structured();
        assertThat(broken.path("stdout").asText()).isEqualTo("a\0\uFFFDb");
        assertThat(broken.path("lossy").asBoolean()).isTrue();
    }

    @Test
    void longOutputIsCutToHeadAndTailAndKeptWholeInAFile() {
        JsonNode result = rig.execute("seq 1 5000000; exit 4").structured();
        assertThat(result.path("exit_code").asInt()).isEqualTo(4);
        assertThat(result.path("truncated").asBoolean()).isTrue();
        assertThat(result.path("stdout").asText())
                .startsWith("1\n2\n")
                .endsWith("4999999\n5000000\n")
                .contains("bytes left out")
                .hasSizeLessThan(17_000);
        assertThat(result.path("stdout_bytes").asLong()).isEqualTo(38_888_896);
        JsonNode end = rig.ok("read_file", "path", result.path("stdout_file").asText(), "offset_bytes", 38_888_888);
        assertThat(end.path("content").asText()).isEqualTo("5000000\n");
        assertThat(end.path("size").asLong()).isEqualTo(38_888_896);
    }

    @Test
    void failuresAreResultsAndTheNextCallWorks() {
        JsonNode missing = rig.execute("true\nno_such_tool").structured();
        assertThat(missing.path("exit_code").asInt()).isEqualTo(127);
        assertThat(missing.path("stderr").asText()).contains("line 2: no_such_tool: command not found");
        Answer killed = rig.execute("kill -TERM $$");
        assertThat(killed.structured().path("signal").asText()).isEqualTo("SIGTERM");
        assertThat(killed.text()).contains("exit code 143, killed by SIGTERM");
        assertThat(rig.execute("if then").structured().path("exit_code").asInt())
                .isEqualTo(2);
        assertThat(rig.execute("pwd", "cwd", "nowhere").text()).contains("No such file", "exit code 1");
        assertThat(rig.out("pwd", "cwd", "/tmp")).isEqualTo("/tmp");
    }

    @Test
    void aScriptLargerThanAnArgumentMayBeRuns() {
        assertThat(rig.out("x='" + "y".repeat(200 * 1024) + "'; echo ${#x}; unset x"))
                .isEqualTo("204800");
    }

    @Test
    void bashKeepsItsStateThroughExitErrorsAndTimeOuts() {
        rig.execute(
                "mkdir -p 'a b'; cd 'a b'; export A=$'1\\n'; B=(x 'y z'); declare -A C=([k]=v); f() { echo \"f $1\"; }; unset USER; umask 027; exit 5");
        rig.execute("set -e; D=4; trap 'echo bye' INT; false; D=5");
        rig.execute("trap 'echo bye' EXIT; E=6");
        rig.execute("A=lost; sleep 600", "timeout_seconds", 1);
        assertThat(rig.out("false; pwd; printenv A; echo \"${B[1]} ${C[k]} $D $E ${USER-gone} $(umask)\"; f 9"))
                .isEqualTo("/workspace/a b\n1\n\ny z v 4 6 gone 0027\nf 9");
        assertThat(rig.execute("set -x; echo traced")
                        .structured()
                        .path("stderr")
                        .asText())
                .doesNotContain("__bh")
                .contains("echo traced");
        rig.out("rmdir \"$PWD\"");
        assertThat(rig.execute("touch ran").text()).contains("was not run", "/workspace/a\\ b is gone");
        assertThat(rig.out("pwd; ls")).isEqualTo("/workspace");
    }

    @Test
    void shortCallsDoNotWaitForALongOneWhichDoesNotUndoTheirChanges() {
        rig.out("mkfifo $TMPDIR/started $TMPDIR/gate");
        CompletableFuture<String> slow = Rig.meanwhile(() -> rig.out("echo >$TMPDIR/started; cat $TMPDIR/gate"));
        rig.out("cat $TMPDIR/started");
        List<CompletableFuture<String>> quick = IntStream.range(0, 50)
                .mapToObj(i -> Rig.meanwhile(() -> rig.out("echo " + i)))
                .toList();
        assertThat(quick.stream().map(CompletableFuture::join))
                .containsExactlyElementsOf(
                        IntStream.range(0, 50).mapToObj(Integer::toString).toList());
        rig.out("KEPT=yes");
        assertThat(slow).isNotDone();
        rig.out("echo open >$TMPDIR/gate");
        assertThat(slow.join()).isEqualTo("open");
        assertThat(rig.out("echo $KEPT")).isEqualTo("yes");
    }

    @Test
    void cancellingACallKillsItsTree() throws Exception {
        rig.out("mkfifo $TMPDIR/alive");
        Thread caller = new Thread(() -> {
            try {
                rig.execute("exec 9>$TMPDIR/alive; echo started >&9; sleep 600; touch c");
            } catch (RuntimeException | AssertionError cancelled) {
                // The client gives up on it.
            }
        });
        caller.start();
        String watcher = rig.execute("cat $TMPDIR/alive", "background", true)
                .structured()
                .path("job")
                .asText();
        assertThat(rig.ok("job", "id", watcher).path("stdout").asText()).isEqualTo("started\n");
        caller.interrupt();
        assertThat(rig.ok("job", "id", watcher).path("exit_code").asInt(-1)).isZero();
        assertThat(rig.out("pgrep -c sleep; ls")).isEqualTo("0");
    }

    @Test
    void aBackgroundJobTakesInputGivesOnlyNewOutputAndCanBeKilled() {
        String job = rig.execute(
                        "while read -r line; do echo \"got $line\"; done; echo closed; sleep 600", "background", true)
                .structured()
                .path("job")
                .asText();
        assertThat(rig.ok("job", "id", job, "action", "input", "input", "one\n")
                        .path("stdout")
                        .asText())
                .isEqualTo("got one\n");
        assertThat(rig.ok("job", "id", job, "action", "input", "input", "")
                        .path("stdout")
                        .asText())
                .isEqualTo("closed\n");
        assertThat(rig.refused("job", "id", job, "action", "input", "input", "two\n"))
                .contains("input is closed");
        assertThat(rig.ok("sandbox", "action", "status").path("jobs").toString())
                .contains(job);
        JsonNode killed = rig.ok("job", "id", job, "action", "kill");
        assertThat(killed.path("signal").asText()).isEqualTo("SIGKILL");
        assertThat(killed.has("job")).isFalse();
        assertThat(rig.refused("job", "id", "job-0")).contains("no job with that id");
    }

    @Test
    void aServerFromOneCallAnswersInTheNextOnAnyPort() {
        String job = rig.execute("echo hello >page; python3 -m http.server 80", "background", true)
                .structured()
                .path("job")
                .asText();
        assertThat(rig.ok("job", "id", job).path("stdout").asText()).contains("Serving HTTP");
        assertThat(rig.out("curl -s localhost/page")).isEqualTo("hello");
    }

    @Test
    void pipWithNoNetworkFailsAndPointsToInstallPackage() {
        Answer answer = rig.finish(rig.execute("pip install six"));
        assertThat(answer.structured().path("exit_code").asInt()).isEqualTo(1);
        assertThat(answer.text()).contains("use the install_package tool", "Blocked the lookup");
    }

    @Test
    void newSandboxesShareNeitherFilesNorRandomnessAndKnowTheTime() {
        String sample =
                "head -c 16 /dev/urandom | base64; python3 -c 'import random, uuid; print(random.random()); print(uuid.uuid4())'";
        List<String> one = rig.out("touch mine /tmp/mine ~/mine; " + sample, "sandbox", "one")
                .lines()
                .toList();
        List<String> two = rig.out("ls -A; ls -A /tmp; ls ~; " + sample, "sandbox", "two")
                .lines()
                .toList();
        assertThat(two).hasSize(3).doesNotContainAnyElementsOf(one);
        long before = Instant.now().getEpochSecond();
        long guest = Long.parseLong(rig.out("date +%s", "sandbox", "three"));
        assertThat(guest).isBetween(before - 2, Instant.now().getEpochSecond() + 2);
    }

    @Test
    void aVmThatDiesIsReportedAndTheNextCallHasANewOneWithTheFiles() {
        rig.out("echo kept >file; X=1");
        String job = rig.execute("sleep 600", "background", true)
                .structured()
                .path("job")
                .asText();
        ProcessHandle first = rig.vm("default", "execute");
        first.destroyForcibly();
        assertThat(rig.refused("job", "id", job))
                .contains("execute VM ended", "files and installed packages are intact");
        Answer next = rig.execute("cat file; echo \"[$X]\"");
        assertThat(next.text()).contains("kept\n[]", "a new one was started");
        assertThat(rig.vm("default", "execute").pid()).isNotEqualTo(first.pid());
    }

    @Test
    void badArgumentsAreRefusedWithTheMendAndStartNothing() {
        assertThat(rig.refused("execute", "command", "ls"))
                .contains("no argument \"command\"", "code, language, stdin");
        assertThat(rig.refused("execute")).contains("code is missing");
        assertThat(rig.refused("execute", "code", "1", "language", "ruby")).contains("bash, python, javascript");
        assertThat(rig.refused("execute", "code", "1", "timeout_seconds", 601)).contains("from 1 to 600");
        assertThat(rig.refused("execute", "code", "1", "sandbox", "../other")).contains("not a valid name");
        assertThat(rig.refused("execute", "code", "a\0b")).contains("NUL");
        assertThat(rig.processes()).isEmpty();
    }

    @Test
    void schemasAreFlatAndDescriptionsTellWhatThePolicyGives() {
        List<JsonNode> tools = rig.client().tools();
        assertThat(tools.stream().map(tool -> tool.path("name").asText()))
                .containsExactlyInAnyOrder(
                        "execute", "read_file", "write_file", "edit_file", "install_package", "job", "sandbox");
        for (JsonNode tool : tools) {
            assertThat(tool.path("inputSchema").toString()).doesNotContain("oneOf", "anyOf", "allOf");
            assertThat(tool.at("/inputSchema/properties"))
                    .allMatch(property -> property.path("type").isTextual()
                            && property.has("items")
                                    == property.path("type").asText().equals("array"));
            assertThat(tool.at("/annotations/readOnlyHint").asBoolean())
                    .isEqualTo(tool.path("name").asText().equals("read_file"));
        }
        assertThat(tools.toString())
                .contains("/workspace (read-write)", "/workspace (read-only)", "no network", "1GiB of memory");
    }

    @Test
    void aWaitUntilTheEndTakesNoNoticeOfOutputAndACancelledOneLosesNone() throws Exception {
        Answer started = rig.execute("echo 1; read; for i in 2 3; do sleep 1.3; echo $i; done", "background", true);
        assertThat(started.text()).contains("until: end");
        String job = started.structured().path("job").asText();
        CountDownLatch waiting = new CountDownLatch(1);
        Thread caller = new Thread(() -> {
            try {
                rig.client().call("job", Map.of("id", job, "until", "end"), step -> waiting.countDown());
            } catch (RuntimeException | AssertionError cancelled) {
                // The client gives up on it.
            }
        });
        caller.start();
        assertThat(waiting.await(1, TimeUnit.MINUTES)).isTrue();
        caller.interrupt();
        caller.join();
        assertThat(rig.refused("job", "id", job, "until", "later")).contains("output, end");
        JsonNode last = rig.ok("job", "id", job, "action", "input", "input", "\n", "until", "end");
        assertThat(started.structured().path("stdout").asText()
                        + last.path("stdout").asText())
                .isEqualTo("1\n2\n3\n");
        assertThat(last.path("exit_code").asInt(-1)).isZero();
    }
}
