package dev.bulkhead.runtime.registry;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.runtime.fixtures.ProjectRegistry;
import java.io.IOException;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.time.Instant;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What the tests of Maven's, Go's and Cargo's routes share: one registry, and a cache that can be started anew. */
abstract class ProjectCacheTests {
    static final Instant OLD = Instant.parse("2020-01-01T00:00:00Z");

    @TempDir
    Path folder;

    final ProjectRegistry registry = new ProjectRegistry();
    private final String manager;
    CacheFixture cache;

    ProjectCacheTests(String manager) throws IOException {
        this.manager = manager;
    }

    void start(String keys) throws IOException {
        startWith("packages: {%s: {registry: '%s', %s}}".formatted(manager, registry.url(), keys));
    }

    void startWith(String policy) throws IOException {
        if (cache != null) {
            cache.close();
        }
        cache = new CacheFixture(folder, policy);
    }

    @AfterEach
    void stop() throws IOException {
        registry.close();
        if (cache != null) {
            cache.close();
        }
    }

    HttpResponse<byte[]> get(String path) throws IOException, InterruptedException {
        return cache.get("/" + manager + "/" + path);
    }

    int status(String path) throws IOException, InterruptedException {
        return get(path).statusCode();
    }

    String text(String path) throws IOException, InterruptedException {
        HttpResponse<byte[]> reply = get(path);
        String text = new String(reply.body(), UTF_8);
        assertThat(reply.statusCode()).as(text).isEqualTo(200);
        return text;
    }

    @Test
    void aPolicyThatDoesNotNameTheManagerGetsNothingOfIt() throws Exception {
        startWith("packages: {mode: online}");

        assertThat(status("config.json")).isEqualTo(403);
        assertThat(cache.problems()).contains("Refused every " + manager + " package");
        assertThat(cache.session.clientSettings())
                .doesNotContainKeys("GOPROXY", "JAVA_TOOL_OPTIONS", "CARGO_HTTP_CAINFO");
        assertThat(cache.session.clientFiles(new byte[0])).isEmpty();
    }
}
