package dev.bulkhead.runtime.templates;

import static org.assertj.core.api.Assertions.assertThat;

import com.github.packageurl.PackageURL;
import java.net.URI;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Map;
import org.cyclonedx.Version;
import org.cyclonedx.parsers.JsonParser;
import org.junit.jupiter.api.Test;

class SbomTest {
    @Test
    void theBillFollowsCycloneDxsSchemaAndItsUrlsReadBack() throws Exception {
        URI registry = URI.create("http://unused.invalid");
        Template template = new Template("id", "tools", Path.of("unused"), Instant.now(), registry, registry, Map.of());
        Contents contents = new Contents(template, Contents.parse("""
                deb/debian libstdc++6 1:14.2.0-19+deb13u1~bpo
                apk/alpine musl 1.2.5-r0
                pypi Typing_Extensions 4.0+local
                npm @types/node 20.0.0
                npm @types/node 20.0.0
                """));
        String bill = contents.cycloneDx().toString();

        assertThat(new JsonParser().validate(bill, Version.VERSION_15)).isEmpty();
        assertThat(new JsonParser().validate(bill.replace("library", "other"), Version.VERSION_15))
                .isNotEmpty();
        assertThat(contents.items()).hasSize(4).allSatisfy(item -> {
            PackageURL url = new PackageURL(item.purl());
            assertThat(item.name()).endsWith(url.getName());
            assertThat(url.getVersion()).isEqualTo(item.version());
        });
    }
}
