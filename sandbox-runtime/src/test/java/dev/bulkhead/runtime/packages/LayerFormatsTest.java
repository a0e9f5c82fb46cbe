package dev.bulkhead.runtime.packages;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.policy.packages.Release;
import dev.bulkhead.runtime.fixtures.JsonSamples;
import dev.bulkhead.runtime.host.StoredJson;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The contents.json of a recent install's layer, and of a tool's. */
class LayerFormatsTest {
    private static final String SAMPLE = """
            {"format": 1, "items": [{"name": "kept", "version": "1.0", "source": "registry", "hash": "sha256:5f"}],
             "ingredients": [
               {"name": "kept", "version": "1.0", "size": 983, "published": "2020-01-01T00:00:00Z", "needs_build": true},
               {"name": "tool", "version": "2", "size": -1, "published": null, "needs_build": false}],
             "with_scripts": ["kept"],
            """;
    private static final LayerContents CONTENTS = new LayerContents(
            List.of(new InstallReport.Item("kept", "1.0", "registry", "sha256:5f")),
            List.of(
                    new Release("kept", "1.0", 983, Optional.of(Instant.parse("2020-01-01T00:00:00Z")), true),
                    new Release("tool", "2", -1, Optional.empty(), false)),
            List.of("kept"));

    @TempDir
    Path folder;

    private void assertStoredAs(Record layer, String sample) throws IOException {
        Path file = JsonSamples.put(folder.resolve("contents.json"), sample);
        assertThat(StoredJson.read(file, 1, layer.getClass())).isEqualTo(layer);
        StoredJson.write(file, 1, layer);
        JsonSamples.assertHolds(file, sample);
    }

    @Test
    void aRecentLayer() throws IOException {
        assertStoredAs(
                new LayerCache.StoredLayer(CONTENTS, "a1-", Instant.parse("2026-12-29T03:56:53.172816718Z")),
                SAMPLE + "\"id\": \"a1-\", \"made\": \"2026-12-29T03:56:53.172816718Z\"}");
    }

    @Test
    void aToolsLayer() throws IOException {
        assertStoredAs(new ToolPackageLayer.StoredToolLayer(CONTENTS, "5f.erofs"), SAMPLE + "\"image\": \"5f.erofs\"}");
    }
}
