package dev.bulkhead.server.tools;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.server.support.Rig;
import dev.bulkhead.server.support.SharedRig;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Snapshots and forks of a volume that is large enough for them to share its files. */
class LargeCopiesIT extends SharedRig {
    private static final int FILES = 1100;

    private void fill(String sandbox) throws IOException {
        rig.out("echo start >log; echo same >one; ln one two", "sandbox", sandbox);
        Path many = Files.createDirectory(rig.folder(sandbox).resolve("workspace/many"));
        for (int i = 0; i < FILES; i++) {
            Files.writeString(
                    Files.createDirectories(many.resolve("d" + i % 100)).resolve("f" + i), i + "\n");
        }
    }

    private List<Path> bases() {
        return Rig.files(rig.state.resolve("bases"), 1);
    }

    @Test
    void copiesShareFilesAndYetSeeOnlyTheirOwnChanges() throws Exception {
        fill("a");
        rig.out("""
                import sqlite3
                reader = open('log'); reader.read()
                db = sqlite3.connect('db', isolation_level=None); db.execute('create table t (n)')
                """, "language", "python", "sandbox", "a");
        rig.ok("sandbox", "action", "snapshot", "sandbox", "a", "snapshot", "full");
        rig.ok("sandbox", "action", "fork", "sandbox", "a", "to", "b");
        assertThat(bases()).hasSize(1);
        assertThat(Rig.files(rig.folder("b").resolve("workspace"), 3)).hasSizeLessThan(5);

        String look = "cat one two; ls many | wc -l; ls many/d1 many/moved 2>/dev/null | wc -l";
        String before = rig.out(look, "sandbox", "a");
        rig.out(
                "echo more >>one; echo next >>log; rm -r many/d1 many/d3; mkdir many/d1; mv many/d2 many/moved",
                "sandbox",
                "b");
        String after = "same\nmore\nsame\nmore\n99\n14";
        assertThat(rig.out(look, "sandbox", "b")).isEqualTo(after);
        assertThat(rig.out(
                        "db.execute('insert into t values (1)'); print(reader.read())",
                        "language",
                        "python",
                        "sandbox",
                        "b"))
                .isEqualTo("next");
        assertThat(rig.out(look, "sandbox", "a")).isEqualTo(before);
        assertThat(rig.ok("read_file", "path", "many/moved/f2", "sandbox", "b")
                        .path("content")
                        .asText())
                .isEqualTo("2\n");

        Path out = rig.home.resolve("out");
        assertThat(rig.command("sandbox", "cp", "b:many", out.toString()).exitCode())
                .isZero();
        assertThat(Rig.files(out, 2)).hasSize(99 + FILES - 22);
        assertThat(rig.command("sandbox", "cp", out.resolve("d4").toString(), "b:many/d3")
                        .exitCode())
                .isZero();
        assertThat(rig.out("cat many/d3/f4; ls many/d3 | wc -l; rm -r many/d3", "sandbox", "b"))
                .isEqualTo("4\n11");

        rig.ok("sandbox", "action", "delete", "sandbox", "a");
        rig.ok("sandbox", "action", "delete_snapshot", "snapshot", "full");
        rig.ok("sandbox", "action", "pause", "sandbox", "b");
        assertThat(rig.out(look, "sandbox", "b")).isEqualTo(after);
        assertThat(bases()).isEmpty();
        assertThat(rig.folder("b").resolve("workspace/many/d3")).doesNotExist();
    }

    @Test
    void losingEitherRecordOfABaseLosesNoFileAndLosingTheBaseIsTold() throws Exception {
        fill("a");
        rig.ok("sandbox", "action", "snapshot", "sandbox", "a", "snapshot", "full");
        rig.out("echo since >new", "sandbox", "a");
        for (Path lost : List.of(
                rig.folder("a").resolve("bases"),
                rig.folder("a").resolve("sandbox.json"),
                bases().get(0).resolve("base.json"))) {
            rig.ok("sandbox", "action", "pause", "sandbox", "a");
            Folders.delete(lost);
            assertThat(rig.out("cat many/d7/f7 new", "sandbox", "a")).isEqualTo("7\nsince");
        }
        rig.ok("sandbox", "action", "restore", "sandbox", "a", "snapshot", "full");
        assertThat(rig.out("ls; echo since >new", "sandbox", "a")).isEqualTo("log\nmany\none\ntwo");
        rig.ok("sandbox", "action", "pause", "sandbox", "a");
        Folders.delete(bases().get(0));
        assertThat(rig.execute("ls", "sandbox", "a").text())
                .contains("new\n", "the files in it are lost")
                .doesNotContain("many");
    }

    @Test
    void aBaseGoesWithItsLastUser() throws Exception {
        fill("a");
        rig.ok("sandbox", "action", "snapshot", "sandbox", "a", "snapshot", "full");
        rig.ok("sandbox", "action", "delete", "sandbox", "a");
        assertThat(bases()).hasSize(1);
        rig.ok("sandbox", "action", "delete_snapshot", "snapshot", "full");
        assertThat(bases()).isEmpty();
    }
}
