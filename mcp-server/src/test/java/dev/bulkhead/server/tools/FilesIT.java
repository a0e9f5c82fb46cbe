package dev.bulkhead.server.tools;

import static java.nio.charset.StandardCharsets.UTF_16LE;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.bulkhead.runtime.host.Hashes;
import dev.bulkhead.server.support.SharedRig;
import java.nio.charset.Charset;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;

class FilesIT extends SharedRig {
    private static final String PNG =
            "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg==";

    private JsonNode readBack(byte[] bytes) {
        rig.ok(
                "write_file",
                "path",
                "sample",
                "encoding",
                "base64",
                "content",
                Base64.getEncoder().encodeToString(bytes));
        return rig.ok("read_file", "path", "sample");
    }

    private String readPaged(String path, int pageSize) {
        StringBuilder whole = new StringBuilder();
        for (long offset = 0; offset >= 0; ) {
            JsonNode page = rig.ok("read_file", "path", path, "offset_bytes", offset, "max_bytes", pageSize);
            whole.append(page.path("content").asText());
            offset = page.path("next_offset_bytes").asLong(-1);
        }
        return whole.toString();
    }

    @Test
    void theToolsRunInDifferentVmsAndSeeEachOthersWritesByTheNextCall() {
        assertThat(rig.refused("read_file", "path", "a/b/note")).contains("does not exist");
        rig.out("test ! -e a/b/note");
        assertThat(rig.ok("write_file", "path", "a/b/note", "content", "one")
                        .path("path")
                        .asText())
                .isEqualTo("/workspace/a/b/note");
        for (String next : List.of("two", "six", "ten")) {
            String before =
                    rig.ok("read_file", "path", "a/b/note").path("content").asText();
            assertThat(rig.out("cat a/b/note; printf " + next + " >a/b/note")).isEqualTo(before);
            assertThat(rig.ok("read_file", "path", "a/b/note").path("content").asText())
                    .isEqualTo(next);
        }
        assertThat(rig.ok("write_file", "path", "a/b/note", "content", "!", "append", "true")
                        .path("size")
                        .asInt())
                .isEqualTo(4);
        rig.ok("write_file", "path", "a/b/other", "content", "");
        assertThat(rig.out("cat a/b/note; ls a/b; mv a/b a/c")).isEqualTo("ten!note\nother");
        assertThat(rig.refused("read_file", "path", "a/b/note")).contains("does not exist");
        assertThat(List.of(
                        rig.vm("default", "execute"), rig.vm("default", "read_file"), rig.vm("default", "write_file")))
                .doesNotHaveDuplicates();
    }

    @Test
    void fiveMebibytesArriveWhole() {
        byte[] bytes = new byte[5 << 20];
        new Random(1).nextBytes(bytes);
        rig.ok(
                "write_file",
                "path",
                "/tmp/big",
                "encoding",
                "base64",
                "content",
                Base64.getMimeEncoder().encodeToString(bytes));
        assertThat(rig.out("sha256sum </tmp/big")).startsWith(Hashes.of(bytes));
    }

    @Test
    void pagesOfAnyFileJoinUpToTheOriginal() {
        rig.out("echo first >huge.log; truncate -s 2G huge.log");
        JsonNode first = rig.ok("read_file", "path", "huge.log", "max_bytes", 6);
        assertThat(first.path("content").asText()).isEqualTo("first\n");
        assertThat(first.path("size").asLong()).isEqualTo(2L << 30);
        String line = "aé☃𝄞".repeat(210_000);
        rig.ok("write_file", "path", "line", "content", line);
        assertThat(readPaged("line", 300_001).equals(line)).isTrue();
        rig.ok("write_file", "path", "short", "content", "𝄞☃é");
        assertThat(readPaged("short", 1)).isEqualTo("𝄞☃é");
        assertThat(rig.refused("read_file", "path", "short", "offset_bytes", 10))
                .contains("past the end", "9 bytes");
    }

    @Test
    void textKeepsItsBomAndLineEndsAndIsNeverParsed() {
        rig.out("printf '\\357\\273\\277a\\r\\nb\\r\\n' >original");
        rig.ok(
                "write_file",
                "path",
                "copy",
                "content",
                rig.ok("read_file", "path", "original").path("content").asText());
        rig.ok("write_file", "path", "data.json", "content", "[ 1.0,\"\\u00e9\" ]");
        assertThat(rig.out("cmp original copy && cat data.json")).isEqualTo("[ 1.0,\"\\u00e9\" ]");
        assertThat(rig.refused("write_file", "path", "x", "content", Map.of("a", 1)))
                .contains("must be a string");
        assertThat(rig.refused("write_file", "path", "x", "content", "no!", "encoding", "base64"))
                .contains("not base64");
    }

    @Test
    void theEncodingIsNamedAndImagesComeAsImages() {
        assertThat(readBack("\uFEFFsnö\r\n".getBytes(UTF_16LE)).toString()).contains("\"snö\\r\\n\"", "utf-16le");
        assertThat(readPaged("sample", 5)).isEqualTo("snö\r\n");
        assertThat(readBack("5 € café".getBytes(Charset.forName("windows-1252")))
                        .toString())
                .contains("5 € café", "windows-1252");
        assertThat(readBack(new byte[] {0, 1, 2, -1}).toString()).contains("AAEC/w==", "base64");
        readBack(Base64.getDecoder().decode(PNG));
        JsonNode image = rig.call("read_file", "path", "sample").json().at("/content/1");
        assertThat(image.path("mimeType").asText()).isEqualTo("image/png");
        assertThat(image.path("data").asText()).isEqualTo(PNG);
    }

    @Test
    void foldersAreListedInPagesAndOddNamesWorkOrAreExplained() {
        rig.out("mkdir -p d/sub; echo hi >'d/-a b'; ln -s sub d/link; touch d/$'cafe\\314\\201' d/$'latin\\351'");
        JsonNode all = rig.ok("read_file", "path", "d");
        assertThat(all.path("entries").findValuesAsText("type"))
                .containsExactly("file", "file", "file", "link", "folder");
        assertThat(all.path("notes").toString()).contains("not UTF-8");
        assertThat(readPaged("d", 128)).isEqualTo(all.path("content").asText());
        assertThat(rig.ok("read_file", "path", "d/-a b").path("content").asText())
                .isEqualTo("hi\n");
        assertThat(rig.refused("read_file", "path", "d/caf\u00e9")).contains("cafe\\u0301", "Unicode form");
        assertThat(rig.refused("read_file", "path", "C:\\data.csv")).contains("not a path in the sandbox");
        assertThat(rig.refused("write_file", "path", "n".repeat(256), "content", ""))
                .contains("255");
    }

    @Test
    void writingChangesNothingAboutAFileButItsContent() {
        rig.out(
                "echo old >script; chmod 771 script; echo old >one; ln one two; ln -s target link; echo old >locked; chmod 444 locked");
        for (String path : List.of("script", "one", "link")) {
            rig.ok("write_file", "path", path, "content", "n");
        }
        assertThat(rig.refused("write_file", "path", "locked", "content", "n")).contains("chmod");
        assertThat(rig.out("stat -c %a script; cat script two target; readlink link; cat locked; ls -A | wc -l"))
                .isEqualTo("771\nnnntarget\nold\n6");
        assertThat(rig.refused("write_file", "path", "/workspace", "content", ""))
                .contains("is a folder");
        assertThat(rig.refused("write_file", "path", "one/x", "content", "")).contains("not a folder");
    }

    @Test
    void aPathOutsideTheSharedFoldersSaysWhichAreSharedAndHowToCopy() {
        rig.out("echo mine >~/own; ln -s /home/sandbox/own link; mkfifo pipe");
        assertThat(rig.refused("read_file", "path", "/home/sandbox/own"))
                .contains("only /workspace, /tmp", "cp /home/sandbox/own /workspace/");
        assertThat(rig.refused("write_file", "path", "/etc/motd", "content", ""))
                .contains("can write to only /workspace, /tmp");
        assertThat(rig.refused("write_file", "path", "link", "content", "")).contains("cannot be written");
        assertThat(rig.refused("read_file", "path", "pipe")).contains("not a regular file");
        assertThat(rig.ok("read_file", "path", "/etc/os-release")
                        .path("content")
                        .asText())
                .contains("Debian GNU/Linux 13");
    }
}
