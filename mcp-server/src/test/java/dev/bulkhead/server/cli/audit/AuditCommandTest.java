package dev.bulkhead.server.cli.audit;

import static dev.bulkhead.server.cli.Commands.event;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.bulkhead.runtime.audit.AuditScope;
import dev.bulkhead.runtime.audit.EventType;
import dev.bulkhead.server.cli.Commands;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class AuditCommandTest {
    private static final AuditScope BOX = new AuditScope("acme", "u1", "box", "execute", "v1", "c1");

    @TempDir
    Path folder;

    private Commands commands;
    private Path file;

    @BeforeEach
    void writeLog() {
        commands = new Commands(folder.resolve("state"));
        file = commands.state().resolve("audit/0000000000000001.jsonl");
        commands.record(
                event(EventType.CALL_START, BOX, "kind", "bash", "code_sha256", "ab".repeat(32), "code_bytes", 1536),
                event(EventType.NET_LOOKUP, BOX, "name", "a.test", "allowed", false, "rule", "no rule"),
                event(
                        EventType.FILE,
                        BOX,
                        "action",
                        "read",
                        "path",
                        "/m/\"\n\033[2J\u009b\u202e é {to} $1",
                        "allowed",
                        true),
                event(
                        EventType.CALL_START,
                        AuditScope.of("other", "u1").inSandbox("box").withTool("read_file")),
                event(EventType.CALL_END, BOX, "outcome", "ok", "exit_code", 0, "timed_out", false, "millis", 1200));
    }

    @Test
    void showTellsOneSandboxsStoryAndKeepsGuestTextHarmless() {
        assertThat(commands.out("audit", "show", "--tenant", "acme", "--sandbox", "box")
                        .replaceAll("(?m)^[-0-9]{10}|[0-9:.]{12}", "T")
                        .replaceAll(" +", " "))
                .isEqualTo("""
                        T UTC, tenant acme, user u1, sandbox box
                         T c1 execute call began: bash code_sha256=abababababab code_bytes=1.5KiB
                         T c1 execute DENIED lookup of a.test rule="no rule"
                         T c1 execute read "/m/\\"\\n\\u001b[2J\\u009b\\u202e é {to} $1"
                         T c1 execute call ended: ok, exit code 0, after 1s200ms
                        """);
    }

    @Test
    void showFiltersAndPrintsStoredLines() throws IOException {
        List<String> stored = Files.readAllLines(file);
        assertThat(commands.out("audit", "show", "--json").lines()).isEqualTo(stored);
        assertThat(commands.out("audit", "show", "--json", "--denied", "--since", "1h")
                        .lines())
                .containsExactly(stored.get(1));
        assertThat(commands.out("audit", "show", "--json", "--type", "call,file", "--last", "2")
                        .lines())
                .isEqualTo(stored.subList(3, 5));
        assertThat(commands.run("audit", "show", "--until", "2020-01-01T09:30+02:00")
                        .err())
                .contains("No record matches");
    }

    @Test
    void mistakesAreNamed() {
        assertThat(commands.refused("audit", "show", "--type", "nett")).contains("no type 'nett'", "net.connect");
        assertThat(commands.refused("audit", "show", "--since", "2026-13")).contains("is not a time");
        assertThat(commands.refused("audit", "show", "--since", "1h", "--until", "2h"))
                .contains("must be before");
        assertThat(commands.refused("audit", "export", "--format", "csv")).contains("ocsf or otlp");
        assertThat(commands.refused("audit", "verify", "--checkpoint", file.toString()))
                .contains("is not a checkpoint");
        Commands elsewhere = new Commands(folder.resolve("typo"));
        for (String command : List.of("show", "verify", "checkpoint", "export")) {
            assertThat(elsewhere.refused("audit", command)).contains("There is no audit log");
        }
        assertThat(elsewhere.state()).doesNotExist();
    }

    @Test
    void verifyFailsAndSaysWhereOnceTheLogIsEditedOrCut() throws IOException {
        Path checkpoint = Files.writeString(folder.resolve("checkpoint"), commands.out("audit", "checkpoint"));
        JsonNode verdict = commands.json("audit", "verify", "--checkpoint", checkpoint.toString());
        assertThat(verdict.path("signed_through").asInt()).isEqualTo(7);
        assertThat(Files.readString(checkpoint))
                .contains(verdict.path("public_key").asText());
        List<String> stored = Files.readAllLines(file);

        Files.writeString(file, Files.readString(file).replace("a.test", "b.test"));
        assertThat(commands.refused("audit", "verify"))
                .contains("NOT intact", "01.jsonl, line 2: record 2 was changed");
        assertThat(commands.refused("audit", "verify", "--json")).contains("\"kind\" : \"edited\"");

        Files.write(file, stored.subList(0, 3));
        Files.delete(file.resolveSibling("last-checkpoint"));
        assertThat(commands.out("audit", "verify")).contains("Without --checkpoint");
        assertThat(commands.refused("audit", "verify", "--checkpoint", checkpoint.toString()))
                .contains("was cut off");
    }

    @Test
    void anOcsfExportRepeatsItselfOnlyWithoutACursor() {
        assertThat(commands.out("audit", "export", "--cursor", "siem")).hasLineCount(6);
        assertThat(commands.out("audit", "export", "--cursor", "siem")).isEmpty();
        assertThat(commands.out("audit", "export", "--tenant", "other")).hasLineCount(1);
        assertThat(commands.out("audit", "export", "--cursor", "siem", "--from-start"))
                .hasLineCount(6);
    }

    @Test
    void pruneLeavesTheFileThatIsBeingWritten() throws IOException {
        assertThat(commands.json("audit", "prune", "--older-than", "0s")
                        .path("removed_files")
                        .asInt(-1))
                .isZero();
        assertThat(file).exists();
    }
}
