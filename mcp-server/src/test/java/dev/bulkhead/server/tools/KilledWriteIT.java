package dev.bulkhead.server.tools;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.server.support.Rig;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.UUID;
import org.junit.jupiter.api.Test;

class KilledWriteIT {
    /** Whether the process has a file in the folder open that holds something already. */
    private static boolean isWritingIn(long pid, Path folder) {
        for (File open : Objects.requireNonNull(new File("/proc/" + pid + "/fd").listFiles())) {
            try {
                if (folder.equals(Files.readSymbolicLink(open.toPath()).getParent()) && open.length() > 0) {
                    return true;
                }
            } catch (IOException closed) {
                // It was closed meanwhile.
            }
        }
        return false;
    }

    @Test
    void aServerKilledDuringWriteFileLeavesNoDraftInTheProject() throws Exception {
        try (Rig rig = new Rig()) {
            Path project = Files.createDirectory(rig.home.resolve("project"));
            Path file = Files.writeString(project.resolve("file"), "old");
            Path mine = Files.writeString(project.resolve(".bulkhead-draft-" + UUID.randomUUID()), "the user's");
            rig.flags("--mount", project + ":/src:rw").start();
            Process server = rig.server().process();
            String content = "x".repeat(20_000_000);
            var write = Rig.meanwhile(
                    () -> rig.call("write_file", "sandbox", "work", "path", "/src/file", "content", content));
            Rig.eventually("the write is under way", () -> isWritingIn(server.pid(), project) || write.isDone());
            List<ProcessHandle> vms = rig.processes();
            server.destroyForcibly().waitFor();
            Rig.awaitGone(vms);

            rig.start();
            assertThat(rig.ok("read_file", "sandbox", "work", "path", "/src").path("entries"))
                    .hasSize(2);
            assertThat(Folders.list(project)).containsExactly(mine, file);
            assertThat(Files.size(file)).isIn(3L, (long) content.length());
        }
    }
}
