package dev.bulkhead.server.state;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.server.support.Rig;
import dev.bulkhead.server.support.ServerProcess;
import dev.bulkhead.server.support.Transport;
import dev.bulkhead.server.support.Web;
import java.io.IOException;
import java.net.http.HttpClient;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;

/**
 * Opens a state folder that the first release wrote. The stored copy lacks what is too large to keep, which is the
 * template and the VMs' memory and disks. {@link UpgradeFromRelease} tests those, and makes the copy.
 */
class ReleasedStateIT {
    static final Path ARCHIVE = ServerProcess.checkout().resolve("mcp-server/src/test/released/format-1.tar.gz");
    /** In the archive, beside the state folder: the two tokens and the job's id, each on a line. */
    static final String SECRETS = "work.txt";

    @Test
    void allThatItStoredOpensAndTheLossOfMemoryIsTold() throws Exception {
        try (Rig rig = new Rig().policy(StoredWork.POLICY)) {
            run("tar", "--no-same-owner", "-xpzf", ARCHIVE.toString(), "-C", rig.home.toString());
            List<String> lines = Files.readAllLines(rig.home.resolve(SECRETS));
            StoredWork work = new StoredWork(lines.get(0), lines.get(1), lines.get(2));
            assertAuditLogVerifies(rig);
            rig.start(Transport.HTTP);
            useTodaysTemplate(rig);
            rig.useToken(work.token());

            assertThat(rig.ok("sandbox", "action", "status", "sandbox", "work")
                            .path("jobs")
                            .toString())
                    .contains(work.job());
            assertThat(rig.execute("true", "sandbox", "work").text())
                    .contains("could not be resumed", "files and packages are intact");
            assertOpens(rig, work);
        }
    }

    private static void useTodaysTemplate(Rig rig) throws IOException {
        rig.out("true");
        String id = rig.ok("sandbox", "action", "status").at("/templates/base").asText();
        for (Path file : Rig.files(rig.state, 4)) {
            if (file.endsWith("sandbox.json") && !file.getParent().endsWith("default")) {
                Files.writeString(file, Files.readString(file).replaceFirst("(\"base\" : \")\\w+", "$1" + id));
            }
        }
    }

    static void assertAuditLogVerifies(Rig rig) throws Exception {
        Rig.Ran verified = rig.command("audit", "verify");
        assertThat(verified.exitCode()).as(verified.out() + verified.err()).isZero();
    }

    /** All but memory. The rig's client has the work's token. */
    static void assertOpens(Rig rig, StoredWork work) throws Exception {
        rig.ok("sandbox", "action", "fork", "snapshot", "saved", "to", "forked");
        for (String sandbox : List.of("work", "forked")) {
            assertThat(rig.out("cat link /tmp/file; kept-tool", "sandbox", sandbox))
                    .isEqualTo("text\ntemporary\nkept 1.0");
        }
        assertThat(new Web(HttpClient.newHttpClient(), rig.server().url(), work.revokedToken())
                        .get("/sse")
                        .asString())
                .contains("revoked");
        assertThat(rig.command("usage", "--since", "2026-01-01").out()).contains("red");
        assertAuditLogVerifies(rig);
    }

    static void run(String... command) throws Exception {
        assertThat(new ProcessBuilder(command).inheritIO().start().waitFor()).isZero();
    }
}
