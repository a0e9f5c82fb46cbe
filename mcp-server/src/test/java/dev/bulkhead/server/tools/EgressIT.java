package dev.bulkhead.server.tools;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.runtime.fixtures.TcpFixture;
import dev.bulkhead.runtime.fixtures.TestCa;
import dev.bulkhead.runtime.fixtures.WebFixture;
import dev.bulkhead.server.support.Rig;
import dev.bulkhead.server.support.SharedRig;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;

/** Code runs as root here. Every host is a fixture on loopback that the policy names. */
class EgressIT extends SharedRig {
    private static final String VALUE = "s3cret/value+0123456789";

    private WebFixture api;
    private WebFixture other;
    private WebFixture plain;
    private TcpFixture database;

    @Override
    protected void configure() throws Exception {
        TestCa ca = new TestCa();
        api = WebFixture.https(ca, "api.test");
        other = WebFixture.https(ca, "a.other.test", "admin.other.test");
        plain = WebFixture.http();
        database = TcpFixture.echo("ready\n");
        Files.writeString(rig.home.resolve("ca.pem"), ca.pem());
        rig.env("MY_TOKEN", VALUE).env("SERVER_ONLY", "stays-on-the-host").policy("""
                network:
                  hosts: {api.test: 127.0.0.1, a.other.test: 127.0.0.1, admin.other.test: 127.0.0.1, web.test: 127.0.0.1, db.test: 127.0.0.1}
                  extra-ca: ca.pem
                secrets:
                  TOKEN: {from-env: MY_TOKEN, hosts: ["api.test:%1$d"]}
                  UNLISTED: {from-env: SERVER_ONLY, hosts: ["api.test:%1$d"]}
                tools:
                  execute:
                    user: root
                    secrets: [TOKEN]
                    egress:
                      allow:
                        - "api.test:%1$d"
                        - "*.other.test:%2$d"
                        - {host: "web.test:%3$d", methods: [GET]}
                        - "db.test:%4$d"
                      deny: [admin.other.test]
                """.formatted(
                        api.port(), other.port(), plain.port(), database.port()));
    }

    @AfterAll
    void stopFixtures() throws IOException {
        api.close();
        other.close();
        plain.close();
        database.close();
    }

    private String apiUrl(String path) {
        return "https://api.test:" + api.port() + path;
    }

    @Test
    void curlPythonAndNodeReachTheBoundHostWithTheRealValueAndNeverSeeIt() {
        assertThat(rig.out("curl -sSi --compressed -u \"u:$TOKEN\" " + apiUrl("/echo-gzip") + " | rev"))
                .doesNotContain(new StringBuilder(basic()).reverse());
        assertThat(api.last().header("Authorization")).isEqualTo("Basic " + basic());
        assertThat(rig.out("""
                import os, urllib.request as u
                u.urlopen(u.Request('%s', headers={'Authorization': 'Bearer ' + os.environ['TOKEN']})).read().decode()[::-1]
                """.formatted(apiUrl("/echo/python")), "language", "python"))
                .contains("reraeB")
                .doesNotContain(new StringBuilder(VALUE).reverse());
        assertThat(api.last().header("Authorization")).isEqualTo("Bearer " + VALUE);
        assertThat(rig.out(
                        "(await fetch('" + apiUrl("/node") + "', {headers: {'X-API-Key': process.env.TOKEN}})).status",
                        "language",
                        "javascript"))
                .isEqualTo("200");
        assertThat(api.last().header("X-API-Key")).isEqualTo(VALUE);
    }

    private static String basic() {
        return Base64.getEncoder().encodeToString(("u:" + VALUE).getBytes(UTF_8));
    }

    @Test
    void aProgramThatHasLoadedTheCertificatesStillConnectsAfterARestart() throws Exception {
        rig.out(
                "import os, ssl, urllib.request as u; context = ssl.create_default_context()",
                "language",
                "python",
                "sandbox",
                "work");
        rig.stop();
        rig.start();
        rig.out(
                "u.urlopen(u.Request('" + apiUrl("/later")
                        + "', headers={'Authorization': os.environ['TOKEN']}), context=context)",
                "language",
                "python",
                "sandbox",
                "work");
        assertThat(api.last().target() + api.last().header("Authorization")).isEqualTo("/later" + VALUE);
    }

    @Test
    void anotherAllowedHostGetsOnlyThePlaceholder() {
        String placeholder = rig.out("curl -sS -o /dev/null -H \"Authorization: $TOKEN\" https://a.other.test:"
                + other.port() + "/; echo $TOKEN");
        assertThat(other.last().header("Authorization")).isEqualTo(placeholder).doesNotContain(VALUE);
    }

    @Test
    void noValueIsInTheGuestsMemoryOrOnItsDiskAndTheServersEnvironmentStaysOut() throws IOException {
        assertThat(rig.out("curl -sS -H \"Authorization: $TOKEN\" " + apiUrl("/echo")
                        + " >~/reply; sync; env; cat /proc/1/environ"))
                .contains("TOKEN=")
                .doesNotContain("UNLISTED", "SERVER_ONLY", "MY_TOKEN");
        assertThat(Files.readString(
                        Path.of("/proc/" + rig.vm("default", "execute").pid() + "/environ")))
                .doesNotContain("SERVER_ONLY", VALUE);
        String name = rig.ok("sandbox", "action", "snapshot", "snapshot", "held")
                .path("snapshot")
                .asText();
        Path saved = Rig.files(rig.state.resolve("snapshots"), 2).stream()
                .filter(path -> path.endsWith(name))
                .findFirst()
                .orElseThrow();
        assertThat(holds(saved.resolve("paused/memory"), "/echo")).isTrue();
        assertThat(holds(saved.resolve("paused/memory"), VALUE)).isFalse();
        assertThat(rig.out(
                        "curl -sS -o /dev/null -H \"Authorization: $TOKEN\" " + apiUrl("/resumed") + "; rev ~/reply"))
                .doesNotContain(new StringBuilder(VALUE).reverse());
        assertThat(api.last().header("Authorization")).isEqualTo(VALUE);
    }

    private static boolean holds(Path file, String text) throws IOException {
        try (var in = Files.newInputStream(file)) {
            String carried = "";
            for (byte[] part = in.readNBytes(16 << 20); part.length > 0; part = in.readNBytes(16 << 20)) {
                String window = carried + new String(part, ISO_8859_1);
                if (window.contains(text)) {
                    return true;
                }
                carried = window.substring(window.length() - text.length());
            }
            return false;
        }
    }

    @Test
    void gitAndARawSocketWorkWithNoFlags() {
        String commit = "1".repeat(40);
        api.route("/repo.git/", exchange -> {
            byte[] body = (exchange.getRequestURI().getPath().endsWith("HEAD")
                            ? "ref: refs/heads/main\n"
                            : commit + "\trefs/heads/main\n")
                    .getBytes(UTF_8);
            exchange.sendResponseHeaders(200, body.length);
            exchange.getResponseBody().write(body);
            exchange.close();
        });
        assertThat(rig.out("git ls-remote --heads " + apiUrl("/repo.git"))).startsWith(commit);
        assertThat(rig.out("""
                import socket, threading
                s = socket.create_connection(('db.test', %d)); replies = s.makefile('rb'); first = replies.readline()
                threading.Thread(target=lambda: (s.sendall(b'x' * 3_000_000), s.shutdown(socket.SHUT_WR))).start()
                first, len(replies.read())
                """.formatted(database.port()), "language", "python"))
                .isEqualTo("(b'ready\\n', 3000000)");
    }

    @Test
    void denialsFailAndTheResultNamesHostPortAndRule() {
        int seen = other.received().size()
                + plain.received().size()
                + api.received().size();
        assertThat(rig.execute("getent hosts unlisted.test").text())
                .contains("exit code 2", "unlisted.test", "tools.execute.egress.allow");
        assertThat(rig.execute("curl -sS https://api.test:" + other.port()).text())
                .contains("api.test:" + other.port(), "tools.execute.egress.allow");
        assertThat(rig.execute("curl -sS https://admin.other.test:" + other.port())
                        .text())
                .contains("admin.other.test", "tools.execute.egress.deny");
        assertThat(rig.execute("curl -sS -d x http://web.test:" + plain.port()).text())
                .contains("POST", "web.test:" + plain.port());
        assertThat(rig.execute("curl -sS -H 'Host: admin.other.test' http://web.test:" + plain.port())
                        .text())
                .contains("Blocked", "Host");
        assertThat(rig.execute("curl -sS --connect-to ::a.other.test: https://admin.other.test:" + other.port())
                        .text())
                .contains("Blocked", "admin.other.test");
        assertThat(other.received().size()
                        + plain.received().size()
                        + api.received().size())
                .isEqualTo(seen);
        assertThat(rig.out("curl -sS http://web.test:" + plain.port() + "/echo"))
                .startsWith("GET /echo");
    }

    @Test
    void aValueThatTurnsUpInOutputOrAFileIsRedacted() {
        rig.ok("write_file", "path", "leak", "content", "a " + VALUE + " b");
        assertThat(rig.out("cat leak; echo; cut -d' ' -f2 leak | base64"))
                .startsWith("a ")
                .doesNotContain(
                        VALUE,
                        Base64.getEncoder()
                                .encodeToString(VALUE.getBytes(UTF_8))
                                .substring(0, 24));
        assertThat(rig.call("read_file", "path", "leak", "max_bytes", 12).json().toString())
                .doesNotContain(VALUE.substring(0, 8));
        assertThat(new String(
                        Base64.getDecoder()
                                .decode(rig.ok("read_file", "path", "leak", "encoding", "base64")
                                        .path("content")
                                        .asText()),
                        UTF_8))
                .doesNotContain(VALUE);
        assertThat(rig.refused("read_file", "path", "/" + VALUE)).doesNotContain(VALUE);
    }
}
