package dev.bulkhead.server.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.server.support.SharedRig;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;

/** One person's work over stdio, and what their own commands then show of it. */
class LocalUseIT extends SharedRig {
    @Test
    void commandsFindTheStdioServersSandboxByTheNameDefault() throws Exception {
        rig.ok("write_file", "path", "mine.txt", "content", "mine");
        rig.ok("write_file", "path", "other.txt", "content", "", "sandbox", "other");

        assertThat(rig.command("audit", "show", "--sandbox", "default").out())
                .contains("mine.txt")
                .doesNotContain("other.txt");
        Path copy = rig.home.resolve("copy.txt");
        rig.command("sandbox", "cp", "default:mine.txt", copy.toString());
        assertThat(copy).hasContent("mine");
        assertThat(rig.command("sandbox", "pause", "default").exitCode()).isZero();
        assertThat(rig.command("usage", "--sandbox", "default").out())
                .contains("stdio-")
                .doesNotContain("other");
    }

    @Test
    void aNameWithAnEscapeCodeIsSpelledOutOnATerminalAndExactInAPipe() throws Exception {
        rig.ok("write_file", "path", "a\033[2Jb", "content", "", "sandbox", "cli");
        rig.ok("sandbox", "action", "pause", "sandbox", "cli");

        assertThat(onATerminal("call", "read_file", "path=."))
                .contains("a\\u001b[2Jb")
                .doesNotContain("\033");
        assertThat(onATerminal("sandbox", "status", "a\033[2Jb"))
                .contains("a\\u001b[2Jb")
                .doesNotContain("\033");
        assertThat(rig.command("call", "read_file", "path=.").out()).contains("a\033[2Jb");
    }

    private String onATerminal(String... words) throws Exception {
        return rig.builder()
                .through(List.of("bash", "-c", "SHELL=/bin/bash exec script -qec \"${*@Q}\" /dev/null", "bash"))
                .command(words)
                .stdout()
                .awaitEnd();
    }

    @Test
    void aPathInAnotherUnicodeFormIsToldItsTwinWhicheverPartDiffers() {
        String composed = "caf\u00e9";
        String decomposed = "cafe\u0301";
        rig.ok("write_file", "path", decomposed + "/" + composed + ".txt", "content", "x");
        String real = "/workspace/" + decomposed + "/" + composed + ".txt";

        for (String asked :
                List.of(composed + "/" + composed, decomposed + "/" + decomposed, "CAF\u00c9/" + decomposed)) {
            assertThat(rig.refused("read_file", "path", asked + ".txt")).contains(real + " does (", "Unicode form");
        }
        assertThat(rig.refused("read_file", "path", composed + "/absent.txt")).doesNotContain("Unicode form");
        assertThat(rig.ok("read_file", "path", real).path("content").asText()).isEqualTo("x");
    }
}
