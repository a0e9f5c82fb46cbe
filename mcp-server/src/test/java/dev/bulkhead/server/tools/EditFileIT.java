package dev.bulkhead.server.tools;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.bulkhead.server.support.Rig;
import dev.bulkhead.server.support.SharedRig;
import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** edit_file, and read_file by lines, on a mounted folder. */
class EditFileIT extends SharedRig {
    private static final String KEY = "first-line-of-the-key\nsecond-line-of-the-key\nthird-line-of-the-key";

    private Path project;

    @Override
    protected void configure() throws IOException {
        project = Files.createDirectory(rig.home.resolve("project"));
        rig.policy("""
                        secrets: {KEY: {from-env: TEST_KEY, inject: file}}
                        defaults: {hide: [.env]}
                        """).env("TEST_KEY", KEY).flags("--mount", project + ":/workspace:rw");
    }

    private JsonNode edit(String path, String oldText, String newText) {
        return rig.ok("edit_file", "path", path, "old_text", oldText, "new_text", newText);
    }

    private String refusal(String path, String oldText, String newText) {
        return rig.refused("edit_file", "path", path, "old_text", oldText, "new_text", newText);
    }

    private JsonNode lines(String path, long start, long most) {
        return rig.ok("read_file", "path", path, "start_line", start, "max_lines", most);
    }

    @Test
    void aFileKeepsItsEncodingMarkLineEndsAndModeAndIsReadByItsLines() throws IOException {
        for (String encoding :
                List.of("UTF-8", "+UTF-8", "+UTF-16LE", "+UTF-16BE", "+UTF-32LE", "+UTF-32BE", "windows-1252")) {
            Charset charset = Charset.forName(encoding.replace("+", ""));
            String mark = encoding.startsWith("+") ? "\uFEFF" : "";
            // In UTF-16, this letter has a byte that looks like LF.
            String odd = encoding.startsWith("+") ? "\u010a" : "";
            Path file =
                    Files.writeString(project.resolve("a.txt"), mark + "one\r\ncaf\u00e9" + odd + "\r\nend", charset);
            Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("rwxr-x---"));

            JsonNode result = edit("a.txt", "one\ncaf\u00e9", "\u00fcber\ntwo\ncaf\u00e9");

            assertThat(result.path("path").asText()).isEqualTo("/workspace/a.txt");
            assertThat(result.path("replacements").asInt()).isOne();
            assertThat(result.path("diff").asText()).contains("+two\r\n");
            assertThat(file)
                    .as(encoding)
                    .hasBinaryContent((mark + "\u00fcber\r\ntwo\r\ncaf\u00e9" + odd + "\r\nend").getBytes(charset));
            assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(file)))
                    .isEqualTo("rwxr-x---");
            assertThat(lines("a.txt", 2, 2).path("content").asText()).isEqualTo("two\r\ncaf\u00e9" + odd + "\r\n");
            assertThat(lines("a.txt", 4, 9).path("content").asText()).isEqualTo("end");
        }
        assertThat(refusal("a.txt", "two", "\u4e8c")).contains("U+4E8C", "windows-1252");
    }

    @Test
    void editsAtOnceAllLandAndRunInTheVmOfWriteFile() throws IOException {
        Path file = Files.writeString(project.resolve("many"), "<0><1><2><3><4><5><6><7>");
        IntStream.range(0, 8)
                .mapToObj(n -> Rig.meanwhile(() -> edit("many", "<" + n + ">", "" + n)))
                .toList()
                .forEach(CompletableFuture::join);
        assertThat(file).hasContent("01234567");
        assertThat(rig.ok("sandbox", "action", "status").path("vms").findValuesAsText("tool"))
                .containsExactly("write_file");
    }

    @Test
    void whatCannotBeEditedIsRefusedWithItsCauseAndStaysAsItWas() throws IOException {
        Path file = Files.writeString(project.resolve("Twice.py"), "x = 1\nx = 1\n");
        Files.writeString(project.resolve(".env"), "PASSWORD=hunter2\n");
        Files.write(project.resolve("binary"), new byte[] {'a', 0, 1});
        Files.writeString(project.resolve("large"), "a".repeat((16 << 20) + 1));
        Path settings = Files.writeString(project.resolve(".mcp.json"), "{}");

        assertThat(refusal("Twice.py", "x = 1", "y")).contains("matches 2 times", "2|x = 1");
        assertThat(refusal("twice.py", "x", "y")).contains("but /workspace/Twice.py does");
        assertThat(refusal(".env", "PASSWORD=a", "y"))
                .contains("does not exist")
                .doesNotContain("hunter2");
        assertThat(refusal(".mcp.json", "{}", "[]")).contains("protected");
        assertThat(refusal("binary", "a", "b")).contains("is binary");
        assertThat(refusal("large", "a", "b")).contains("over 16 MiB");
        assertThat(refusal("/workspace", "a", "b")).contains("is a folder");
        assertThat(refusal("/etc/passwd", "rot", "b"))
                .contains("cannot be written")
                .doesNotContain("root:");
        assertThat(settings).hasContent("{}");
        assertThat(file).hasContent("x = 1\nx = 1\n");

        rig.ok("edit_file", "path", "Twice.py", "old_text", " = 1", "new_text", "", "replace_all", true);
        assertThat(file).hasContent("x\nx\n");
    }

    @Test
    void noPartOfASecretIsShownOrMatches() throws IOException {
        Path file = Files.writeString(project.resolve("keys"), "key = " + KEY + "\na\nb\nport = 1\n");

        assertThat(edit("keys", "port = 1", "port = 2").toString())
                .contains("@@ -3,4 +3,4 @@")
                .doesNotContain("line-of");
        assertThat(refusal("keys", "key = fir", "key = fir "))
                .contains("not found", "[redacted KEY]")
                .doesNotContain("line-of");
        assertThat(refusal("keys", "key = [redacted KEY]", "")).contains("holds a secret");
        assertThat(lines("keys", 2, 1).path("content").asText()).isEqualTo("[redacted KEY]\n");
        edit("keys", "key = ", "token = ");
        assertThat(file).hasContent("token = " + KEY + "\na\nb\nport = 2\n");
    }

    @Test
    void pagesOfLinesJoinUpToTheFile() throws IOException {
        String text = IntStream.rangeClosed(1, 30_000)
                .mapToObj(n -> "line " + n + "\n")
                .collect(Collectors.joining());
        Files.writeString(project.resolve("long"), text);
        StringBuilder joined = new StringBuilder();
        for (long line = 1; line > 0; ) {
            JsonNode page = rig.ok("read_file", "path", "long", "start_line", line, "max_bytes", 100_000);
            assertThat(page.path("content").asText())
                    .startsWith("line " + line + "\n")
                    .endsWith("\n");
            joined.append(page.path("content").asText());
            line = page.path("next_line").asLong();
        }
        assertThat(joined.toString()).isEqualTo(text);
        assertThat(rig.call("read_file", "path", "long", "max_lines", 2).text())
                .isEqualTo("line 1\nline 2\n[utf-8, lines 1 to 2; go on with start_line 3]");
        assertThat(rig.call("read_file", "path", "long", "start_line", 2, "max_bytes", 5)
                        .text())
                .contains("go on with offset_bytes 12");
        assertThat(rig.refused("read_file", "path", "long", "start_line", 30_001))
                .contains("has 30000 lines");
        assertThat(rig.refused("read_file", "path", "long", "start_line", 0)).contains("from 1");
        assertThat(rig.refused("read_file", "path", "long", "start_line", 2, "offset_bytes", 2))
                .contains("only one");
        assertThat(lines("/workspace", 1, 1).path("entries")).hasSize(1);
    }
}
