package dev.bulkhead.policy.templates;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.cloud.tools.jib.registry.RegistryAliasGroup;
import java.net.URI;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ImageReferenceTest {
    private static final ImageReference PYTHON = ImageReference.parse("python:3.13");

    @ParameterizedTest
    @CsvSource({
        "python:3.13, library/python, 3.13",
        "python, library/python, latest",
        "library/python, library/python, latest",
        "team/tools:1.4, team/tools, 1.4",
        "node.js:20, library/node.js, 20"
    })
    void aNameWithNoHostIsOnDockerHub(String text, String repository, String tag) throws Exception {
        String hub =
                com.google.cloud.tools.jib.api.ImageReference.parse("python").getRegistry();

        assertThat(ImageReference.parse(text))
                .isEqualTo(new ImageReference(URI.create("https://" + hub), repository, tag));
    }

    @Test
    void everyNameOfDockerHubLeadsToItsApi() {
        assertThat(RegistryAliasGroup.getAliasesGroup(PYTHON.registry().getHost()))
                .hasSizeGreaterThan(2)
                .allSatisfy(host -> assertThat(PYTHON)
                        .isEqualTo(ImageReference.parse(host + "/library/python:3.13"))
                        .isEqualTo(ImageReference.parse(host + "/python:3.13")));
    }

    @Test
    void anotherRegistrysNamesStayAsTheyAre() {
        assertThat(ImageReference.parse("a.test/python:3")).hasToString("a.test/python:3");
        assertThat(ImageReference.parse("localhost/python")).hasToString("localhost/python:latest");
        assertThat(ImageReference.parse("http://box:5000/python").registry()).hasToString("http://box:5000");
    }
}
