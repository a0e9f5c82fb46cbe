package dev.bulkhead.runtime.host;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class HostRegistriesTest {
    @TempDir
    Path folder;

    private Optional<URI> mirrorAmong(String... mirrorsOf) throws IOException {
        StringBuilder xml = new StringBuilder("\uFEFF<settings xmlns='urn:settings'>\r\n<mirrors>");
        for (int i = 0; i < mirrorsOf.length; i++) {
            xml.append(
                    "<mirror><mirrorOf>%s</mirrorOf><url> https://m%d.test </url></mirror>".formatted(mirrorsOf[i], i));
        }
        return HostRegistries.mavenMirror(
                Files.writeString(folder.resolve("settings.xml"), xml + "</mirrors></settings>"));
    }

    @Test
    void mavensMirrorIsTheOneThatMavenWouldChoose() throws IOException {
        assertThat(mirrorAmong("other", "external:*")).hasValue(URI.create("https://m1.test"));
        assertThat(mirrorAmong("*", "central")).hasValue(URI.create("https://m1.test"));
        assertThat(mirrorAmong("*, !central", "external:http:*")).isEmpty();
        assertThat(HostRegistries.mavenMirror(folder.resolve("missing"))).isEmpty();
    }

    @Test
    void cargosMirrorIsTheSparseIndexThatReplacesItsDefault() {
        String replaced = "source.crates-io.replace-with = \"corp\"";
        for (String key : List.of("source.corp.registry", "registries.corp.index")) {
            String index = key + " = \"sparse+https://crates.corp.test/\"";
            assertThat(HostRegistries.cargoMirror(List.of(index, replaced)))
                    .hasValue(URI.create("https://crates.corp.test/"));
            assertThat(HostRegistries.cargoMirror(List.of(index))).isEmpty();
        }
        assertThat(HostRegistries.cargoMirror(List.of("source.corp.directory = \"vendor\"", replaced)))
                .isEmpty();
    }
}
