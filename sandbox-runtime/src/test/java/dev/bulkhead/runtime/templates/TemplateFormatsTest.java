package dev.bulkhead.runtime.templates;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.runtime.fixtures.JsonSamples;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A template's template.json and additions.json, and the file that points to it. */
class TemplateFormatsTest {
    private static final String MANIFEST = """
            {"format": 1, "id": "abc", "name": "base", "built": "2026-01-01T00:00:00Z", "pip": "https://pip.test/simple",
             "npm": "https://npm.test/", "apt": {"stable": "https://apt.test/debian"}, "files": ["root.erofs"]}
            """;

    @TempDir
    Path folder;

    @Test
    void theManifestAndAPointerToIt() throws IOException {
        JsonSamples.put(folder.resolve("template.json"), MANIFEST);
        Template template = Template.load(folder);
        assertThat(template)
                .isEqualTo(new Template(
                        "abc",
                        "base",
                        folder,
                        Instant.parse("2026-01-01T00:00:00Z"),
                        URI.create("https://pip.test/simple"),
                        URI.create("https://npm.test/"),
                        Map.of("stable", URI.create("https://apt.test/debian"))));

        TemplateStore.point(folder.resolve("base.json"), "base", template);
        JsonSamples.assertHolds(
                folder.resolve("base.json"), "{\"format\": 1, \"id\": \"abc\", \"reference\": \"base\"}");
    }

    @Test
    void aBuildWritesTheSameFields() throws IOException {
        Path products = Files.createDirectory(folder.resolve("products"));
        Files.writeString(products.resolve("root.erofs"), "root");
        Files.writeString(products.resolve("registry-pip"), "https://pip.test/simple");
        Files.writeString(products.resolve("registry-npm"), "https://npm.test/");
        Files.writeString(products.resolve("registry-apt"), "stable https://apt.test/debian");
        String id = new TemplateDraft(folder.resolve("draft")).base(products);
        Instant built = Template.load(folder.resolve("draft")).built();

        JsonSamples.assertHolds(
                folder.resolve("draft/template.json"),
                MANIFEST.replace("2026-01-01T00:00:00Z", built.toString()).replace("abc", id));
    }

    @Test
    void theAdditionsKeepTheBytesThatGoIntoATemplatesId() throws IOException {
        String sample = """
                {
                  "format" : 1,
                  "system" : "abc",
                  "ownRoot" : true,
                  "layers" : [ {
                    "offset" : 0,
                    "size" : 4096
                  } ],
                  "image" : "alpine@sha256:5f",
                  "environment" : {
                    "A" : "1",
                    "B" : "2"
                  },
                  "programs" : {
                    "node" : "/bin/node"
                  }
                }""";
        TemplateAdditions additions = new TemplateAdditions(
                "abc",
                true,
                List.of(new TemplateAdditions.Extent(0, 4096)),
                Optional.of("alpine@sha256:5f"),
                Map.of("B", "2", "A", "1"),
                Map.of("node", "/bin/node"));
        assertThat(TemplateAdditions.read(JsonSamples.put(folder.resolve("additions.json"), sample)))
                .isEqualTo(additions);
        additions.write(folder.resolve("again.json"));
        assertThat(Files.readString(folder.resolve("again.json"))).isEqualTo(sample);
    }
}
