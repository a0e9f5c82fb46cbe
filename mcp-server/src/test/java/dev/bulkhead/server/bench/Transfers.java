package dev.bulkhead.server.bench;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.bulkhead.policy.loader.PolicyLoader;
import dev.bulkhead.runtime.audit.AuditEvent;
import dev.bulkhead.runtime.audit.AuditLog;
import dev.bulkhead.runtime.audit.AuditScope;
import dev.bulkhead.runtime.audit.EventType;
import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.server.support.Rig;
import dev.bulkhead.server.support.Transport;
import dev.bulkhead.server.support.Web;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.RandomAccessFile;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.util.List;

/** The file route at 2 GiB, and the console's search of a million events. */
final class Transfers {
    private static final int EVENTS = 1_000_000;

    private Transfers() {}

    static void measure(Figures figures) throws Exception {
        try (Rig rig = new Rig().start(Transport.HTTP)) {
            roundTrip(rig, 1);
            double smallTime = Samples.millis(() -> roundTrip(rig, 205));
            double smallPeak = BenchHost.peakMebibytes(rig.server().pid());
            figures.add(
                    "2 GiB up and down by /v1/files",
                    "ms",
                    Samples.of(Samples.millis(() -> roundTrip(rig, 2048))),
                    "a tenth of that",
                    Samples.of(smallTime),
                    Figures.NO_TARGET);
            figures.add(
                    "the same: peak memory",
                    "MiB",
                    Samples.of(BenchHost.peakMebibytes(rig.server().pid())),
                    "a tenth of that",
                    Samples.of(smallPeak),
                    1.2);
        }
        List<Samples> small = search(EVENTS / 1000);
        List<Samples> large = search(EVENTS);
        figures.add("one denial among a million events", "ms", large.get(1), "among a thousand", small.get(1), 2);
        figures.add(
                "the same, first after a start",
                "ms",
                large.get(0),
                "among a thousand",
                small.get(0),
                Figures.NO_TARGET);
    }

    private static void roundTrip(Rig rig, long mebibytes) throws Exception {
        Path file = rig.home.resolve("sent");
        try (RandomAccessFile sparse = new RandomAccessFile(file.toFile(), "rw")) {
            sparse.setLength(mebibytes << 20);
        }
        URI url = rig.server().url().resolve("/v1/files/default/workspace/large");
        HttpRequest.Builder request = HttpRequest.newBuilder(url)
                .header("Authorization", "Bearer " + rig.server().token());
        HttpClient client =
                HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
        HttpResponse<String> stored = client.send(
                request.copy().PUT(HttpRequest.BodyPublishers.ofFile(file)).build(),
                HttpResponse.BodyHandlers.ofString());
        assertThat(stored.statusCode()).as(stored.body()).isEqualTo(200);
        try (InputStream back = client.send(request.build(), HttpResponse.BodyHandlers.ofInputStream())
                .body()) {
            assertThat(back.transferTo(OutputStream.nullOutputStream())).isEqualTo(mebibytes << 20);
        }
    }

    /** The first search of a new server, which makes the index, and the later ones. The denial is the oldest event. */
    private static List<Samples> search(int events) throws Exception {
        try (Rig rig = new Rig()) {
            try (AuditLog log = new AuditLog(
                    Folders.createPrivate(rig.state), PolicyLoader.builtIn().operations()::audit)) {
                for (int i = 0; i < events; i++) {
                    AuditScope scope = AuditScope.of("default", "user" + i % 7)
                            .inSandbox("box" + i % 11)
                            .withTool("execute")
                            .inCall("call-" + i / 4);
                    log.record(new AuditEvent(EventType.FILE, scope)
                            .with("action", "read")
                            .with("path", "/src/some/folder/file" + i)
                            .with("allowed", i > 0));
                }
            }
            Web web = new Web(
                    HttpClient.newHttpClient(),
                    rig.start(Transport.HTTP).server().url(),
                    rig.server().token());
            web.json("/api/me");
            Samples.Action find = () -> {
                JsonNode page = web.json("/api/timeline?denied=1");
                while (page.path("events").isEmpty()) {
                    page = web.json("/api/timeline?denied=1&before="
                            + page.required("before").asText());
                }
            };
            return List.of(Samples.of(Samples.millis(find)), Samples.warm(20, find));
        }
    }
}
