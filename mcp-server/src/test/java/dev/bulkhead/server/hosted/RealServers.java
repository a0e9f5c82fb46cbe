package dev.bulkhead.server.hosted;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.runtime.fixtures.WebFixture;
import dev.bulkhead.server.support.Rig;
import dev.bulkhead.server.support.TestClient.Answer;
import java.nio.file.Files;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;

/**
 * Three published servers, from the registries that this host's own settings name. Installing them takes minutes under
 * emulation, so they have a command of their own: {@code bulkhead test --real-servers}.
 */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class RealServers {
    private Rig rig;
    private WebFixture web;

    @BeforeAll
    void start() throws Exception {
        rig = new Rig();
        web = WebFixture.http().route("/page", exchange -> {
            try (exchange) {
                exchange.getResponseHeaders().set("Content-Type", "text/html");
                exchange.sendResponseHeaders(200, 0);
                exchange.getResponseBody().write("<html><body><h1>hello</h1><p>text</p></body></html>".getBytes(UTF_8));
            }
        });
        Files.writeString(Files.createDirectory(rig.home.resolve("notes")).resolve("todo.txt"), "write tests");
        // Both npm servers list the same packages, so that one install serves them.
        String both = "\"@modelcontextprotocol/server-filesystem\", \"@modelcontextprotocol/server-everything\"";
        rig.policy(Manual.example("servers")
                                .replace("    run:", "    start-timeout: 5m\n    run:")
                                .replace("docs.example.org", "'docs.example.org:" + web.port() + "'")
                                .replace("\"@modelcontextprotocol/server-filesystem\"", both)
                        + """
                  all: {packages: {npm: [%s]}, run: [mcp-server-everything], start-timeout: 5m}
                defaults: {limits: {timeout: 30m}}
                network: {hosts: {docs.example.org: 127.0.0.1, other.example.org: 127.0.0.1}}
                """.formatted(both))
                .start();
        Semaphore changes = new Semaphore(0);
        rig.client().onToolsChanged(changes::release);
        while (!Manual.toolNames(rig.client()).containsAll(List.of("files_write_file", "web_fetch", "all_echo"))) {
            while (!changes.tryAcquire(1, TimeUnit.SECONDS)) {
                assertThat(rig.server().process().isAlive()).isTrue();
                assertThat(rig.server().stderr().text()).doesNotContain("could not be listed");
            }
        }
    }

    @AfterAll
    void stop() throws Exception {
        web.close();
        rig.close();
    }

    private Answer call(String tool, Object... pairs) {
        return rig.finish(rig.call(tool, pairs));
    }

    @Test
    void theFilesystemServerReadsAReadOnlyMountAndCannotWriteIt() {
        assertThat(call("files_read_text_file", "path", "/notes/todo.txt").text())
                .isEqualTo("write tests");
        Answer written = call("files_write_file", "path", "/notes/new.txt", "content", "x");
        assertThat(written.isError()).isTrue();
        assertThat(written.text()).contains("EROFS");
        assertThat(rig.home.resolve("notes/new.txt")).doesNotExist();
        assertThat(Manual.toolNames(rig.client())).doesNotContain("files_move_file");
    }

    @Test
    void theFetchServerReachesOnlyTheAllowedHost() {
        assertThat(call("web_fetch", "url", "http://docs.example.org:" + web.port() + "/page")
                        .text())
                .contains("# hello");
        int requests = web.received().size();
        Answer refused = call("web_fetch", "url", "http://other.example.org:" + web.port() + "/page");
        assertThat(refused.isError()).isTrue();
        assertThat(refused.json().toString()).contains("servers.web.egress.allow");
        assertThat(web.received()).hasSize(requests);
    }

    @Test
    void everyKindOfResultPassesThrough() {
        assertThat(call("all_get-sum", "a", 2, "b", "3").text()).contains("5");
        assertThat(call("all_get-sum", "a", "x").isError()).isTrue();
        assertThat(call("all_get-tiny-image").json().findValuesAsText("mimeType"))
                .containsExactly("image/png");
        assertThat(call("all_get-structured-content", "location", "Chicago")
                        .structured()
                        .has("temperature"))
                .isTrue();
        assertThat(call("all_get-resource-links", "count", 2).json().findValuesAsText("type"))
                .contains("resource_link");
        assertThat(call("all_get-resource-reference", "resourceType", "Blob")
                        .json()
                        .findValuesAsText("blob"))
                .hasSize(1);
        List<String> steps = new CopyOnWriteArrayList<>();
        rig.client().call("all_trigger-long-running-operation", Map.of("duration", 1, "steps", 2), steps::add);
        assertThat(steps).contains("1/2");
    }
}
