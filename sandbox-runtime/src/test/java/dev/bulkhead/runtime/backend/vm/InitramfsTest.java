package dev.bulkhead.runtime.backend.vm;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.runtime.templates.Template;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Map;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class InitramfsTest {
    @ParameterizedTest
    @ValueSource(ints = {1, 1500, 3000})
    void anArchiveOfAnyContentIsWholePagesSoThatItSparesTheAcpiTables(int moduleSize, @TempDir Path folder)
            throws IOException {
        URI registry = URI.create("http://registry.test");
        Template template = new Template("id", "test", folder, Instant.EPOCH, registry, registry, Map.of());
        Files.write(template.module("erofs"), new byte[moduleSize]);
        Initramfs.write(template, Template.ROOT_MODULES, folder.resolve("initramfs"));
        assertThat(Files.size(folder.resolve("initramfs")) % 4096).isZero();
    }
}
