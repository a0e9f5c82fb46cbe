package dev.bulkhead.runtime.registry;

import static dev.bulkhead.runtime.fixtures.RegistryFixture.page;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.egress.Endpoint;
import dev.bulkhead.policy.egress.Host;
import dev.bulkhead.policy.loader.PolicyLoader;
import dev.bulkhead.policy.packages.PackageManager;
import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.runtime.egress.Egress;
import dev.bulkhead.runtime.fixtures.FixturePackage;
import dev.bulkhead.runtime.fixtures.NpmRegistry;
import dev.bulkhead.runtime.fixtures.PipRegistry;
import dev.bulkhead.runtime.fixtures.SocketConnection;
import dev.bulkhead.runtime.fixtures.TcpFixture;
import dev.bulkhead.runtime.host.Hashes;
import dev.bulkhead.runtime.secrets.SecretStore;
import dev.bulkhead.runtime.templates.Template;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The template's defaults are index.test and registry.test, and its clients know files.test and yarn.test. */
class RealNamesTest {
    private static final String WHEEL = "lib-1.0-py3-none-any.whl";
    private static final String LAYOUT = "/packages/ab/cd/" + "0".repeat(60) + "/";

    @TempDir
    Path folder;

    private final PipRegistry pip = new PipRegistry();
    private final PipRegistry second = new PipRegistry();
    private final NpmRegistry npm = new NpmRegistry();
    private final NpmRegistry scoped = new NpmRegistry();
    private final List<AutoCloseable> opened = new ArrayList<>(List.of(pip, second, npm, scoped));
    private CacheSession session;

    /** {@code text} has one character for each byte. */
    private record Reply(int status, String text) {
        byte[] body() {
            return text.getBytes(StandardCharsets.ISO_8859_1);
        }

        JsonNode json() throws IOException {
            return new ObjectMapper().readTree(body());
        }
    }

    RealNamesTest() throws IOException {}

    @AfterEach
    void stop() throws Exception {
        for (AutoCloseable each : opened) {
            each.close();
        }
    }

    private static String named(String url, String host) {
        return url.replace("127.0.0.1", host);
    }

    private void start(String pipKeys, String npmKeys, String egressKeys) throws IOException {
        Policy policy = PolicyLoader.load(Files.writeString(folder.resolve("policy.yaml"), """
                network: {hosts: {mirror.test: 127.0.0.1, corp.test: 127.0.0.1, store.test: 127.0.0.1}}
                secrets: {TOKEN: {from-env: T}}
                packages: {pip: {registry: '%s', %s}, npm: {registry: '%s', %s}}
                tools: {execute: {packages: cache, egress: {%s}}}
                """.formatted(
                        named(pip.url(), "mirror.test"), pipKeys, npm.url(), npmKeys, egressKeys)));
        Egress egress = new Egress(policy, new SecretStore(policy, Map.of("T", "token-value")));
        PackageCache cache = new PackageCache(policy, egress, folder);
        opened.addAll(List.of(cache, egress));
        Template template = new Template(
                "id",
                "test",
                folder,
                Instant.EPOCH,
                URI.create("https://index.test/simple"),
                URI.create("https://registry.test/"),
                Map.of());
        session = cache.open(template, "one", policy.tool(ToolName.EXECUTE));
        session.use(ClientDefaults.parse(
                "file_storage_domain=\"files.test\")\nurl: \"https://yarn.test/yarn/-/yarn-{}.tgz"));
    }

    private Reply get(String url) throws IOException {
        return get(url, PipIndex.JSON_TYPE + ", " + NpmIndex.ABBREVIATED);
    }

    private Reply get(String url, String accept) throws IOException {
        URI uri = URI.create(url);
        Endpoint endpoint = RegistryName.endpointOf(uri).orElseThrow();
        assertThat(session.answersFor(new Host.Name(uri.getHost()))).as(url).isTrue();
        URI origin = session.originAt(endpoint).orElseThrow();
        try (TcpFixture entrance = TcpFixture.plain(socket -> session.accept(origin, SocketConnection.of(socket)));
                Socket socket = new Socket(InetAddress.getLoopbackAddress(), entrance.port())) {
            socket.getOutputStream()
                    .write(("GET " + uri.getRawPath() + " HTTP/1.1\r\nHost: a\r\nConnection: close\r\nAccept: " + accept
                                    + "\r\n\r\n")
                            .getBytes(UTF_8));
            byte[] reply = socket.getInputStream().readAllBytes();
            String text = new String(reply, StandardCharsets.ISO_8859_1);
            return new Reply(Integer.parseInt(text.substring(9, 12)), text.substring(text.indexOf("\r\n\r\n") + 4));
        }
    }

    private String problems() {
        return String.join("\n", session.drainProblems());
    }

    private void list(String... links) {
        pip.serve(
                "/simple/lib/",
                page(
                        "text/html",
                        Stream.of(links)
                                .map(link -> "<a href='" + link + "'>x</a>")
                                .collect(Collectors.joining())
                                .getBytes(UTF_8)));
    }

    @Test
    void aLockedFileIsServedWithNoPageAskedForAndTheGuestsPathGoesNowhere() throws Exception {
        byte[] wheel = pip.add(FixturePackage.of("lib", "1.0"));
        byte[] source = pip.add(FixturePackage.of("two-words", "2.0").installScript("true"));
        byte[] tarball = npm.add(FixturePackage.of("@team/tool", "1.0.0"));
        start("", "", "");

        assertThat(get("https://files.test/private/" + WHEEL).body()).isEqualTo(wheel);
        assertThat(get("https://files.test/private/" + WHEEL + ".metadata").text())
                .contains("Name: lib");
        assertThat(get("https://files.test/private/two_words-2.0.tar.gz").body())
                .isEqualTo(source);
        assertThat(get("https://registry.test/@team/tool/-/tool-1.0.0.tgz").body())
                .isEqualTo(tarball);
        assertThat(get("https://yarn.test/@team/tool/-/tool-1.0.0.tgz").body()).isEqualTo(tarball);
        assertThat(pip.requests()).noneMatch(path -> path.contains("private"));
        assertThat(problems()).isEmpty();
    }

    @Test
    void theRulesBindLockedFilesAndARefusedNameIsNotAskedFor() throws Exception {
        pip.add(FixturePackage.of("lib", "1.0"));
        npm.add(FixturePackage.of("lib", "1.0.0"));
        start("deny: ['lib<2', bad]", "allow: ['lib@2']", "");

        for (String url : List.of(
                "https://files.test/" + WHEEL,
                "https://files.test/" + WHEEL + ".metadata",
                "https://files.test/bad-1.0.tar.gz",
                "https://yarn.test/lib/-/lib-1.0.0.tgz",
                "https://registry.test/other")) {
            assertThat(get(url).status()).as(url).isEqualTo(403);
        }
        assertThat(get("https://index.test/pypi/lib/1.0/json").status()).isEqualTo(404);
        assertThat(get("https://registry.test/lib/1.0.0").status()).isEqualTo(404);
        assertThat(problems()).contains("deny has 'lib<2'", "deny has 'bad'", "allow has only 'lib@2'");
        assertThat(pip.requests()).containsExactly("/simple/lib/");
        assertThat(npm.requests()).containsExactly("/lib");

        start("mode: off", "mode: off", "");
        assertThat(get("https://files.test/" + WHEEL).text()).contains("Refused every pip package");
        assertThat(get("https://registry.test/lib").text()).contains("Refused every npm package");
    }

    @Test
    void nothingButPackagesIsServedAndNoOtherNameOrPort() throws Exception {
        start("", "", "");

        for (String url : List.of(
                "https://index.test/",
                "https://index.test/simple/",
                "https://index.test/account/login/",
                "https://files.test/lib/",
                "https://registry.test/-/whoami")) {
            assertThat(get(url).status()).as(url).isEqualTo(404);
        }
        assertThat(pip.requests()).isEmpty();
        assertThat(npm.requests()).isEmpty();
        assertThat(session.answersFor(new Host.Name("corp.test"))).isFalse();
        assertThat(session.originAt(Endpoint.parse("index.test:22", 0))).isEmpty();
    }

    @Test
    void aPageHasEveryPlatformsFilesUnderTheLinksThatALockFileHolds() throws Exception {
        String windows = "lib-1.0-cp313-cp313-win_amd64.whl";
        String mirror = named(pip.origin(), "mirror.test");
        String elsewhere = named(second.origin(), "store.test") + "/a/lib-1.0.tar.gz";
        list(
                "/below" + LAYOUT + windows,
                elsewhere,
                "/a/lib-2.0.tar.gz?token=passing",
                pip.origin() + "/lib-3.0.tar.gz");
        second.serve("/a/lib-1.0.tar.gz", page("a/b", "stored".getBytes(UTF_8)));
        pip.serve("/a/lib-2.0.tar.gz", page("a/b", "signed".getBytes(UTF_8)));
        start("", "", "");

        assertThat(session.answersFor(new Host.Name("store.test"))).isFalse();
        assertThat(get("https://index.test/simple/lib/").json().findValuesAsText("url"))
                .containsExactly(
                        "https://files.test" + LAYOUT + windows,
                        elsewhere,
                        "https://index.test/simple/lib/lib-2.0.tar.gz",
                        "https://index.test/simple/lib/lib-3.0.tar.gz");
        assertThat(get(mirror + "/simple/lib/").json().findValuesAsText("url"))
                .startsWith(mirror + "/below" + LAYOUT + windows);
        assertThat(get(elsewhere).text()).isEqualTo("stored");
        assertThat(get("https://index.test/simple/lib/lib-2.0.tar.gz").text()).isEqualTo("signed");
    }

    @Test
    void poetryIsGivenAReleaseThoughTheRegistryHasOnlyPages() throws Exception {
        byte[] wheel = pip.add(FixturePackage.of("lib", "1.0").needs("six>=1"));
        pip.add(FixturePackage.of("lib", "2.0")
                .needs("other")
                .installScript("true")
                .yanked());
        start("", "", "");

        JsonNode release = get("https://index.test/pypi/Lib/1.0.0/json").json();
        assertThat(release.at("/info/requires_dist")).hasToString("[\"six>=1\"]");
        assertThat(release.findValuesAsText("sha256")).containsExactly(Hashes.of(wheel));
        assertThat(get(release.at("/urls/0/url").asText()).body()).isEqualTo(wheel);
        assertThat(get("https://index.test/pypi/lib/2.0/json").text())
                .contains("\"requires_dist\":[\"other\"]", "\"yanked\":true", "\"packagetype\":\"sdist\"");
    }

    @Test
    void anNpmDocumentKeepsWhatLockFilesHoldAndLinksToTheNameThatWasAsked() throws Exception {
        npm.serve("/lib", page("application/json", """
                {"dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": {"license": "MIT", "funding": "x", "readme": "long",
                 "dist": {"tarball": "https://mirror.test/lib/-/lib-1.0.0.tgz", "integrity": "sha512-AA==", "shasum": "ab",
                          "signatures": [{"keyid": "k"}]}}}}
                """.getBytes(UTF_8)));
        start("", "", "");

        assertThat(get("https://yarn.test/lib", "application/json").text())
                .contains("https://yarn.test/lib/-/lib-1.0.0.tgz", "MIT", "funding", "sha512-AA==", "shasum", "keyid")
                .doesNotContain("readme", "mirror");
        assertThat(npm.received().get(0).header("Accept")).isEqualTo("application/json");
        assertThat(get("https://registry.test/lib/latest")
                        .json()
                        .path("version")
                        .asText())
                .isEqualTo("1.0.0");
    }

    @Test
    void cacheOnlyServesATarballWhicheverKindOfDocumentListedIt() throws Exception {
        byte[] tarball = npm.add(FixturePackage.of("lib", "1.0.0"));
        start("", "", "");
        get("https://registry.test/lib", "application/json");
        get("https://registry.test/lib/-/lib-1.0.0.tgz");
        start("", "mode: cache-only", "");

        assertThat(get("https://registry.test/lib/-/lib-1.0.0.tgz").body()).isEqualTo(tarball);
        assertThat(get("https://registry.test/absent").text()).contains("cache-only");
        assertThat(npm.requests()).hasSize(2);
    }

    @Test
    void aScopeComesFromItsOwnRegistryWhichAloneGetsItsCredentials() throws Exception {
        byte[] own = scoped.add(FixturePackage.of("@corp/tool", "1.0.0"));
        npm.add(FixturePackage.of("@corp/absent", "1.0.0"));
        npm.add(FixturePackage.of("lib", "1.0.0"));
        String corp = named(scoped.url(), "corp.test");
        String download = "/download/@corp/tool/1.0.0/0a1b";
        scoped.serve(download, page("a/b", own));
        scoped.serve(
                "/@corp/tool",
                page(
                        "application/json",
                        ("{\"versions\": {\"1.0.0\": {\"dist\": {\"tarball\": \"" + download + "\"}}}}")
                                .getBytes(UTF_8)));
        start(
                "",
                "deny: ['@corp/bad'], scopes: {'@corp': {registry: '" + corp
                        + "', credentials: TOKEN, aliases: ['https://old.test']}}",
                "");

        assertThat(get("https://registry.test/@corp%2ftool").json().findValuesAsText("tarball"))
                .containsExactly(corp + download);
        assertThat(get(corp + "/@corp/tool/-/tool-1.0.0.tgz").body()).isEqualTo(own);
        assertThat(get("https://old.test" + download).body()).isEqualTo(own);
        assertThat(get("https://registry.test/@corp/absent").status()).isEqualTo(404);
        assertThat(get("https://registry.test/@Corp/absent").status()).isEqualTo(404);
        assertThat(get(corp + "/@corp/bad").status()).isEqualTo(403);
        assertThat(get(corp + "/lib").status()).isEqualTo(200);
        assertThat(scoped.received().get(0).header("Authorization")).isEqualTo("Bearer token-value");
        assertThat(npm.requests()).containsExactly("/lib");
        assertThat(npm.received().get(0).headers()).doesNotContainKey("Authorization");
    }

    @Test
    void aSecondIndexAnswersForItsPackagesAndUnderItsOwnName() throws Exception {
        byte[] own = second.add(FixturePackage.of("corp-app", "1.0"));
        pip.add(FixturePackage.of("corp-app", "9.0"));
        byte[] ofSecond = second.add(FixturePackage.of("lib", "1.0").file("a.py", ""));
        byte[] ofMain = pip.add(FixturePackage.of("lib", "1.0"));
        String corp = named(second.url(), "corp.test");
        start("", "", "");
        String alone = session.account(PackageManager.PIP);
        start("indexes: [{registry: '" + corp + "', credentials: TOKEN, packages: [Corp_*]}]", "", "");

        assertThat(get(onlyLink("https://index.test/simple/corp-app/")).body()).isEqualTo(own);
        assertThat(get(onlyLink("https://index.test/simple/lib/")).body()).isEqualTo(ofMain);
        assertThat(get(onlyLink(corp + "/lib/")).body()).isEqualTo(ofSecond);
        assertThat(second.received())
                .allMatch(request -> request.header("Authorization").equals("Bearer token-value"));
        assertThat(pip.requests()).noneMatch(path -> path.contains("corp"));
        assertThat(session.account(PackageManager.PIP))
                .as("what a reused layer has to match")
                .isNotEqualTo(alone);
    }

    @Test
    void ofTwoIndexesOnOneHostTheOneWithTheVeryLinkAnswers() throws Exception {
        String mirror = named(pip.origin(), "mirror.test");
        byte[] ofMain = pip.add(FixturePackage.of("lib", "1.0"));
        pip.serve("/team/lib/", page("text/html", ("<a href='/blobs/" + WHEEL + "'>x</a>").getBytes(UTF_8)));
        pip.serve("/blobs/" + WHEEL, page("a/b", "the team's".getBytes(UTF_8)));
        start("indexes: [{registry: '" + mirror + "/team', packages: []}]", "", "");

        assertThat(get(mirror + "/blobs/" + WHEEL).text()).isEqualTo("the team's");
        assertThat(get(mirror + "/files/" + WHEEL).body()).isEqualTo(ofMain);
    }

    private String onlyLink(String page) throws IOException {
        List<String> links = get(page).json().findValuesAsText("url");
        assertThat(links).hasSize(1);
        return links.get(0);
    }

    @Test
    void whereEgressReachesTheRegistryItselfClientsAreSentToTheCachesOwnName() throws Exception {
        start("", "", "allow: [other.test]");
        assertThat(session.clientSettings())
                .containsEntry("PIP_INDEX_URL", "https://index.test/simple/")
                .doesNotContainKeys(
                        "UV_DEFAULT_INDEX", "npm_config_registry", "npm_config_omit_lockfile_registry_resolved");

        start("", "", "allow: ['*'], deny: [registry.test, yarn.test]");
        assertThat(session.clientSettings()).containsKey("UV_DEFAULT_INDEX").doesNotContainKey("npm_config_registry");
    }
}
