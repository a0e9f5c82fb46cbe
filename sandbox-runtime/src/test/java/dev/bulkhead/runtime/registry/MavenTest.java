package dev.bulkhead.runtime.registry;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.policy.packages.PackageManager;
import dev.bulkhead.runtime.fixtures.ProjectRegistry;
import java.io.IOException;
import java.time.Instant;
import org.junit.jupiter.api.Test;

class MavenTest extends ProjectCacheTests {
    private static final String LIB = "org/example/lib/";

    MavenTest() throws IOException {
        super("maven");
        registry.artifact("org.example:lib", "1.9", "jar", OLD);
        registry.artifact("org.example:lib", "1.10", "jar", OLD);
        registry.artifact("org.example:lib", "2.0", "jar", Instant.now());
        registry.artifact("org.example:parent", "2.0", "pom", Instant.now());
    }

    @Test
    void aFileIsFetchedOnceAndRecordedAndItsChecksumsAreTheCachesOwn() throws Exception {
        start("");
        String jar = LIB + "1.9/lib-1.9.jar";

        assertThat(text(jar + "?secret=1")).isEqualTo("/" + jar);
        assertThat(get(jar).headers().firstValue("X-Checksum-SHA1")).hasValue(ProjectRegistry.hex("SHA-1", "/" + jar));
        assertThat(text(jar + ".sha512")).isEqualTo(ProjectRegistry.hex("SHA-512", "/" + jar));
        assertThat(registry.requests()).containsExactly("/" + jar + ".sha1", "/" + jar);
        assertThat(cache.session.fetched(PackageManager.MAVEN)).singleElement().satisfies(file -> {
            assertThat(file.release()).hasToString("org.example:lib 1.9");
            assertThat(file.hash()).isEqualTo("sha256:" + ProjectRegistry.hex("SHA-256", "/" + jar));
        });
    }

    @Test
    void aFileThatFailsItsChecksumOrTheSizeLimitIsRefused() throws Exception {
        registry.text("/" + LIB + "1.9/lib-1.9.jar", "replaced");
        registry.mavenFile("/" + LIB + "1.10/lib-1.10-all.jar", "x".repeat(2000), "");
        start("max-size: 1KiB");

        assertThat(status(LIB + "1.9/lib-1.9.jar")).isEqualTo(403);
        assertThat(status(LIB + "1.10/lib-1.10-all.jar")).isEqualTo(403);
        assertThat(status(LIB + "1.10/lib-1.10.jar")).isEqualTo(200);
        assertThat(cache.problems()).contains("damaged or was replaced", "packages.maven.max-size");
    }

    @Test
    void aDeniedVersionLosesItsJarAndItsPlaceInTheListButKeepsItsPom() throws Exception {
        start("deny: ['org.example:*>1.9']");

        assertThat(status(LIB + "1.10/lib-1.10.jar")).isEqualTo(403);
        assertThat(registry.requests()).isEmpty();
        assertThat(status(LIB + "1.10/lib-1.10.pom")).isEqualTo(200);
        assertThat(status("org/example/parent/2.0/parent-2.0.pom")).isEqualTo(403);
        String list = text(LIB + "maven-metadata.xml");
        assertThat(list)
                .contains("<release>1.9<", "<latest>1.9<", "<version>1.9<")
                .doesNotContain("1.10", "2.0");
        assertThat(text(LIB + "maven-metadata.xml.sha1")).isEqualTo(ProjectRegistry.hex("SHA-1", list));
    }

    @Test
    void aNameOutsideTheAllowListIsNeverAskedForAndAnAllowedGroupsPluginsAreListed() throws Exception {
        registry.text("/org/example/maven-metadata.xml", "<metadata><plugins/></metadata>");
        start("allow: ['org.example:lib']");

        assertThat(status("org/example/parent/2.0/parent-2.0.pom")).isEqualTo(403);
        assertThat(status("org/example/parent/maven-metadata.xml")).isEqualTo(403);
        assertThat(status("org/example/lib/../parent/2.0/parent-2.0.pom")).isEqualTo(404);
        assertThat(status("org.example/lib/1.9/lib-1.9.jar")).isEqualTo(404);
        assertThat(registry.requests()).isEmpty();
        assertThat(cache.problems()).contains("org.example:parent: packages.maven.allow does not list it");
        assertThat(text("org/example/maven-metadata.xml")).contains("<plugins/>");
    }

    @Test
    void aYoungOrUndatedVersionIsHeldBack() throws Exception {
        registry.mavenFile("/" + LIB + "1.9/lib-1.9.pom", "<project/>", "");
        start("min-age: 7d");

        assertThat(text(LIB + "maven-metadata.xml")).contains("<release>1.10<").doesNotContain("2.0");
        assertThat(status(LIB + "1.10/lib-1.10.jar")).isEqualTo(200);
        assertThat(status(LIB + "2.0/lib-2.0.jar")).isEqualTo(403);
        assertThat(status(LIB + "1.9/lib-1.9.jar")).isEqualTo(403);
        assertThat(cache.problems()).contains("2.0: it is younger than", "1.9: the registry gives no date");
    }

    @Test
    void cacheOnlyOffersWhatItHoldsAndAsksNobody() throws Exception {
        start("");
        text(LIB + "maven-metadata.xml");
        text(LIB + "1.9/lib-1.9.pom");
        text(LIB + "1.9/lib-1.9.jar");
        int asked = registry.requests().size();
        start("mode: cache-only");

        assertThat(text(LIB + "maven-metadata.xml")).contains("<release>1.9<").doesNotContain("1.10");
        assertThat(status(LIB + "1.9/lib-1.9.jar")).isEqualTo(200);
        assertThat(status(LIB + "1.10/lib-1.10.jar")).isEqualTo(404);
        assertThat(cache.problems()).contains("1.10: it is not in the package cache");
        assertThat(registry.requests()).hasSize(asked);
    }

    @Test
    void aSnapshotIsFetchedAgainWhenItHasChangedAndAMissingFileIsNoProblem() throws Exception {
        String jar = LIB + "3-SNAPSHOT/lib-3-SNAPSHOT.jar";
        String dated = LIB + "3-SNAPSHOT/lib-3-20200101.120000-4-tests.jar";
        registry.mavenFile("/" + jar, "one", "");
        registry.mavenFile("/" + dated, "dated", "");
        registry.text("/" + LIB + "3-SNAPSHOT/maven-metadata.xml", "<metadata/>");
        start("");

        assertThat(text(jar)).isEqualTo("one");
        registry.mavenFile("/" + jar, "two", "");
        assertThat(text(jar)).isEqualTo("two");
        assertThat(text(dated)).isEqualTo("dated");
        assertThat(text(LIB + "3-SNAPSHOT/maven-metadata.xml")).isEqualTo("<metadata/>");
        assertThat(status(LIB + "1.9/lib-1.9-sources.jar")).isEqualTo(404);
        assertThat(cache.problems()).isEmpty();
    }

    @Test
    void aListWithADocumentTypeIsNotRead() throws Exception {
        registry.text(
                "/" + LIB + "maven-metadata.xml",
                "<!DOCTYPE m [<!ENTITY e SYSTEM '" + registry.url() + "/entity'>]><metadata>&e;</metadata>");
        start("");

        assertThat(status(LIB + "maven-metadata.xml")).isEqualTo(424);
        assertThat(registry.requests()).doesNotContain("/entity");
    }

    @Test
    void aPrivateNameComesFromItsOwnRepositoryAlone() throws Exception {
        try (ProjectRegistry own = new ProjectRegistry()) {
            own.artifact("com.corp:tool", "1", "jar", OLD);
            registry.artifact("com.corp:tool", "2", "jar", OLD);
            start("repositories: [{registry: '" + own.url() + "', packages: ['com.corp:*']}]");

            assertThat(status("com/corp/tool/1/tool-1.jar")).isEqualTo(200);
            assertThat(status("com/corp/tool/2/tool-2.jar")).isEqualTo(404);
            assertThat(registry.requests()).isEmpty();
        }
    }
}
