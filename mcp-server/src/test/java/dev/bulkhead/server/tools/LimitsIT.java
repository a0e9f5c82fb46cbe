package dev.bulkhead.server.tools;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.bulkhead.server.support.Rig;
import dev.bulkhead.server.support.SharedRig;
import dev.bulkhead.server.support.TestClient.Answer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class LimitsIT extends SharedRig {
    @Override
    protected void configure() throws Exception {
        rig.policy(
                "defaults: {user: root, limits: {memory: 256MiB, disk: 64MiB, files: 200, processes: 64, output: 2KiB}}");
    }

    @Test
    void aMemoryHogEndsWithTheLimitNamed() {
        assertThat(rig.out("nproc; python3 -c 'print(len(b\"x\" * (50 << 20)))'"))
                .isEqualTo("1\n52428800");
        assertThat(rig.finish(rig.execute("python3 -c 'b\"x\" * (700 << 20)'")).text())
                .contains("out of memory", "256MiB (limits.memory)");
        assertThat(rig.execute("echo next").text()).isEqualTo("next\n[exit code 0]");
    }

    @Test
    void aForkBombIsEndedAndANeighbourKeepsAnswering() {
        rig.out("true", "sandbox", "neighbour");
        CompletableFuture<Answer> bomb =
                Rig.meanwhile(() -> rig.execute("b() { b | b & }; b 2>/dev/null; read -t 4 <> <(:)"));
        assertThat(rig.out("echo here", "sandbox", "neighbour")).isEqualTo("here");
        assertThat(rig.finish(bomb.join()).text()).contains("64 processes", "limits.processes");
        assertThat(rig.out("pgrep -c bash")).isEqualTo("1");
    }

    @Test
    void theHostStopsSharedVolumesAtTheirLimitsAndFreesWhatIsDeleted() {
        assertThat(rig.execute("truncate -s 60M a; exec 5<a; rm a; head -c 8M /dev/zero >/tmp/b")
                        .text())
                .contains("No space left", "64MiB (limits.disk)");
        rig.out("truncate -s 63M /tmp/b; echo old >c");
        assertThat(rig.refused("write_file", "path", "c", "content", "x".repeat(2 << 20)))
                .contains("as it was", "limits.disk");
        assertThat(rig.refused("write_file", "path", "c", "content", "x".repeat(2 << 20), "append", true))
                .contains("limits.disk");
        assertThat(rig.out("cat c; ls -A; rm /tmp/b")).isEqualTo("old\nc");
        rig.ok("write_file", "path", "c", "content", "x".repeat(2 << 20));
        assertThat(rig.execute("touch {1..300} 2>/dev/null; ls | wc -l").text())
                .contains("200\n", "200 files (limits.files)");
    }

    @Test
    void aFullOwnDiskIsNamedAndTheNextCallCanFreeIt() {
        assertThat(rig.finish(rig.execute("head -c 100M /dev/zero >$TMPDIR/fill"))
                        .text())
                .contains("own disk", "64MiB (limits.disk)");
        assertThat(rig.execute("rm $TMPDIR/fill; echo freed").text()).isEqualTo("freed\n[exit code 0]");
    }

    @Test
    void bothStreamsTogetherFitTheOutputLimit() {
        JsonNode result =
                rig.execute("yes ☃ | head -9000; yes é | head -9000 >&2").structured();
        String shown = result.path("stdout").asText() + result.path("stderr").asText();
        assertThat(shown).doesNotContain("\uFFFD");
        assertThat(shown.replaceAll("\\[.*]", "").getBytes(UTF_8).length).isBetween(1900, 2060);
    }

    @Test
    void qemuIsJailedAndNeverRoot() throws IOException {
        rig.out("true");
        Path qemu = Path.of("/proc/" + rig.vm("default", "execute").pid());
        assertThat(Files.readString(qemu.resolve("status")))
                .contains("Seccomp:\t2", "NoNewPrivs:\t1", "CapEff:\t0000000000000000", "CapPrm:\t0000000000000000")
                .doesNotContainPattern("Uid:.*\\b0\\b");
        for (String namespace : List.of("net", "mnt", "pid", "ipc")) {
            assertThat(Files.readSymbolicLink(qemu.resolve("ns/" + namespace)))
                    .isNotEqualTo(Files.readSymbolicLink(Path.of("/proc/self/ns/" + namespace)));
        }
        assertThat(Files.readAllLines(qemu.resolve("net/dev")))
                .filteredOn(line -> line.contains(":"))
                .allMatch(line -> line.matches(" *(lo|sit0|tunl0|ip6tnl0):.*"));
        assertThat(Rig.files(qemu.resolve("root/."), 1))
                .map(path -> path.getFileName().toString())
                .isSubsetOf("usr", "bin", "lib", "lib64", "etc", "dev", "proc", "vm");
        assertThat(Files.readAllLines(qemu.resolve("mounts")).stream()
                        .map(line -> line.split(" ", -1))
                        .filter(mount -> mount[3].startsWith("rw"))
                        .map(mount -> mount[1]))
                .isSubsetOf(
                        "/proc",
                        "/dev/null",
                        "/dev/urandom",
                        "/dev/kvm",
                        "/vm/disk",
                        "/vm/state",
                        "/vm/channel.sock",
                        "/vm/files.sock",
                        "/vm/control.sock");
    }
}
