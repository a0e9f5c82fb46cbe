package dev.bulkhead.server.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.runtime.audit.AuditFilter;
import dev.bulkhead.runtime.audit.AuditReader;
import dev.bulkhead.runtime.audit.AuditRecord;
import dev.bulkhead.runtime.audit.RecordSummary;
import dev.bulkhead.server.support.Rig;
import dev.bulkhead.server.support.ServerProcess;
import dev.bulkhead.server.support.Transcript;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Test;

/** {@code sandbox shell}, typed into through a real terminal, which {@code script} provides. */
class SandboxShellIT {
    private static final String SECRET = "shell-secret-5f1c9a7e";
    private static final String POLICY =
            "{secrets: {TOKEN: {from-env: MY_TOKEN, hosts: [api.test]}}, audit: {include: [code]}}";
    private static final String ON_A_TERMINAL =
            "SHELL=/bin/bash exec script -qec \"stty rows 30 cols 100; tty; a=\\$(stty -g); ${*@Q}; echo code \\$?; [ \\$a = \\$(stty -g) ] && echo restored\" /dev/null";

    private static void type(ServerProcess shell, String keys) throws IOException {
        shell.process().getOutputStream().write(keys.getBytes(UTF_8));
        shell.process().getOutputStream().flush();
    }

    private static ServerProcess open(Rig rig) throws IOException, InterruptedException {
        ServerProcess shell = rig.builder()
                .through(List.of("bash", "-c", ON_A_TERMINAL, "bash"))
                .command("sandbox", "shell", "work");
        shell.stdout().await("sandbox@.*\\$ ");
        return shell;
    }

    private static List<AuditRecord> records(Rig rig) throws IOException {
        return new AuditReader(rig.state).last(500, AuditFilter.ALL);
    }

    @Test
    void aPersonWorksBesideTheServerThatHoldsTheSandboxAndAfterIt() throws Exception {
        try (Rig rig = new Rig().env("MY_TOKEN", SECRET).policy(POLICY).start()) {
            rig.out("cd /tmp; export FROM=model; printf %s " + SECRET + " >found", "sandbox", "work");
            try (ServerProcess shell = open(rig)) {
                Transcript screen = shell.stdout();
                type(shell, "X=kept; echo $FROM $PWD $(stty size); echo person >note\r");
                screen.await("model /tmp 30 100");
                String terminal = screen.await("/dev/pts/\\d+").group();
                type(
                        shell,
                        "echo wait$((1))ing; until [ \"$(stty size)\" = '50 132' ]; do sleep 0.1; done; echo re''sized; cat\r");
                screen.await("wait1ing");
                assertThat(new ProcessBuilder("stty", "-F", terminal, "rows", "50", "cols", "132")
                                .start()
                                .waitFor())
                        .isZero();
                screen.await("resized");
                assertThat(rig.out("cat note", "sandbox", "work")).isEqualTo("person");

                rig.ok("sandbox", "action", "fork", "sandbox", "work", "to", "copy");
                type(shell, "\003");
                screen.await("(?s)\\^C.*\\$ ");
                type(shell, "cat found; echo; grep --color secret found; printf '\\e]52;c;aGk=\\a'; echo $X; exit 7\r");
                assertThat(screen.awaitEnd())
                        .containsSubsequence("[redacted TOKEN]", "[redacted TOKEN]", "kept", "code 7", "restored")
                        .doesNotContain("5f1c9a7e", "\033]");
            }
            String call = records(rig).stream()
                    .filter(record -> record.text("code").equals("exec bash -i"))
                    .findFirst()
                    .orElseThrow()
                    .scope()
                    .call();
            assertThat(records(rig).stream()
                            .filter(record -> record.scope().call().equals(call))
                            .map(RecordSummary::of))
                    .anyMatch(line -> line.startsWith("typed") && line.contains("echo person >note"))
                    .anyMatch(line -> line.startsWith("call ended: ok, exit code 7"));

            try (ServerProcess shell = open(rig)) {
                rig.ok("sandbox", "action", "pause", "sandbox", "work");
                assertThat(shell.stdout().awaitEnd()).contains("its sandbox was paused", "code 1", "restored");
            }
            rig.stop();
            assertThat(rig.command("call", "execute", "code=read -p 'Name? '", "terminal=true")
                            .out())
                    .contains("Name? ", "Still running as job");
            try (ServerProcess piped = rig.builder().command("sandbox", "shell", "work")) {
                type(piped, "echo $FROM $(cat note)\n");
                piped.process().getOutputStream().close();
                assertThat(piped.stdout().awaitEnd()).contains("model person");
                assertThat(piped.awaitExit()).isZero();
            }
        }
    }

    @Test
    void aPersonWhoLeavesTakesTheirProcessesAlongAndThePolicyCanRefuseThem() throws Exception {
        try (Rig rig = new Rig().policy("defaults: {isolation: process}").start()) {
            rig.out("true", "sandbox", "work");
            ServerProcess shell = rig.builder().command("sandbox", "shell", "work");
            type(shell, "echo sl''eeping; sleep 600\n");
            shell.stdout().await("sleeping");
            assertThat(rig.ok("sandbox", "action", "status", "sandbox", "work").path("jobs"))
                    .hasSize(1);
            shell.kill();
            Rig.eventually(
                    "the shell has gone",
                    () -> rig.out("pgrep -c -t pts/0; true", "sandbox", "work").equals("0"));
            rig.stop();

            rig.policy("tools: {execute: {approve: true}}");
            Rig.Ran refused = rig.command("sandbox", "shell", "work");
            assertThat(refused.exitCode()).isEqualTo(1);
            assertThat(refused.err()).contains("approve: true");
        }
    }
}
