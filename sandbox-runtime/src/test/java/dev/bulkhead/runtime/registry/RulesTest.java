package dev.bulkhead.runtime.registry;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.bulkhead.policy.packages.PackageManager;
import dev.bulkhead.runtime.fixtures.FixturePackage;
import dev.bulkhead.runtime.fixtures.NpmRegistry;
import dev.bulkhead.runtime.fixtures.PipRegistry;
import dev.bulkhead.runtime.host.Hashes;
import java.net.URI;
import java.nio.file.Path;
import java.time.Instant;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RulesTest {
    @TempDir
    Path folder;

    private PipRegistry pip;
    private NpmRegistry npm;
    private CacheFixture bench;

    @BeforeEach
    void start() throws Exception {
        pip = new PipRegistry();
        npm = new NpmRegistry();
    }

    @AfterEach
    void stop() throws Exception {
        bench.close();
        pip.close();
        npm.close();
    }

    /** Starts another server on the same cache folder. */
    private void serve(String pipRules, String npmRules) throws Exception {
        if (bench != null) {
            bench.close();
        }
        bench = new CacheFixture(
                folder,
                "packages: {pip: {registry: '%s', %s}, npm: {registry: '%s', %s}}"
                        .formatted(pip.url(), pipRules, npm.url(), npmRules));
    }

    private static String wheel(String name, String version) {
        return "/pip/files/" + name + "/" + name + "-" + version + "-py3-none-any.whl";
    }

    private int status(String path) throws Exception {
        return bench.get(path).statusCode();
    }

    private String text(String path) throws Exception {
        return new String(bench.get(path).body(), UTF_8);
    }

    @Test
    void aDeniedDependencyIsNamedWithItsDependentAndNeverAskedFor() throws Exception {
        pip.add(FixturePackage.of("app", "1.0").needs("Bad_Lib>=1"));
        npm.add(FixturePackage.of("app", "1.0.0").needs("bad@^1"));
        serve("deny: [bad-lib]", "allow: [app]");

        assertThat(status(wheel("app", "1.0") + ".metadata")).isEqualTo(200);
        assertThat(status("/pip/simple/bad.lib/")).isEqualTo(404);
        assertThat(bench.problems())
                .isEqualTo(
                        "Refused the pip package bad-lib: packages.pip.deny has 'bad-lib'. It is a dependency of app 1.0.");
        assertThat(status("/npm/app")).isEqualTo(200);
        assertThat(status("/npm/bad")).isEqualTo(403);
        assertThat(bench.problems())
                .isEqualTo(
                        "Refused the npm package bad: packages.npm.allow does not list it. It is a dependency of app.");
        assertThat(pip.requests() + " " + npm.requests()).doesNotContain("bad");
    }

    @Test
    void aDeniedVersionLeavesTheIndexAndIsRefusedEvenOnceCached() throws Exception {
        pip.add(FixturePackage.of("lib", "1.0"));
        pip.add(FixturePackage.of("lib", "2.0"));
        serve("", "");
        assertThat(status(wheel("lib", "2.0"))).isEqualTo(200);
        serve("deny: ['lib>=2']", "");

        assertThat(text("/pip/simple/lib/")).contains("lib-1.0").doesNotContain("lib-2.0");
        assertThat(bench.problems()).isEmpty();
        assertThat(bench.session.withheldAmong("no version of Lib==2.0"))
                .containsExactly("Held back the pip package lib 2.0: packages.pip.deny has 'lib>=2'.");
        assertThat(bench.session.withheldAmong("no version of zlib")).isEmpty();
        assertThat(status(wheel("lib", "1.0"))).isEqualTo(200);
        assertThat(status(wheel("lib", "2.0"))).isEqualTo(403);
        assertThat(status(wheel("lib", "2.0") + ".metadata")).isEqualTo(403);
    }

    @Test
    void aYoungReleaseIsHeldBackAndLatestMovesToAnOlderOne() throws Exception {
        npm.add(FixturePackage.of("lib", "1.10.0"));
        npm.add(FixturePackage.of("lib", "1.9.0"));
        npm.add(FixturePackage.of("lib", "2.0.0-rc.1"));
        npm.add(FixturePackage.of("lib", "2.0.0").published(Instant.now()));
        pip.add(FixturePackage.of("lib", "1.0").published(Instant.now()));
        serve("min-age: 7d", "min-age: 7d");

        assertThat(text("/npm/lib")).contains("\"latest\":\"1.10.0\"").doesNotContain("\"2.0.0\"");
        assertThat(status("/npm/lib/-/lib-1.10.0.tgz")).isEqualTo(200);
        assertThat(status("/npm/lib/-/lib-2.0.0.tgz")).isEqualTo(403);
        assertThat(bench.problems()).contains("lib 2.0.0: it is younger than packages.npm.min-age, which is 168h");
        assertThat(text("/pip/simple/lib/")).doesNotContain("lib-1.0");
        assertThat(bench.problems()).contains("Refused the pip package lib 1.0: it is younger");
    }

    @Test
    void theSizeCapHoldsWhetherOrNotTheIndexGivesSizes() throws Exception {
        pip.add(FixturePackage.of("lib", "1.0"));
        pip.add(FixturePackage.of("lib", "2.0").largeFile("data", 20_000));
        npm.add(FixturePackage.of("lib", "1.0.0"));
        byte[] large = npm.add(FixturePackage.of("lib", "2.0.0").largeFile("data", 20_000));
        npm.failNext("/files/lib-2.0.0.tgz", exchange -> {
            exchange.sendResponseHeaders(200, 0);
            exchange.getResponseBody().write(large);
        });
        serve("max-size: 10KiB", "max-size: 10KiB");

        assertThat(text("/pip/simple/lib/")).contains("lib-1.0").doesNotContain("lib-2.0");
        assertThat(status("/npm/lib/-/lib-1.0.0.tgz")).isEqualTo(200);
        assertThat(status("/npm/lib/-/lib-2.0.0.tgz")).as("chunked").isEqualTo(403);
        assertThat(status("/npm/lib/-/lib-2.0.0.tgz")).as("with a length").isEqualTo(403);
        assertThat(bench.problems())
                .isEqualTo(
                        "Refused the npm package lib 2.0.0: it is larger than packages.npm.max-size, which is 10KiB.");
    }

    @Test
    void sourceArchivesAreOfferedOnlyIfTheyMayBeBuilt() throws Exception {
        pip.add(FixturePackage.of("lib", "1.0").installScript("true"));
        serve("", "");
        assertThat(status("/pip/files/lib/lib-1.0.tar.gz")).isEqualTo(200);
        serve("source-builds: false", "");

        assertThat(status("/pip/files/lib/lib-1.0.tar.gz")).isEqualTo(403);
        assertThat(bench.problems()).contains("packages.pip.source-builds is false");
    }

    @Test
    void cacheOnlyOffersWhatIsStoredAndAsksNobody() throws Exception {
        byte[] stored = pip.add(FixturePackage.of("lib", "1.0"));
        pip.add(FixturePackage.of("lib", "2.0"));
        serve("", "");
        assertThat(status(wheel("lib", "1.0"))).isEqualTo(200);
        int asked = pip.requests().size();
        serve("mode: cache-only", "mode: off");

        assertThat(text("/pip/simple/lib/")).contains("lib-1.0").doesNotContain("lib-2.0");
        assertThat(bench.get(wheel("lib", "1.0")).body()).isEqualTo(stored);
        assertThat(status(wheel("lib", "2.0"))).isEqualTo(403);
        assertThat(status("/pip/simple/other/")).isEqualTo(404);
        assertThat(status("/npm/lib")).isEqualTo(403);
        assertThat(bench.problems()).contains("other: it is not in the package cache", "mode for npm is off");
        assertThat(pip.requests()).hasSize(asked);
        assertThat(npm.requests()).isEmpty();
    }

    @Test
    void aFileByUrlIsServedOnlyOnceItIsAdmitted() throws Exception {
        byte[] content = pip.add(FixturePackage.of("lib", "1.0"));
        URI link = URI.create(pip.origin() + "/files/lib-1.0-py3-none-any.whl");
        serve("urls: ['" + pip.origin() + "/files/']", "");
        String path = URI.create(bench.session.admit(PackageManager.PIP, link)).getPath();

        assertThat(bench.get(path).body()).isEqualTo(content);
        assertThat(bench.session.fetched(PackageManager.PIP))
                .extracting(FetchedFile::hash)
                .containsExactly("sha256:" + Hashes.of(content));
        assertThat(status(path.replace("lib-1.0", "lib-2.0"))).isEqualTo(404);
        assertThatThrownBy(() -> bench.session.admit(PackageManager.NPM, link)).hasMessageContaining("does not cover");
    }
}
