package dev.bulkhead.server.state;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.server.support.Rig;
import dev.bulkhead.server.support.ServerProcess;
import dev.bulkhead.server.support.Transport;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;

/**
 * Lets the first release itself write a state folder, and goes on from it with today's server: on the release's
 * template, with the release's agent in the saved VMs. The launcher builds that release and names its jar in
 * {@code bulkhead.released-jar}. With {@code bulkhead.keep-state=true}, this also writes {@link ReleasedStateIT#ARCHIVE}.
 */
class UpgradeFromRelease {
    @Test
    void itsPausedVmsGoOnWithTheirVariablesAndJobs() throws Exception {
        try (Rig rig = new Rig().jar(Path.of(System.getProperty("bulkhead.released-jar")))) {
            assertThat(rig.builder().command("setup").process().waitFor()).isZero();
            StoredWork work = StoredWork.make(rig);
            if (Boolean.getBoolean("bulkhead.keep-state")) {
                keep(rig, work);
            }

            rig.jar(ServerProcess.todaysJar()).start(Transport.HTTP).useToken(work.token());

            rig.ok("sandbox", "action", "resume", "sandbox", "work");
            rig.ok("sandbox", "action", "pause", "sandbox", "work");
            assertThat(rig.finish(rig.call("job", "id", work.job(), "action", "input", "input", "it\n"))
                            .text())
                    .isEqualTo("got it\n[exit code 0]");
            assertThat(rig.refused("execute", "code", "tty", "terminal", true, "sandbox", "work"))
                    .contains("an earlier Bulkhead", "Use a new sandbox");
            ReleasedStateIT.assertOpens(rig, work);
            for (String sandbox : List.of("work", "forked")) {
                rig.ok("write_file", "path", "new", "content", "stale", "sandbox", sandbox);
                rig.ok("edit_file", "path", "new", "old_text", "stale", "new_text", "fresh", "sandbox", sandbox);
                assertThat(rig.out("echo $((X + 1)); cat new", "sandbox", sandbox))
                        .isEqualTo("42\nfresh");
                assertThat(rig.out("6 * 7", "language", "python", "sandbox", sandbox))
                        .isEqualTo("42");
            }
        }
    }

    private static void keep(Rig rig, StoredWork work) throws Exception {
        Files.write(rig.home.resolve(ReleasedStateIT.SECRETS), List.of(work.token(), work.revokedToken(), work.job()));
        ReleasedStateIT.run(
                "tar",
                "--owner=0",
                "--group=0",
                "--exclude=paused/memory",
                "--exclude=paused/disk",
                "--exclude=state/templates",
                "-czf",
                ReleasedStateIT.ARCHIVE.toString(),
                "-C",
                rig.home.toString(),
                "state",
                ReleasedStateIT.SECRETS);
    }
}
