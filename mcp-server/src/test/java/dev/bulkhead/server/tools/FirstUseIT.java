package dev.bulkhead.server.tools;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.server.support.Rig;
import dev.bulkhead.server.support.ServerProcess;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;

/** The commands, and hosts that are not ready. */
class FirstUseIT {
    @Test
    void withNoTemplateACallShowsProgressASecondServerWaitsAndAKilledBuildLeavesNothingUsable() throws Exception {
        try (Rig rig = new Rig()) {
            Path templates = rig.home.resolve("cache/bulkhead/templates");
            rig.start().stop();
            rig.env("XDG_CACHE_HOME", rig.home.resolve("cache").toString()).start();
            assertThat(rig.client().tools()).hasSize(7);
            List<String> progress = new CopyOnWriteArrayList<>();
            var unused = Rig.meanwhile(() -> rig.client().call("execute", Map.of("code", "true"), progress::add));
            Rig.eventually(
                    "the build has begun",
                    () -> progress.toString().contains("Building template base: running apt-get"));
            Path work = Path.of(Files.readString(templates.resolve("building/work-folder")));
            try (ServerProcess second = rig.builder().command("setup")) {
                second.stderr().await("Waiting for another process");
            }
            List<ProcessHandle> builders = rig.processes();
            rig.server().kill();
            Rig.awaitGone(builders);
            assertThat(work).doesNotExist();
            assertThat(rig.command("doctor").out()).contains("base is not built yet");
        }
    }

    @Test
    void withoutQemuTheToolListAnswersAndACallSaysWhatToInstall() throws Exception {
        try (Rig rig = new Rig()) {
            rig.env("PATH", rig.home.toString()).start();
            assertThat(rig.client().tools()).hasSize(7);
            assertThat(rig.refused("execute", "code", "true")).contains("apt-get install qemu-system-x86");
            Rig.Ran doctor = rig.command("doctor");
            assertThat(doctor.exitCode()).isEqualTo(1);
            assertThat(doctor.out()).containsPattern("fail +QEMU.*apt-get install");
        }
    }

    @Test
    void theTerminalCommandsShareTheLastingSandboxCli() throws Exception {
        try (Rig rig = new Rig()) {
            assertThat(rig.command("call", "write_file", "path=note", "content=a=b")
                            .out())
                    .contains("Wrote 3 bytes");
            assertThat(rig.command("exec", "cat note; X=1; echo problem >&2; exit 7"))
                    .isEqualTo(new Rig.Ran(7, "a=b", "problem\n"));
            assertThat(rig.command("call", "execute", "code=echo $X", "--json").out())
                    .contains("\"stdout\" : \"1\\n\"");
            assertThat(rig.command("call", "read_file", "file=note").err()).contains("The valid ones are path");
            assertThat(rig.command("doctor").out()).containsPattern("ok +microVM");
            assertThat(Rig.files(rig.state.resolve("run"), 1)).isEmpty();
        }
    }

    @Test
    void policyCheckNamesTheLineOfAMistakeAndRefusesBroadMounts() throws Exception {
        try (Rig rig = new Rig().policy("tools:\n  execute:\n    egres: {}\n")) {
            assertThat(rig.command("policy", "check").err()).contains("policy.yaml:3", "egress");
            rig.policy("version: 1");
            assertThat(rig.command("policy", "check", "--mount", "/:/host").err())
                    .contains("whole file system", "broad-mounts");
            assertThat(rig.command("stdio", "--mount", System.getProperty("user.home") + ":/host")
                            .err())
                    .contains("home folder");
            assertThat(rig.command("policy", "check", "--mount", rig.home + ":/host")
                            .err())
                    .contains("state folder");
            rig.policy("unsafe: {broad-mounts: true}");
            assertThat(rig.command("policy", "check", "--mount", rig.home + ":/host")
                            .out())
                    .contains("is valid");
        }
    }
}
