package dev.bulkhead.server.http;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.bulkhead.server.support.AuditLines;
import dev.bulkhead.server.support.Http;
import dev.bulkhead.server.support.SharedRig;
import java.io.IOException;
import java.net.URI;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Links and previews, over stdio. The browser's side is in console-doors.test.js. */
class LinksIT extends SharedRig {
    private static final String SECRET = "s3cret-value-0123456789";
    private static final String ECHO_SERVER = """
            import http.server, os, threading
            class Echo(http.server.BaseHTTPRequestHandler):
                def do_GET(self):
                    body = f"{self.requestline}\\n{self.headers}{key}\\n".encode() + self.rfile.read(int(self.headers["Content-Length"] or 0))
                    self.send_response(200)
                    self.send_header("Set-Cookie", "own=1; Domain=localhost")
                    self.send_header("Location", "http://localhost:8000/next")
                    self.send_header("Content-Length", len(body))
                    self.end_headers()
                    self.wfile.write(body)
                do_POST = do_GET
            key = os.environ["TOKEN"]
            threading.Thread(target=http.server.HTTPServer(("127.0.0.1", 8000), Echo).serve_forever, daemon=True).start()
            """;

    private final List<String> questions = new CopyOnWriteArrayList<>();
    private volatile boolean agrees = true;

    @Override
    protected void configure() throws IOException {
        rig.person(question -> questions.add(question) && agrees)
                .env("MY_TOKEN", SECRET)
                .policy("""
                secrets: {TOKEN: {from-env: MY_TOKEN, inject: env}}
                tools:
                  execute: {ports: [8000, 8001], secrets: [TOKEN]}
                  write_file: {approve: true}
                """);
    }

    private String link(String action, Object... more) {
        JsonNode result = rig.ok(
                "sandbox",
                Stream.concat(Stream.of("action", action), Stream.of(more)).toArray());
        assertThat(Instant.parse(result.path("expires").asText()))
                .isBetween(Instant.now(), Instant.now().plusSeconds(3600));
        return result.path("url").asText();
    }

    @Test
    void aLinkMovesOneFileAndNeedsTheApprovalThatItsToolNeeds() throws Exception {
        agrees = false;
        assertThat(rig.refused("sandbox", "action", "upload_link", "path", "in/data.csv"))
                .contains("did not approve");
        agrees = true;
        String upload = link("upload_link", "path", "in/data.csv");
        assertThat(questions)
                .hasSize(2)
                .allMatch(question -> question.contains("write_file") && question.contains("in/data.csv"));
        assertThat(upload).startsWith("http://127.0.0.1:");
        assertThat(Http.send("GET", upload, "").body()).contains("Drop a file");
        assertThat(Http.send("PUT", upload, "a,b").statusCode()).isEqualTo(200);
        assertThat(Http.send("PUT", upload, "again").statusCode()).isEqualTo(404);

        String download = link("download_link", "path", "in/data.csv");
        assertThat(Http.send("PUT", download, "other").statusCode()).isEqualTo(405);
        assertThat(Http.send("GET", download + "0", "").statusCode()).isEqualTo(404);
        assertThat(Http.send("GET", download, "").body()).isEqualTo("a,b");
        assertThat(Http.send(
                                "GET",
                                URI.create(download)
                                        .resolve("/v1/files/default/workspace")
                                        .toString(),
                                "")
                        .statusCode())
                .isEqualTo(404);
        assertThat(AuditLines.in(rig.state).records().toString())
                .contains("download_link")
                .doesNotContain(download.substring(download.length() - 64));

        rig.ok("sandbox", "action", "delete");
        rig.ok("write_file", "path", "in/data.csv", "content", "another sandbox's");
        assertThat(Http.send("GET", download, "").statusCode()).isEqualTo(404);
    }

    @Test
    void aPreviewIsPrivateAndHasAnOriginOfItsOwn() throws Exception {
        rig.out(ECHO_SERVER, "language", "python");
        assertThat(rig.refused("sandbox", "action", "preview", "port", 22)).contains("tools.execute.ports");
        URI url = URI.create(link("preview", "port", 8000));
        URI idle = URI.create(link("preview", "port", 8001));
        assertThat(link("preview", "port", 8000)).isEqualTo(url.toString());
        assertThat(url.getHost()).endsWith(".localhost").isNotEqualTo(idle.getHost());
        String origin = "http://" + url.getAuthority();
        String cookie = "Cookie: own=1; " + url.getQuery();
        URI page = url.resolve("/a?b=c");

        assertThat(Http.onLoopback(page, "GET", "")).startsWith("HTTP/1.1 403");
        assertThat(Http.onLoopback(page, "GET", "", "Cookie: " + idle.getQuery()))
                .startsWith("HTTP/1.1 403");
        assertThat(Http.onLoopback(page, "POST", "", cookie, "Origin: http://" + idle.getAuthority()))
                .startsWith("HTTP/1.1 403");
        assertThat(Http.onLoopback(page, "GET", "", cookie, "Sec-Fetch-Site: same-site"))
                .startsWith("HTTP/1.1 403");
        assertThat(Http.onLoopback(url, "GET", "", "Accept: text/html"))
                .startsWith("HTTP/1.1 302")
                .contains(origin + "/\r\n", url.getQuery() + "; Path=/; HttpOnly");
        assertThat(Http.onLoopback(idle, "GET", "")).startsWith("HTTP/1.1 502").contains("Nothing listens");

        assertThat(Http.onLoopback(page, "POST", "the body", cookie, "Origin: " + origin))
                .startsWith("HTTP/1.1 200")
                .contains(
                        "POST /a?b=c",
                        "Host: localhost:8000",
                        "Origin: http://localhost:8000",
                        "Cookie: own=1\n",
                        "Location: " + origin + "/next",
                        "Set-Cookie: own=1\r\n")
                .endsWith("*".repeat(SECRET.length()) + "\nthe body")
                .doesNotContain("bulkhead_preview");
        assertThat(AuditLines.in(rig.state).with("via", "preview").show("tool", "method", "port", "path"))
                .contains("execute POST 8000 /a");
    }

    @Test
    void eachCallsWritesAreSummedUpAndAJobsDenialIsItsOwn() throws Exception {
        String job = "until [ -e go ]; do sleep 0.2; done; curl -s http://job.test; touch went";
        String other = "touch go; until [ -e went ]; do sleep 0.2; done; curl -s http://other.test; true";
        String started =
                rig.execute(job, "background", true).structured().path("job").asText();
        rig.out(other);
        rig.finish(rig.call("job", "id", started));
        String writes = "mkdir d; touch d/{1..150}; mv d/1 first; rm d/2; cat d/3";
        rig.out(writes);
        rig.ok("sandbox", "action", "pause");

        AuditLines log = AuditLines.in(rig.state);
        assertThat(log.ofCode(job).with("allowed", false).show("name", "host")).containsOnly("job.test");
        assertThat(log.ofCode(other).with("allowed", false).show("name")).containsOnly("other.test");
        List<JsonNode> changes = log.ofCode(writes).with("type", "file.changes").records();
        assertThat(changes.stream()
                        .mapToInt(record -> record.at("/data/writes").asInt())
                        .sum())
                .isEqualTo(152);
        assertThat(changes).allMatch(record -> record.at("/data/written").size() <= 100);
        assertThat(changes.toString())
                .contains("\"/workspace/d\"", "\"deleted\":[\"/workspace/d/1\",\"/workspace/d/2\"]");
    }
}
