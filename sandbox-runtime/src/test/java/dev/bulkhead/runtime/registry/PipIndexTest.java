package dev.bulkhead.runtime.registry;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.net.URI;
import java.util.Map;
import org.junit.jupiter.api.Test;

class PipIndexTest {
    @Test
    void aValueOfTheWrongShapeCountsAsAbsentAndCostsNoOtherFile() throws IOException {
        byte[] page = """
                {"meta": 1, "files": [null, 7, {"filename": []},
                  {"filename": "a-1.tar.gz", "url": "1", "size": "large", "hashes": [], "requires-python": {},
                   "yanked": null, "core-metadata": "?", "upload-time": 5},
                  {"filename": "a-2.tar.gz", "url": "2", "size": "12", "yanked": "why", "dist-info-metadata": true}]}
                """.getBytes(UTF_8);
        URI address = URI.create("https://registry.example/a/");
        Map<String, PipIndex.File> files = PipIndex.read(
                "a", new CachedDocument(address, PipIndex.JSON_TYPE, "", "", new ByteArrayInputStream(page)));
        assertThat(files.values())
                .map(file -> file.version() + " " + file.size() + " " + file.yanked() + " " + file.metadata())
                .containsExactly("1 -1 Optional.empty Optional.empty", "2 12 Optional[why] Optional[{}]");
    }
}
