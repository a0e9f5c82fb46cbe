package dev.bulkhead.server.tools;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.server.support.Rig;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;

/** edit_file gives nothing that read_file and write_file together do not. */
class EditGrantsIT {
    private static Object[] edit(String path) {
        return new Object[] {"path", path, "old_text", "word=a", "new_text", "word=b"};
    }

    @Test
    void itReadsOnlyWhatReadFileSeesAndItsRecordsHoldNoContent() throws Exception {
        try (Rig rig = new Rig()) {
            Path both = Files.createDirectory(rig.home.resolve("both"));
            Path outbox = Files.createDirectory(rig.home.resolve("outbox"));
            Files.writeString(both.resolve("open"), "word=a\n");
            Files.writeString(both.resolve("private"), "word=hunter2\n");
            Files.writeString(outbox.resolve("report"), "word=hunter2\n");
            Files.createSymbolicLink(both.resolve("link"), Path.of("/outbox/report"));
            rig.policy("""
                            audit: {include: [code, output]}
                            tools:
                              read_file: {mounts: [{host: both, at: /src, hide: [private]}]}
                              write_file:
                                mounts:
                                  - {host: both, at: /src, access: read-write}
                                  - {host: outbox, at: /outbox, access: read-write}
                            """).start();

            rig.ok("edit_file", edit("/src/open"));
            assertThat(both.resolve("open")).hasContent("word=b");
            assertThat(rig.refused("edit_file", edit("/outbox/report"))).contains("read_file does not have the folder");
            for (String unseen : List.of("/src/private", "/src/link")) {
                assertThat(rig.refused("edit_file", edit(unseen)))
                        .contains("does not exist")
                        .doesNotContain("hunter2");
            }
            rig.stop();
            assertThat(rig.command("audit", "show", "--tool", "edit_file", "--json")
                            .out())
                    .contains("/src/open")
                    .doesNotContain("word=");
        }
    }

    @Test
    void aCustomToolKeepsTheName() throws Exception {
        try (Rig rig = new Rig()) {
            rig.policy("custom-tools: {edit_file: {description: Mine., run: [echo, mine]}}")
                    .start();
            assertThat(rig.client().tools())
                    .filteredOn(tool -> tool.path("name").asText().equals("edit_file"))
                    .hasSize(1);
            assertThat(rig.ok("edit_file").path("stdout").asText()).isEqualTo("mine\n");
        }
    }
}
