package dev.bulkhead.runtime.registry;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.policy.packages.PackageManager;
import dev.bulkhead.runtime.templates.Template;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;

class GoTest extends ProjectCacheTests {
    private static final String LIB = "example.org/!team/lib/@v/";

    private final byte[] zip;

    GoTest() throws IOException {
        super("go");
        registry.module("example.org/!team/lib", "v1.11.0", Instant.now());
        zip = registry.module("example.org/!team/lib", "v1.9.0", OLD);
        registry.module("example.org/!team/lib", "v1.10.0", OLD);
    }

    @Test
    void aModuleIsFetchedOnceAndRecordedUnderItsRealName() throws Exception {
        start("allow: ['example.org/Team/*']");

        assertThat(get(LIB + "v1.9.0.zip").body()).isEqualTo(zip);
        assertThat(get(LIB + "v1.9.0.zip").body()).isEqualTo(zip);
        assertThat(registry.requests()).hasSize(1);
        assertThat(cache.session.fetched(PackageManager.GO))
                .singleElement()
                .satisfies(file -> assertThat(file.release()).hasToString("example.org/Team/lib v1.9.0"));
        assertThat(cache.session.clientSettings()).containsEntry("GOPROXY", "http://" + Template.CACHE_HOST + "/go");
    }

    @Test
    void refusedVersionsLeaveTheListAndKeepTheirGoMod() throws Exception {
        start("min-age: 7d, deny: ['example.org/team/lib<v1.10']");

        assertThat(text(LIB + "list")).isEqualTo("v1.10.0\n");
        assertThat(status(LIB + "v1.10.0.zip")).isEqualTo(200);
        assertThat(status(LIB + "v1.9.0.mod")).isEqualTo(200);
        assertThat(status(LIB + "v1.9.0.zip")).isEqualTo(403);
        assertThat(status(LIB + "v1.11.0.zip")).isEqualTo(403);
        assertThat(cache.problems()).contains("packages.go.deny has", "younger than packages.go.min-age");
    }

    @Test
    void goesOnGuessingPastNamesThatAreRefusedAndNeverAskedFor() throws Exception {
        start("allow: [example.org/Team/lib]");

        assertThat(status("example.org/!team/lib/inner/@v/list")).isEqualTo(404);
        assertThat(status("example.org/@v/list")).isEqualTo(404);
        assertThat(cache.problems()).isEmpty();
        assertThat(status("example.org/other/@latest")).isEqualTo(404);
        assertThat(status("example.org/other/@v/v1.0.0.mod")).isEqualTo(403);
        assertThat(status("sumdb/sum.test/lookup/example.org/other@v1.0.0")).isEqualTo(403);
        assertThat(status("example.org/!team/lib/../x/@v/list")).isEqualTo(404);
        assertThat(cache.problems()).contains("example.org/other: packages.go.allow does not list it");
        assertThat(status("sumdb/some-data.test/supported")).isEqualTo(403);
        assertThat(registry.requests()).isEmpty();
    }

    @Test
    void theChecksumDatabaseComesThroughTheProxyAndServesFromTheCacheToo() throws Exception {
        List<String> paths = List.of("lookup/example.org/!team/lib@v1.9.0", "tile/8/0/x001/234.p/5", "latest");
        registry.text("/sumdb/sum.test/supported", "");
        paths.forEach(path -> registry.text("/sumdb/sum.test/" + path, path));
        for (String mode : List.of("online", "cache-only")) {
            start("mode: " + mode);
            assertThat(status("sumdb/sum.test/supported")).isEqualTo(200);
            for (String path : paths) {
                assertThat(text("sumdb/sum.test/" + path)).isEqualTo(path);
            }
        }
        assertThat(registry.requests()).hasSize(4);
    }

    @Test
    void aDatabaseThatTheProxyLacksIsNotAskedAtAnAddressOfTheGuestsChoice() throws Exception {
        start("");

        assertThat(status("sumdb/sum.test/latest")).isEqualTo(403);
        assertThat(cache.problems()).contains("Refused the checksum database sum.test");
    }

    @Test
    void cacheOnlyListsTheVersionsThatItHolds() throws Exception {
        start("");
        assertThat(text(LIB + "list")).isEqualTo("v1.9.0\nv1.10.0\nv1.11.0\n");
        text(LIB + "v1.9.0.zip");
        start("mode: cache-only");

        assertThat(text(LIB + "list")).isEqualTo("v1.9.0\n");
        assertThat(get(LIB + "v1.9.0.zip").body()).isEqualTo(zip);
        assertThat(status(LIB + "v1.10.0.zip")).isEqualTo(403);
        assertThat(registry.requests()).hasSize(2);
    }

    @Test
    void ofGuessesThatFailOnlyAWholePathWithNoModuleIsTold() throws Exception {
        start("");
        text(LIB + "list");
        text(LIB + "v1.9.0.zip");
        start("mode: cache-only");

        for (String path : List.of("", "/!team", "/!team/lib", "/!team/lib/inner", "/other", "/other/inner")) {
            get("example.org" + path + "/@v/list");
        }
        assertThat(cache.session.drainProblems()).singleElement().asString().contains("example.org/other/inner:");
    }
}
