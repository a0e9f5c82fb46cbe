package dev.bulkhead.server.http;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.bulkhead.server.support.AuditLines;
import dev.bulkhead.server.support.Http;
import dev.bulkhead.server.support.Rig;
import dev.bulkhead.server.support.ServerProcess;
import dev.bulkhead.server.support.SharedRig;
import dev.bulkhead.server.support.Transcript;
import dev.bulkhead.server.support.Transport;
import dev.bulkhead.server.support.Web;
import dev.bulkhead.server.support.Wire;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.Socket;
import java.net.http.HttpClient;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** {@code /v1/files}, resources, and the commands with {@code --url}. */
class FileRoutesIT extends SharedRig {
    private static final String SECRET = "s3cret-value-0123456789";

    private Path project;
    private Path reviewed;

    @Override
    protected void configure() throws IOException {
        project = Files.createDirectory(rig.home.resolve("project"));
        reviewed = Files.createDirectory(rig.home.resolve("reviewed"));
        Files.writeString(project.resolve(".env"), "hidden");
        Files.writeString(rig.home.resolve("single"), "the old content");
        rig.env("MY_TOKEN", SECRET).policy("""
                secrets: {TOKEN: {from-env: MY_TOKEN, hosts: [api.test]}}
                tenants: {asking: {policy: asking.yaml}}
                defaults:
                  mounts:
                    - {host: project, at: /src, access: rw, hide: [.env]}
                    - {host: project, at: /ro}
                    - {host: single, at: /single, access: rw}
                    - {host: reviewed, at: /app, access: review}
                """);
        Files.writeString(
                rig.home.resolve("asking.yaml"), "tools: {read_file: {approve: true}, write_file: {enabled: false}}");
    }

    @Override
    protected Transport transport() {
        return Transport.HTTP;
    }

    private String url(String sandboxAndPath) {
        return rig.server().url().resolve("/v1/files/") + sandboxAndPath;
    }

    private HttpResponse<String> send(String method, String path, String body, String... headers) throws Exception {
        String[] all = Stream.concat(
                        Stream.of("Authorization", "Bearer " + rig.server().token()), Stream.of(headers))
                .toArray(String[]::new);
        return Http.send(method, url("default" + path), body, all);
    }

    private static String brief(HttpResponse<String> response) {
        return response.statusCode() + " " + response.body();
    }

    @Test
    void aFileGoesInAndComesOutWholeOrInRangesAndIsNeverAPage() throws Exception {
        String path = "/workspace/new%20folder/%C3%A4+%22%0D%0A%2541.html";
        assertThat(send("PUT", path, "<b>0123456789").statusCode()).isEqualTo(200);
        assertThat(rig.ok("read_file", "path", "new folder/ä+\"\r\n%41.html")
                        .path("content")
                        .asText())
                .isEqualTo("<b>0123456789");

        HttpResponse<String> whole = send("GET", path, "");
        assertThat(brief(whole)).isEqualTo("200 <b>0123456789");
        assertThat(whole.headers().map())
                .containsEntry("content-type", List.of("application/octet-stream"))
                .containsEntry(
                        "content-disposition",
                        List.of("attachment; filename=\"_+____41.html\"; filename*=UTF-8''%C3%A4%2B%22__%2541.html"));
        String tag = whole.headers().firstValue("ETag").orElseThrow();
        assertThat(brief(send("GET", path, "", "Range", "bytes=3-5", "If-Range", tag)))
                .isEqualTo("206 012");
        assertThat(brief(send("GET", path, "", "Range", "bytes=-2"))).isEqualTo("206 89");
        assertThat(send("GET", path, "", "Range", "bytes=11-99").headers().allValues("Content-Range"))
                .containsExactly("bytes 11-12/13");
        assertThat(send("GET", path, "", "Range", "bytes=13-").statusCode()).isEqualTo(416);
        assertThat(send("HEAD", path, "").headers().allValues("Content-Length")).containsExactly("13");
        send("PUT", path, "");
        assertThat(brief(send("GET", path, "", "Range", "bytes=3-5", "If-Range", tag)))
                .isEqualTo("200 ");

        AuditLines log = AuditLines.in(rig.state);
        assertThat(log.with("via", "files").show("tool")).contains("read_file", "write_file");
        assertThat(log.with("type", "call.end").with("received_bytes", 13).show("tool"))
                .contains("write_file");
    }

    @Test
    void aLargeFileStreamsBothWays() throws Exception {
        Path source = rig.home.resolve("large");
        Random random = new Random(1);
        byte[] block = new byte[1 << 20];
        try (OutputStream out = Files.newOutputStream(source)) {
            for (int i = 0; i < 12; i++) {
                random.nextBytes(block);
                out.write(block);
            }
        }
        assertThat(remote("sandbox", "cp", source.toString(), "default:/workspace")
                        .exitCode())
                .isZero();
        assertThat(remote(
                                "sandbox",
                                "cp",
                                "default:large",
                                rig.home.resolve("back").toString())
                        .exitCode())
                .isZero();
        assertThat(Files.mismatch(source, rig.home.resolve("back"))).isEqualTo(-1);
    }

    @Test
    void aBrokenUploadLeavesTheOldFileAndNoDraftAndBlocksNoOtherWrite() throws Exception {
        Files.writeString(project.resolve("kept"), "old");
        Files.createLink(project.resolve("other-name"), Files.writeString(project.resolve("linked"), "old"));
        for (String path : List.of("/src/kept", "/src/linked", "/single")) {
            long ends =
                    AuditLines.in(rig.state).with("error", "stopped").records().size();
            String before = send("GET", path, "").body();
            try (Socket socket = new Socket(
                    InetAddress.getLoopbackAddress(), rig.server().url().getPort())) {
                socket.getOutputStream()
                        .write(("PUT /v1/files/default" + path
                                        + " HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer "
                                        + rig.server().token() + "\r\nContent-Length: 900000\r\n\r\n"
                                        + "x".repeat(400_000))
                                .getBytes(UTF_8));
                rig.ok("write_file", "path", "meanwhile", "content", "x");
            }
            Rig.eventually(
                    "the upload has failed",
                    () -> AuditLines.in(rig.state)
                                    .with("error", "stopped")
                                    .records()
                                    .size()
                            > ends);
            if (!path.equals("/src/kept")) {
                assertThat(send("GET", path, "").body()).isEqualTo(before);
            }
        }
        assertThat(project.resolve("kept")).hasContent("old");
        assertThat(Rig.files(project, 1)).noneMatch(path -> path.toString().contains("draft"));

        send("PUT", "/src/linked", "longer");
        send("PUT", "/single", "new");
        assertThat(project.resolve("other-name")).hasContent("longer");
        assertThat(rig.home.resolve("single")).hasContent("new");
    }

    @Test
    void theRouteHasTheFileToolsGrantsAndNoMore() throws Exception {
        assertThat(brief(send("GET", "/workspace/x", ""))).startsWith("404").contains("no sandbox");
        assertThat(brief(send("PUT", "/ro/x", "x"))).startsWith("403").contains("cannot be written");
        assertThat(send("PUT", "/etc/x", "x").statusCode()).isEqualTo(403);
        assertThat(send("PUT", "/src/.mcp.json", "x").statusCode()).isEqualTo(403);
        assertThat(send("GET", "/src/.env", "").statusCode()).isEqualTo(404);
        assertThat(send("GET", "/src", "").body()).doesNotContain(".env");
        assertThat(brief(send("GET", "/usr", ""))).startsWith("403").contains("VM's own");
        assertThat(send("GET", "/src/%FF", "").statusCode()).isEqualTo(400);
        assertThat(send("PUT", "/src/x", "x", "Content-Range", "bytes 1-1/2").statusCode())
                .isEqualTo(400);
        assertThat(send("DELETE", "/src/x", "").statusCode()).isEqualTo(405);
        assertThat(Http.send("GET", url("default/src"), "").statusCode()).isEqualTo(401);

        assertThat(as("GET", "--role", "operator")).startsWith("404");
        assertThat(as("GET", "--role", "auditor")).startsWith("403");
        assertThat(as("GET", "--tenant", "asking")).startsWith("403").contains("approval");
        assertThat(as("PUT", "--tenant", "asking")).startsWith("403").contains("does not offer");
    }

    private String as(String method, String... tokenFlags) throws Exception {
        Rig.Ran made = rig.command(Stream.concat(Stream.of("token", "create", "--user", "other"), Stream.of(tokenFlags))
                .toArray(String[]::new));
        return brief(Http.send(
                method,
                url("default/workspace/x"),
                "",
                "Authorization",
                "Bearer " + made.out().strip()));
    }

    @Test
    void noRangeOrArchiveShowsAPartOfASecret() throws Exception {
        send("PUT", "/workspace/d/key", "key=" + SECRET + ";");
        assertThat(send("GET", "/workspace/d/key", "").body()).isEqualTo("key=" + "*".repeat(SECRET.length()) + ";");
        assertThat(send("GET", "/workspace/d/key", "", "Range", "bytes=2-6").body())
                .isEqualTo("y=***");
        assertThat(send("GET", "/workspace/d", "").body())
                .contains("d/key", "key=***")
                .doesNotContain("s3cret");
    }

    @Test
    void filesAreResourcesAndResultsLinkToThem() throws Exception {
        JsonNode link = rig.call("write_file", "path", "a b.txt", "content", "héllo")
                .json()
                .at("/content/1");
        assertThat(link.path("type").asText() + " " + link.path("uri").asText())
                .isEqualTo("resource_link bulkhead://default/workspace/a%20b.txt");
        rig.ok("write_file", "path", "bytes", "content", "AP8=", "encoding", "base64");

        assertThat(ask("2025-11-25", "resources/list", "").findValuesAsText("uri"))
                .contains("bulkhead://default/workspace", link.path("uri").asText());
        assertThat(ask("2025-11-25", "resources/templates/list", "").toString())
                .contains("bulkhead://{sandbox}/{+path}");
        assertThat(read(link.path("uri").asText()).at("/result/contents/0/text").asText())
                .isEqualTo("héllo");
        assertThat(read("bulkhead://default/workspace/bytes")
                        .at("/result/contents/0/blob")
                        .asText())
                .isEqualTo("AP8=");
        assertThat(read("bulkhead://default/workspace")
                        .at("/result/contents/0/text")
                        .asText())
                .contains("/bytes\r\n");
        assertThat(read("bulkhead://default/src/.env").at("/error/code").asInt())
                .isEqualTo(-32002);
        assertThat(ask(
                                "2025-03-26",
                                "tools/call",
                                "\"name\":\"write_file\",\"arguments\":{\"path\":\"x\",\"content\":\"\"}")
                        .at("/result/content"))
                .hasSize(1);
    }

    private JsonNode read(String uri) {
        return ask("2025-11-25", "resources/read", "\"uri\":\"" + uri + "\"");
    }

    private JsonNode ask(String revision, String method, String params) {
        Web web = new Web(
                HttpClient.newHttpClient(), rig.server().url(), rig.server().token());
        String session = web.send("POST", "/mcp", Wire.initialize(revision)).header(Web.SESSION);
        return Web.parse(web.send("POST", "/mcp", Wire.request(1, method, params), Web.SESSION, session));
    }

    private ServerProcess start(String token, String... words) throws IOException {
        return ServerProcess.builder(rig.home.resolve("elsewhere"))
                .env("BULKHEAD_TOKEN", token)
                .flags("--url", rig.server().url().toString())
                .command(words);
    }

    private Rig.Ran remote(String... words) throws Exception {
        ServerProcess process = start(rig.server().token(), words);
        Transcript out = process.stdout();
        return new Rig.Ran(
                process.process().waitFor(), out.awaitEnd(), process.stderr().awaitEnd());
    }

    @Test
    void theCommandsWorkOnARemoteServer() throws Exception {
        Path tree = Files.createDirectories(rig.home.resolve("tree/empty")).getParent();
        Files.setPosixFilePermissions(
                Files.writeString(tree.resolve("run"), "ln -s run tree/link; echo new >/app/f; echo ran; exit 3"),
                PosixFilePermissions.fromString("rwxr-xr-x"));
        assertThat(remote("sandbox", "cp", tree.toString(), "cli:/workspace/tree")
                        .out())
                .isEqualTo("Copied to /workspace/tree\n");
        assertThat(remote("exec", "tree/run"))
                .extracting(Rig.Ran::exitCode, Rig.Ran::out)
                .containsExactly(3, "ran\n");
        assertThat(remote("call", "read_file", "path=/app/f").out()).isEqualTo("new\n");

        Path back = rig.home.resolve("copied");
        assertThat(remote("sandbox", "cp", "cli:tree", back.toString()).exitCode())
                .isZero();
        assertThat(back.resolve("run")).isExecutable();
        assertThat(back.resolve("link")).isSymbolicLink();
        assertThat(back.resolve("empty")).isEmptyDirectory();

        Rig.Ran diff = remote("sandbox", "diff", "cli");
        assertThat(diff.out()).startsWith("diff --git").contains("+new");
        assertThat(remote("sandbox", "apply", "cli", "--id", "0".repeat(32)).exitCode())
                .isOne();
        assertThat(reviewed.resolve("f")).doesNotExist();
        assertThat(remote("sandbox", "apply", "cli", "--id", diff.err().replaceAll("(?s).*id (\\w+)\n", "$1"))
                        .exitCode())
                .isZero();
        assertThat(reviewed.resolve("f")).hasContent("new");

        try (ServerProcess shell = start(rig.server().token(), "sandbox", "shell", "cli")) {
            shell.process().getOutputStream().write("echo $((6 * 7)); exit 5\n".getBytes(UTF_8));
            shell.process().getOutputStream().flush();
            assertThat(shell.stdout().awaitEnd()).contains("42");
            assertThat(shell.awaitExit()).isEqualTo(5);
        }
        assertThat(remote("sandbox", "pause", "cli").out()).contains("paused");
        assertThat(start("wrong", "exec", "true").stderr().awaitEnd()).contains("token is wrong");
        assertThat(rig.home.resolve("elsewhere")).doesNotExist();
    }
}
