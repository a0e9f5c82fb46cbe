package dev.bulkhead.server.tools;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.bulkhead.server.support.Rig;
import dev.bulkhead.server.support.ServerProcess;
import dev.bulkhead.server.support.SharedRig;
import dev.bulkhead.server.support.TestClient.Answer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class PauseIT extends SharedRig {
    private JsonNode act(String action, Object... pairs) {
        Map<String, Object> arguments = Rig.arguments(pairs);
        arguments.put("action", action);
        Answer answer = rig.client().call("sandbox", arguments);
        assertThat(answer.isError()).as(answer.text()).isFalse();
        return answer.structured();
    }

    @Test
    void aPausedSandboxHoldsNoProcessAndResumesWithProcessesVariablesAndOpenFiles() {
        rig.out("mkdir d; cd d; X=shell; echo own >~/own; sleep 600 &");
        rig.out(
                "import os; log = open('log', 'w'); gone = open('gone', 'w+'); os.remove('gone'); print('a', file=log, flush=True); print('b', file=gone, flush=True)",
                "language",
                "python");
        rig.ok("read_file", "path", "log");
        assertThat(act("pause").path("state").asText()).isEqualTo("paused");
        assertThat(rig.processes()).isEmpty();
        rig.ok("write_file", "path", "d/new", "content", "fresh");
        long before = Instant.now().getEpochSecond();
        assertThat(rig.out("echo $X; pwd; cat ~/own new; pgrep -c sleep"))
                .isEqualTo("shell\n/workspace/d\nown\nfresh1");
        assertThat(Long.parseLong(rig.out("date +%s")))
                .isBetween(before - 2, Instant.now().getEpochSecond() + 2);
        act("pause");
        assertThat(rig.out(
                        "print('c', file=log, flush=True); print('d', file=gone); gone.seek(0); open('log').read() + gone.read()",
                        "language",
                        "python"))
                .isEqualTo("'a\\nc\\nb\\nd\\n'");
    }

    @Test
    void aJobThatIsPrintingAndWritingGoesOnThroughPausesAndLosesNothing() {
        JsonNode result = rig.execute(
                        "i=0; until test -e stop; do echo $((++i)); echo $i >>log; sleep 0.02; done",
                        "background",
                        true)
                .structured();
        String job = result.path("job").asText();
        StringBuilder printed = new StringBuilder(result.path("stdout").asText());
        for (int round = 0; round < 3; round++) {
            assertThat(act("pause").path("jobs").toString()).contains(job);
            printed.append(rig.ok("job", "id", job).path("stdout").asText());
        }
        rig.out("touch stop");
        do {
            result = rig.ok("job", "id", job);
            printed.append(result.path("stdout").asText());
        } while (result.has("job"));
        assertThat(result.path("exit_code").asInt(-1)).isZero();
        List<String> lines = printed.toString().lines().toList();
        assertThat(lines)
                .isNotEmpty()
                .isEqualTo(IntStream.rangeClosed(1, lines.size())
                        .mapToObj(Integer::toString)
                        .toList());
        assertThat(rig.out("cat log").lines().toList()).isEqualTo(lines);
    }

    @Test
    void snapshotsRestoreAndForksAreIndependent() {
        rig.out("echo one >file; ln file twin; ln -s /etc/hostname link; mkdir locked; chmod 0 locked");
        rig.out("import random; n = 1", "language", "python");
        act("snapshot", "snapshot", "first");
        act("fork", "to", "copy");
        rig.out("n = 2; open('file', 'w').write('two'); None", "language", "python");
        String state = "n, open('twin').read()";
        assertThat(rig.out(state, "language", "python", "sandbox", "copy")).isEqualTo("(1, 'one\\n')");
        assertThat(rig.out(state, "language", "python")).isEqualTo("(2, 'two')");
        act("restore", "snapshot", "first");
        assertThat(rig.out(state, "language", "python")).isEqualTo("(1, 'one\\n')");
        act("fork", "snapshot", "first", "to", "third");
        String random = "import os; random.random(), os.urandom(8)";
        assertThat(List.of("default", "copy", "third").stream()
                        .flatMap(name -> rig.out(random, "language", "python", "sandbox", name)
                                .replace(", ", "\n")
                                .lines()))
                .doesNotHaveDuplicates();
        JsonNode snapshot = act("list").at("/snapshots/0");
        assertThat(snapshot.path("has_memory").asBoolean()).isTrue();
        assertThat(snapshot.at("/templates/base").asText()).hasSize(32);
    }

    @Test
    void mistakesLoseNothing() {
        rig.ok("write_file", "path", "file", "content", "kept");
        rig.ok("write_file", "path", "file", "content", "other", "sandbox", "other");
        act("snapshot", "snapshot", "first");
        assertThat(rig.refused("sandbox", "action", "snapshot", "snapshot", "first"))
                .contains("already a snapshot");
        assertThat(rig.refused("sandbox", "action", "fork", "to", "other")).contains("already a sandbox");
        assertThat(rig.refused("sandbox", "action", "restore", "snapshot", "second"))
                .contains("no snapshot named second");
        assertThat(rig.refused("sandbox", "action", "delete", "snapshot", "first"))
                .contains("takes no argument snapshot");
        assertThat(rig.refused("sandbox", "action", "pause", "sandbox", "nobody"))
                .contains("no sandbox named nobody");
        assertThat(rig.refused("sandbox", "action", "fork")).contains("needs a name in the argument to");
        assertThat(rig.ok("read_file", "path", "file").path("content").asText()).isEqualTo("kept");
    }

    @Test
    void aPauseThatCannotBeWrittenLeavesTheSandboxRunning() throws IOException {
        rig.out("X=kept", "sandbox", "work");
        String job = rig.execute("read line; echo $line >file; cat file", "background", true, "sandbox", "work")
                .structured()
                .path("job")
                .asText();
        // A folder in the way fails the pause's last step, as a full disk would fail an earlier one.
        Path obstacle = Files.createDirectories(rig.folder("work").resolve("paused/obstacle"));
        assertThat(rig.refused("sandbox", "action", "pause", "sandbox", "work"))
                .contains("still running and nothing was lost");
        Files.delete(obstacle);
        Files.delete(obstacle.getParent());
        assertThat(rig.out("echo $X", "sandbox", "work")).isEqualTo("kept");
        assertThat(rig.finish(rig.call("job", "id", job, "action", "input", "input", "on\n"))
                        .text())
                .isEqualTo("on\n[exit code 0]");
    }

    @Test
    void memoryThatAnotherQemuSavedIsDroppedAndReportedAndFilesStillOpen() throws IOException {
        rig.out("echo kept >file; X=1", "sandbox", "work");
        act("pause", "sandbox", "work");
        Path session = rig.folder("work").resolve("paused/session.json");
        Files.writeString(session, Files.readString(session).replaceFirst("(\"machine\" : \")", "$1older"));
        assertThat(rig.execute("cat file; echo \"[$X]\"", "sandbox", "work").text())
                .contains("kept\n[]", "could not be resumed: the back end, QEMU");
    }

    @Test
    void anOperatorReachesTheHolderToCopyForwardAndPause() throws Exception {
        String job = rig.execute(
                        "ln -s " + rig.home + " out; python3 -m http.server 8000", "background", true, "sandbox", "web")
                .structured()
                .path("job")
                .asText();
        rig.ok("job", "id", job);
        Path page = Files.writeString(
                Files.createDirectories(rig.home.resolve("site")).resolve("page"), "served");
        assertThat(rig.command("sandbox", "cp", page.getParent().toString(), "web:")
                        .out())
                .contains("/workspace/site");
        assertThat(rig.command("sandbox", "cp", page.toString(), "web:out/planted")
                        .err())
                .contains("links in the sandbox are not followed");
        assertThat(rig.command(
                                "sandbox",
                                "cp",
                                "web:site/page",
                                rig.home.resolve("back").toString())
                        .exitCode())
                .isZero();
        assertThat(rig.home.resolve("back")).hasContent("served");
        try (ServerProcess forward = rig.builder().command("sandbox", "forward", "web", "0:8000");
                Socket socket = new Socket(
                        InetAddress.getLoopbackAddress(),
                        Integer.parseInt(
                                forward.stdout().await("127.0.0.1:(\\d+) ").group(1)))) {
            socket.getOutputStream().write("GET /site/page HTTP/1.0\r\n\r\n".getBytes(UTF_8));
            assertThat(new String(socket.getInputStream().readAllBytes(), UTF_8))
                    .endsWith("served");
        }
        assertThat(Files.getPosixFilePermissions(rig.folder("web").resolve("holder.sock")))
                .allMatch(bit -> bit.name().startsWith("OWNER"));
        assertThat(rig.command("sandbox", "list").out()).contains("sandbox web: held");
        assertThat(new ObjectMapper()
                        .readTree(
                                rig.command("sandbox", "pause", "web", "--json").out())
                        .path("state")
                        .asText())
                .isEqualTo("paused");
        assertThat(rig.processes()).isEmpty();
    }
}
