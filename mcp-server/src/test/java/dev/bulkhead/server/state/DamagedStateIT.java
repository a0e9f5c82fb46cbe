package dev.bulkhead.server.state;

import static java.nio.file.StandardCopyOption.REPLACE_EXISTING;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.runtime.host.SparseFiles;
import dev.bulkhead.server.support.Rig;
import dev.bulkhead.server.support.TestClient.Answer;
import dev.bulkhead.server.support.Transport;
import dev.bulkhead.server.support.Web;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.net.http.HttpClient;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Stops the server, damages one stored file, starts it, and checks that nothing is lost but what that file held. With
 * {@code bulkhead.thorough=true} that is each file of the state folder in each way. Otherwise it is a sample.
 */
class DamagedStateIT {
    private enum Damage {
        EMPTIED,
        HALVED,
        REMOVED,
        WITHOUT_LAST_USED;

        /** By a new file, since the old one may be a hard link to the cache's. */
        void applyTo(Path file) throws IOException {
            if (this == REMOVED) {
                Folders.delete(file);
                return;
            }
            Path damaged = file.resolveSibling("damaged");
            if (this == WITHOUT_LAST_USED) {
                Files.writeString(damaged, Files.readString(file).replaceFirst("\"lastUsed\".*", ""));
            } else {
                SparseFiles.copy(file, damaged);
                try (RandomAccessFile cut = new RandomAccessFile(damaged.toFile(), "rw")) {
                    cut.setLength(this == HALVED ? cut.length() / 2 : 0);
                }
            }
            Files.setPosixFilePermissions(damaged, Files.getPosixFilePermissions(file));
            Files.move(damaged, file, REPLACE_EXISTING);
        }
    }

    /** The files of one case of the sample do not depend on each other. */
    private static final List<Map<String, Damage>> SAMPLE = List.of(
            Map.of(
                    "work/sandbox.json",
                    Damage.WITHOUT_LAST_USED,
                    "saved/paused/files.json",
                    Damage.EMPTIED,
                    "templates/.*/root.erofs",
                    Damage.HALVED),
            Map.of(
                    "work/sandbox.json",
                    Damage.EMPTIED,
                    "saved/layers/.*",
                    Damage.REMOVED,
                    "audit/key.pem",
                    Damage.HALVED),
            Map.of(
                    "work/paused/session.json",
                    Damage.HALVED,
                    "saved/tmp",
                    Damage.REMOVED,
                    "default-token.json",
                    Damage.EMPTIED));

    private static Rig rig;
    private static StoredWork work;
    private static Path original;

    @BeforeAll
    static void store() throws Exception {
        rig = new Rig();
        work = StoredWork.make(rig);
        original = Files.move(rig.state, rig.home.resolve("original"));
    }

    @AfterAll
    static void remove() throws Exception {
        rig.close();
    }

    static Stream<Map<String, Damage>> cases() {
        if (!Boolean.getBoolean("bulkhead.thorough")) {
            return SAMPLE.stream();
        }
        return Rig.files(original, 6).stream()
                .filter(path ->
                        Files.isRegularFile(path) || path.toString().matches(".*/(workspace|tmp|output|layers)"))
                .map(path -> original.relativize(path))
                .filter(path -> !path.toString().matches(".*/(workspace|tmp)/.*"))
                .flatMap(path -> Stream.of(Damage.values())
                        .filter(damage -> Files.isDirectory(original.resolve(path))
                                ? damage == Damage.REMOVED
                                : damage != Damage.WITHOUT_LAST_USED || path.endsWith("sandbox.json"))
                        .map(damage -> Map.of(path.toString(), damage)));
    }

    @ParameterizedTest
    @MethodSource("cases")
    void damageCostsOnlyWhatTheFileHeld(Map<String, Damage> damages) throws Exception {
        Folders.delete(rig.state);
        ReleasedStateIT.run("cp", "-a", "--sparse=always", original.toString(), rig.state.toString());
        Map<String, Damage> done = new HashMap<>();
        for (Map.Entry<String, Damage> damage : damages.entrySet()) {
            Path file = Rig.files(rig.state, 6).stream()
                    .filter(path -> path.toString().matches(".*/" + damage.getKey()))
                    .findFirst()
                    .orElseThrow();
            damage.getValue().applyTo(file);
            done.put(file.toString(), damage.getValue());
        }
        try {
            rig.start(Transport.HTTP);
            assertThat(new Web(
                                    HttpClient.newHttpClient(),
                                    rig.server().url(),
                                    rig.server().token())
                            .get("/metrics")
                            .statusCode())
                    .isEqualTo(200);
            assertThat(new Web(HttpClient.newHttpClient(), rig.server().url(), work.revokedToken())
                            .get("/sse")
                            .statusCode())
                    .isIn(401, 503);
            rig.useToken(hit(done, "tokens/.*") ? newToken() : work.token());

            JsonNode listed = rig.ok("sandbox", "action", "list");
            assertThat(listed.at("/sandboxes/0/state").asText().equals("damaged"))
                    .isEqualTo(hit(done, "work/sandbox.json"));
            assertThat(listed.at("/snapshots/0/snapshot").asText()).isEqualTo("saved");
            if (hit(done, "work/sandbox.json")) {
                Path copy = rig.home.resolve("copy-" + System.nanoTime());
                rig.command("sandbox", "cp", "work:d/file", copy.toString());
                assertThat(copy).hasContent("text");
            }
            rig.ok("sandbox", "action", "fork", "snapshot", "saved", "to", "forked");
            assertLeft("work", "work", done);
            assertLeft("forked", "saved", done);
        } finally {
            rig.stop();
        }
    }

    private static String newToken() throws Exception {
        return rig.command("token", "create", "--tenant", "red", "--user", "one")
                .out()
                .strip();
    }

    private static boolean hit(Map<String, Damage> done, String pattern) {
        return done.keySet().stream().anyMatch(file -> file.matches(".*/" + pattern));
    }

    private static void assertLeft(String sandbox, String folder, Map<String, Damage> done) {
        boolean record = done.entrySet().stream()
                .anyMatch(entry -> entry.getKey().endsWith(folder + "/sandbox.json")
                        && entry.getValue() != Damage.WITHOUT_LAST_USED);
        boolean layer = hit(done, folder + "/layers(/.*)?");
        boolean memory = record || layer || hit(done, folder + "/paused/.*");
        boolean workspace = hit(done, folder + "/workspace");
        boolean tmp = hit(done, folder + "/tmp");

        Answer answer = rig.execute(
                "{ echo \"[$X]\"; cat /workspace/link /tmp/file; kept-tool; } 2>/dev/null", "sandbox", sandbox);

        assertThat(answer.structured().path("stdout").asText())
                .as(answer.text())
                .isEqualTo((memory ? "[]\n" : "[41]\n")
                        + (workspace ? "" : "text\n")
                        + (tmp ? "" : "temporary\n")
                        + (record || layer ? "" : "kept 1.0\n"));
        assertThat(answer.text().contains("variables and own disk were lost"))
                .as(answer.text())
                .isEqualTo(memory);
        assertThat(answer.text().contains("the install of kept"))
                .as(answer.text())
                .isEqualTo(layer);
        assertThat(answer.text().contains("/tmp was missing")).as(answer.text()).isEqualTo(tmp);
        assertThat(answer.text().contains("/workspace was missing"))
                .as(answer.text())
                .isEqualTo(workspace);
        assertThat(answer.text()).doesNotContainIgnoringCase("remove").doesNotContain("free space");
    }
}
