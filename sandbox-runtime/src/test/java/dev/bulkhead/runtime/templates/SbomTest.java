package dev.bulkhead.runtime.templates;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.github.packageurl.PackageURL;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Map;
import org.cyclonedx.Version;
import org.cyclonedx.parsers.JsonParser;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SbomTest {
    private static final URI REGISTRY = URI.create("http://unused.invalid");
    private static final String LINES = """
            os debian 13
            deb/debian libstdc++6 1:14.2.0-19+deb13u1~bpo gcc-14 1:14.2.0-19+deb13u1~bpo
            deb/debian bash 5.2-2+b5 bash 5.2-2
            deb/debian jq 1.7 jq 1.7
            pypi Typing_Extensions 4.0+local
            npm @types/node 20.0.0
            npm @types/node 20.0.0
            """;

    @TempDir
    Path folder;

    private Template template() {
        return new Template("id", "tools", folder, Instant.now(), REGISTRY, REGISTRY, Map.of());
    }

    @Test
    void theBillFollowsCycloneDxsSchemaAndItsUrlsReadBack() throws Exception {
        JsonNode bom = TemplatePackages.parse(template(), LINES).cycloneDx();

        assertThat(new JsonParser().validate(bom.toString(), Version.VERSION_15))
                .isEmpty();
        assertThat(new JsonParser().validate(bom.toString().replace("library", "other"), Version.VERSION_15))
                .isNotEmpty();
        assertThat(bom.findParents("purl")).hasSize(5).allSatisfy(component -> {
            PackageURL url = new PackageURL(component.path("purl").asText());
            assertThat(component.path("name").asText()).endsWith(url.getName());
            assertThat(url.getVersion()).isEqualTo(component.path("version").asText());
        });
    }

    @Test
    void scannersAreToldTheReleaseAndEachSourcePackage() throws Exception {
        Files.writeString(folder.resolve("overlay.ko"), "vermagic=6.12.1 SMP");
        JsonNode bom = TemplatePackages.of(template(), () -> LINES).cycloneDx();

        assertThat(bom.findValuesAsText("purl"))
                .containsExactly(
                        "pkg:deb/debian/bash@5.2-2%2Bb5?distro=debian-13&upstream=bash%405.2-2",
                        "pkg:deb/debian/jq@1.7?distro=debian-13",
                        "pkg:deb/debian/libstdc%2B%2B6@1:14.2.0-19%2Bdeb13u1~bpo?distro=debian-13&upstream=gcc-14",
                        "pkg:npm/%40types/node@20.0.0",
                        "pkg:pypi/typing-extensions@4.0%2Blocal",
                        "pkg:generic/linux@6.12.1");
        assertThat(bom.path("components"))
                .filteredOn(component -> component.path("type").asText().equals("operating-system"))
                .map(os -> os.path("name").asText() + " " + os.path("version").asText())
                .containsExactly("debian 13");
        assertThat(bom.at("/components/2/properties").findValuesAsText("value"))
                .containsExactly("gcc-14", "1", "14.2.0", "19+deb13u1~bpo");
    }

    @Test
    void aStoredListThatNamesNoReleaseIsMadeAgain() throws Exception {
        Files.writeString(folder.resolve(Template.CONTENTS), "deb/debian jq 1.7\n");
        assertThat(TemplatePackages.of(template(), () -> LINES).items()).hasSize(5);

        Files.writeString(
                folder.resolve(Template.CONTENTS), "os alpine 3.20.3\napk/alpine musl-utils 1.2-r0 musl 1.2-r0\n");
        assertThat(TemplatePackages.of(template(), () -> LINES).cycloneDx().findValuesAsText("purl"))
                .containsExactly("pkg:apk/alpine/musl-utils@1.2-r0?distro=alpine-3.20.3&upstream=musl");
    }
}
