package dev.bulkhead.runtime.registry;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.policy.packages.PackageManager;
import dev.bulkhead.runtime.fixtures.FixturePackage;
import dev.bulkhead.runtime.fixtures.NpmRegistry;
import dev.bulkhead.runtime.fixtures.PipRegistry;
import dev.bulkhead.runtime.fixtures.RegistryFixture;
import dev.bulkhead.runtime.host.Hashes;
import java.nio.file.Path;
import java.time.Instant;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class PipAndNpmTest {
    private static final String WHEEL = "/pip/files/my-lib/my_lib-1.0-py3-none-any.whl";

    private PipRegistry pip;
    private NpmRegistry npm;
    private CacheFixture bench;

    @BeforeEach
    void start(@TempDir Path folder) throws Exception {
        pip = new PipRegistry();
        npm = new NpmRegistry();
        bench = new CacheFixture(
                folder, "packages: {pip: {registry: '%s'}, npm: {registry: '%s'}}".formatted(pip.url(), npm.url()));
    }

    @AfterEach
    void stop() throws Exception {
        bench.close();
        pip.close();
        npm.close();
    }

    private String text(String path, String... headers) throws Exception {
        return new String(bench.get(path, headers).body(), UTF_8);
    }

    @Test
    void aWheelIsListedWithALinkToTheCacheAndFetchedOnce() throws Exception {
        byte[] wheel = pip.add(FixturePackage.of("my-lib", "1.0").needs("six"));

        assertThat(text("/pip/simple/My_Lib/", "Accept", PipIndex.JSON_TYPE))
                .contains(WHEEL, Hashes.of(wheel), "\"core-metadata\":true");
        assertThat(text("/pip/simple/my-lib/")).contains("href=\"" + WHEEL + "#sha256=" + Hashes.of(wheel));
        assertThat(text(WHEEL + ".metadata")).contains("Requires-Dist: six");
        assertThat(bench.get(WHEEL).body()).isEqualTo(wheel);
        assertThat(bench.send("HEAD", WHEEL).headers().firstValueAsLong("Content-Length"))
                .hasValue(wheel.length);
        assertThat(pip.requests()).containsExactly("/simple/my-lib/", "/files/my_lib-1.0-py3-none-any.whl");
        assertThat(bench.session.fetched(PackageManager.PIP))
                .extracting(FetchedFile::source)
                .containsOnly(pip.url());
    }

    @Test
    void sizesAndDatesArePassedOn() throws Exception {
        pip.serve("/simple/lib/", RegistryFixture.page(PipIndex.JSON_TYPE, """
                {"meta": {"api-version": "1.4"}, "files": [{"filename": "lib-1.0.tar.gz", "url": "a", "hashes": {},
                 "size": 7, "upload-time": "2020-01-02T03:04:05.123456Z", "requires-python": null, "yanked": false}]}
                """.getBytes(UTF_8)));

        assertThat(text("/pip/simple/lib/", "Accept", PipIndex.JSON_TYPE))
                .contains(
                        "\"api-version\":\"1.1\"",
                        "\"versions\":[\"1.0\"]",
                        "\"size\":7",
                        "\"upload-time\":\"2020-01-02T03:04:05.123456Z\"")
                .doesNotContain("yanked", "requires-python");
    }

    @Test
    void npmIsGivenDatesIfItMayBeAskedToUseThem(@TempDir Path folder) throws Exception {
        npm.add(FixturePackage.of("lib", "1.0.0").published(Instant.parse("2020-01-02T03:04:05Z")));
        bench.close();
        bench = new CacheFixture(
                folder, "packages: {npm: {registry: '" + npm.url() + "', flags: [--before=2021-01-01]}}");

        assertThat(text("/npm/lib")).contains("\"time\":{\"1.0.0\":\"2020-01-02T03:04:05Z\"}");
        assertThat(npm.received().get(0).header("Accept")).isEqualTo("application/json");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            application/json | {"meta": {"api-version": "2.0"}, "files": []}        | knows only 1.x
            text/html        | <meta name="pypi:repository-version" content="2.0">  | knows only 1.x
            application/json | {"error": "sign in"}                                 | cannot be read
            """)
    void aPageOfAnotherKindIsNotTakenForAnEmptyOne(String type, String page, String reason) throws Exception {
        pip.serve("/simple/lib/", RegistryFixture.page(type, page.getBytes(UTF_8)));

        assertThat(bench.get("/pip/simple/lib/").statusCode()).isEqualTo(424);
        assertThat(bench.problems()).contains(reason);
    }

    @Test
    void anHtmlIndexKeepsYanksAndLosesOtherPlatforms() throws Exception {
        pip.serve("/simple/old/", RegistryFixture.page("text/html", """
                <a href="/f/old-1.0.tar.gz#md5=00" data-yanked="broken" data-requires-python="&gt;=3.8">x</a>
                <a href="/f/old-2.0%2Bcpu-cp313-cp313-manylinux_2_28_x86_64.whl">x</a>
                <a href="/f/old-2.0-cp313-cp313-win_amd64.whl">x</a>
                <a href="file:///old-3.0.tar.gz">x</a>
                <a href="/f/other-1.0.tar.gz">x</a>
                """.getBytes(UTF_8)));

        assertThat(text("/pip/simple/old/", "Accept", PipIndex.JSON_TYPE))
                .contains("\"yanked\":\"broken\"", "\">=3.8\"", "\"md5\":\"00\"", "/old-2.0+cpu-cp313")
                .doesNotContain("win_amd64", "3.0", "other");
    }

    @Test
    void theRegistrysMetadataFileSparesTheWheel() throws Exception {
        byte[] metadata = "Name: big\n".getBytes(UTF_8);
        String anchor =
                "<a href='/big-1-py3-none-any.whl' data-core-metadata='sha256=" + Hashes.of(metadata) + "'>x</a>";
        pip.serve("/simple/big/", RegistryFixture.page("text/html", anchor.getBytes(UTF_8)));
        pip.serve("/big-1-py3-none-any.whl.metadata", RegistryFixture.page("text/plain", metadata));

        assertThat(bench.get("/pip/files/big/big-1-py3-none-any.whl.metadata").body())
                .isEqualTo(metadata);
        assertThat(pip.requests()).doesNotContain("/big-1-py3-none-any.whl");
    }

    @Test
    void anNpmDocumentIsAbbreviatedAndItsTarballServed() throws Exception {
        byte[] tarball = npm.add(
                FixturePackage.of("@corp/tool", "1.0.0").installScript("true").needs("dep@^1"));

        assertThat(text("/npm/@corp%2ftool"))
                .contains(
                        bench.url("/npm/@corp/tool/-/tool-1.0.0.tgz"),
                        "\"hasInstallScript\":true",
                        "\"dep\":\"^1\"",
                        "sha512-")
                .doesNotContain("description", npm.origin() + "/");
        assertThat(bench.get("/npm/@corp/tool/-/tool-1.0.0.tgz").body()).isEqualTo(tarball);
        assertThat(npm.requests()).containsExactly("/@corp%2ftool", "/files/@corp/tool-1.0.0.tgz");
    }

    @Test
    void aGuestsQueryAndHeadersStayOnTheHost() throws Exception {
        npm.add(FixturePackage.of("tool", "1.0.0"));

        assertThat(bench.get("/npm/tool?data=private", "X-Data", "private", "Authorization", "private")
                        .statusCode())
                .isEqualTo(200);
        assertThat(npm.requests()).containsExactly("/tool");
        assertThat(npm.received().get(0).headers().entrySet().toString()).doesNotContain("private");
    }

    @ParameterizedTest
    @ValueSource(strings = {"POST", "PUT", "DELETE"})
    void otherMethodsAreRefused(String method) throws Exception {
        assertThat(bench.send(method, "/npm/tool").statusCode()).isEqualTo(405);
        assertThat(bench.problems()).contains("only GET and HEAD");
        assertThat(npm.requests()).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "/",
                "/pip/simple/",
                "/pip/simple/../",
                "/pip/simple/a%2fb/",
                "/npm/..",
                "/npm/-/whoami",
                "/npm/@a/..",
                "/npm/a%3fb",
                "/apt/sid/dists/sid/InRelease"
            })
    void aPathThatNamesNoPackageGoesNowhere(String path) throws Exception {
        assertThat(bench.get(path).statusCode()).isEqualTo(404);
        assertThat(bench.problems()).contains("does not serve");
        assertThat(pip.requests()).isEmpty();
        assertThat(npm.requests()).isEmpty();
    }

    @Test
    void aMissingPackageIsNamedOnce() throws Exception {
        assertThat(bench.get("/pip/simple/absent/").statusCode()).isEqualTo(404);
        assertThat(bench.problems()).isEqualTo("The registry " + pip.url() + " does not have the pip package absent.");
        assertThat(bench.problems()).isEmpty();
    }
}
