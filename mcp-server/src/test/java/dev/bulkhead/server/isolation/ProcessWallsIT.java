package dev.bulkhead.server.isolation;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.bulkhead.runtime.fixtures.TcpFixture;
import dev.bulkhead.server.support.Rig;
import dev.bulkhead.server.support.SharedRig;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;

/** What is particular to {@code isolation: process}. The contract suite covers what it shares with the VMs. */
class ProcessWallsIT extends SharedRig {
    @Override
    protected void configure() throws Exception {
        rig.env("SERVER_ONLY", "stays-on-the-host")
                .policy("defaults: {isolation: process, limits: {disk: 64MiB, processes: 40}}");
    }

    @Test
    void codeHasNoCapabilityAndSeesNothingOfTheHost() throws IOException {
        assertThat(
                        rig.out(
                                "grep -E '^(Cap|NoNewPrivs|Seccomp:)' /proc/self/status | tr -d '\\t' | sed s/0000000000000000/0/ | xargs"))
                .isEqualTo("CapInh:0 CapPrm:0 CapEff:0 CapBnd:0 CapAmb:0 NoNewPrivs:1 Seccomp:2");
        assertThat(rig.execute("ls " + rig.home + "; env; cat /proc/1/environ; unshare -U true")
                        .text())
                .contains("No such file", "environ: Permission denied", "unshare failed: Operation not permitted")
                .doesNotContain("stays-on-the-host");
        assertThat(rig.out("ls /dev | xargs; grep -c : /proc/net/dev; ls /proc/$$/fd | wc -l; cat /proc/1/comm")
                        .lines())
                .startsWith("fd full null ptmx pts random shm stderr stdin stdout tty urandom zero")
                .endsWith("agent");
        Path agent = Path.of("/proc", Long.toString(rig.vm("default", "execute").pid()));
        assertThat(Files.readAllLines(agent.resolve("status")))
                .anyMatch(line -> line.matches("Uid:(\\s+[1-9][0-9]*){4}"));
        for (String kind : List.of("user", "pid", "mnt", "net", "ipc", "uts")) {
            assertThat(Files.readSymbolicLink(agent.resolve("ns/" + kind)))
                    .isNotEqualTo(Files.readSymbolicLink(Path.of("/proc/self/ns", kind)));
        }
    }

    @Test
    void aPortOnLoopbackIsTheSandboxsOwnAndNotTheHosts() throws IOException {
        try (TcpFixture hosts = TcpFixture.echo("the host\n")) {
            assertThat(rig.execute(": </dev/tcp/127.0.0.1/" + hosts.port()).text())
                    .contains("Connection refused");
            assertThat(rig.out(
                            "import socket; s = socket.create_server(('', %1$d)); socket.create_connection(('127.0.0.1', %1$d)).send(b'own'); s.accept()[0].recv(3)"
                                    .formatted(hosts.port()),
                            "language",
                            "python"))
                    .isEqualTo("b'own'");
        }
    }

    @Test
    void whatOneSandboxWritesToItsRootNoOtherSees() {
        rig.out("echo changed >>/etc/hostname; kill 1; kill -KILL 1", "sandbox", "a");
        assertThat(rig.out("cat /etc/hostname", "sandbox", "a")).contains("changed");
        assertThat(rig.out("cat /etc/hostname", "sandbox", "b")).isEqualTo("sandbox");
    }

    @Test
    void diskAndProcessesAreBoundedAndALimitThatIsNotIsNamed() {
        String first = rig.execute("head -c 100M /dev/zero >$TMPDIR/big").text();
        assertThat(first).contains("No space left", "limits.disk");
        JsonNode guest = rig.ok("sandbox", "action", "status").path("vms").get(0);
        guest.path("unenforced").forEach(sentence -> assertThat(first).contains(sentence.asText()));
        if (!guest.has("unenforced")) {
            assertThat(rig.execute("bytearray(2 << 30)", "language", "python").text())
                    .contains("limits.memory");
        }
        rig.out("rm $TMPDIR/big");
        assertThat(rig.execute(
                                "import subprocess\nwhile True: subprocess.Popen(['setsid', 'sleep', '600'])",
                                "language",
                                "python")
                        .text())
                .contains("BlockingIOError", "limits.processes");
        assertThat(rig.out("grep -l '^sleep$' /proc/[0-9]*/comm | wc -l")).isEqualTo("0");
    }

    @Test
    void aKilledServerLeavesNoProcess() throws Exception {
        rig.out("setsid sh -c 'while :; do echo x >>/workspace/log; done' & sleep 0.1");
        List<ProcessHandle> all = rig.processes();
        rig.server().kill();
        Rig.awaitGone(all);
        rig.start();
    }
}
