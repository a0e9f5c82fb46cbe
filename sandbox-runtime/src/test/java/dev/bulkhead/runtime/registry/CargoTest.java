package dev.bulkhead.runtime.registry;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.bulkhead.policy.packages.PackageManager;
import dev.bulkhead.runtime.host.JsonRecords;
import dev.bulkhead.runtime.templates.Template;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class CargoTest extends ProjectCacheTests {
    private static final String PAGE = "tw/o_/two_words";

    CargoTest() throws IOException {
        super("cargo");
        registry.crate("Two_Words", "1.0.0", OLD);
        registry.crate("Two_Words", "1.1.0+build", OLD);
        registry.crate("Two_Words", "2.0.0", Instant.now());
        registry.crate("other", "1.0.0", OLD);
    }

    private List<String> usable(String page) throws Exception {
        List<String> versions = new ArrayList<>();
        for (String line : text(page).lines().toList()) {
            JsonNode entry = JsonRecords.MAPPER.readTree(line);
            if (!entry.path("yanked").asBoolean()) {
                versions.add(entry.path("vers").asText());
            }
        }
        return versions;
    }

    @Test
    void aCrateComesFromWhereTheRegistrySaysAndIsCheckedAndRecorded() throws Exception {
        registry.text("/files/tw/o_/Two_Words-1.0.0", "replaced");
        start("");

        assertThat(text("config.json")).contains(Template.CACHE_HOST + "/cargo/crates");
        assertThat(text("crates/Two_Words/1.1.0+build/download")).isEqualTo("Two_Words 1.1.0+build");
        assertThat(status("crates/Two_Words/1.0.0/download")).isEqualTo(403);
        assertThat(status("crates/Two_Words/9.0.0/download")).isEqualTo(404);
        assertThat(cache.problems()).contains("damaged or was replaced", "does not list two_words 9.0.0");
        assertThat(cache.session.fetched(PackageManager.CARGO))
                .singleElement()
                .satisfies(file -> assertThat(file.release()).hasToString("two_words 1.1.0+build"));
    }

    @Test
    void refusedVersionsAreMarkedAsYankedAndARefusedNameIsNeverAskedFor() throws Exception {
        start("min-age: 7d, allow: [two-words], deny: ['TWO-words<1.1']");

        assertThat(status("ot/he/other")).isEqualTo(403);
        assertThat(registry.requests()).isEmpty();
        assertThat(text(PAGE)).hasLineCount(3);
        assertThat(usable(PAGE)).containsExactly("1.1.0+build");
        assertThat(status("crates/two_words/1.0.0/download")).isEqualTo(403);
        assertThat(status("crates/two_words/2.0.0/download")).isEqualTo(403);
        assertThat(cache.problems()).contains("cargo.allow does not list", "cargo.deny has", "cargo.min-age");
    }

    @Test
    void cacheOnlyOffersWhatItHoldsAndStillDescribesAnotherPlatformsCrates() throws Exception {
        start("");
        text("crates/two_words/1.0.0/download");
        text("ot/he/other");
        int asked = registry.requests().size();
        start("mode: cache-only");

        assertThat(usable(PAGE)).containsExactly("1.0.0");
        assertThat(usable("ot/he/other")).containsExactly("1.0.0");
        assertThat(status("crates/two_words/1.0.0/download")).isEqualTo(200);
        assertThat(status("crates/other/1.0.0/download")).isEqualTo(403);
        assertThat(registry.requests()).hasSize(asked);
    }
}
