package dev.bulkhead.runtime.registry;

import static dev.bulkhead.runtime.fixtures.RegistryFixture.page;
import static dev.bulkhead.runtime.fixtures.RegistryFixture.status;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpHandler;
import dev.bulkhead.policy.egress.Network;
import dev.bulkhead.runtime.fixtures.FixturePackage;
import dev.bulkhead.runtime.fixtures.NpmRegistry;
import dev.bulkhead.runtime.fixtures.ProxyFixture;
import dev.bulkhead.runtime.fixtures.TestCa;
import dev.bulkhead.runtime.fixtures.WebFixture;
import java.io.IOException;
import java.net.InetAddress;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class UpstreamTest {
    private static final String TARBALL = "/npm/lib/-/lib-1.0.0.tgz";
    private static final String UPSTREAM = "/files/lib-1.0.0.tgz";
    private static final HttpHandler EMPTY = page("application/json", "{}".getBytes(UTF_8));

    @TempDir
    Path folder;

    private NpmRegistry npm;
    private byte[] tarball;
    private CacheFixture bench;

    @BeforeEach
    void start() throws Exception {
        npm = new NpmRegistry();
        tarball = npm.add(FixturePackage.of("lib", "1.0.0").largeFile("data", 200_000));
        serve(npm.url(), "");
    }

    @AfterEach
    void stop() throws Exception {
        bench.close();
        npm.close();
    }

    private void serve(String registry, String more) throws IOException {
        if (bench != null) {
            bench.close();
        }
        bench = new CacheFixture(folder, "packages:\n  npm:\n    registry: '" + registry + "'\n" + more);
    }

    private HttpHandler cut() {
        return exchange -> {
            exchange.sendResponseHeaders(200, tarball.length);
            exchange.getResponseBody().write(tarball, 0, 100_000);
            throw new IOException("cut");
        };
    }

    @Test
    void passingFaultsAreTriedAgain() throws Exception {
        npm.failNext("/lib", status(429, "Retry-After", "0"), status(503));
        npm.failNext(UPSTREAM, cut());

        assertThat(bench.get(TARBALL).body()).isEqualTo(tarball);
        assertThat(bench.problems()).isEmpty();
    }

    @Test
    void aDownloadThatIsAlwaysCutIsNeitherServedNorKept() throws Exception {
        npm.failNext(UPSTREAM, cut(), cut(), cut());

        assertThat(bench.get(TARBALL).statusCode()).isEqualTo(424);
        assertThat(bench.problems()).contains("Could not get the npm package lib 1.0.0", "Try again later");
        assertThat(folder.resolve("package-cache")).isDirectoryNotContaining("glob:**.draft");
        assertThat(bench.get(TARBALL).body()).isEqualTo(tarball);
    }

    @Test
    void aLongPauseIsReportedAndNotWaitedFor() throws Exception {
        npm.failNext("/lib", status(429, "Retry-After", "3600"));

        assertThat(bench.get("/npm/lib").statusCode()).isEqualTo(424);
        assertThat(bench.problems()).contains("status 429, asking for a pause of 3600 s");
        assertThat(npm.requests()).hasSize(1);
    }

    @Test
    void aFileThatFailsItsHashIsNeitherServedNorKept() throws Exception {
        npm.failNext(UPSTREAM, page("x/y", new byte[10]));

        assertThat(bench.get(TARBALL).statusCode()).isEqualTo(403);
        assertThat(bench.problems()).contains("its sha512 hash is", "damaged or was replaced");
        assertThat(bench.get(TARBALL).body()).isEqualTo(tarball);
    }

    @Test
    void aStoredIndexIsCheckedAndServesWhileTheRegistryIsDownButNotOnceItIsGone() throws Exception {
        bench.get(TARBALL);
        serve(npm.url(), "");
        assertThat(bench.get(TARBALL).body()).isEqualTo(tarball);
        assertThat(npm.requests()).containsExactly("/lib", UPSTREAM, "/lib");
        assertThat(npm.received().get(2).header("If-None-Match")).isNotEmpty();

        serve(npm.url(), "");
        npm.serve("/lib", status(500));
        assertThat(bench.get(TARBALL).body()).isEqualTo(tarball);
        assertThat(bench.problems()).contains("status 500", "used the copy");

        serve(npm.url(), "");
        npm.serve("/lib", status(404));
        assertThat(bench.get(TARBALL).statusCode()).isEqualTo(404);
    }

    @Test
    void anIndexThatIsNotJsonIsReported() throws Exception {
        npm.serve("/lib", page("text/html", "<html>Sign in</html>".getBytes(UTF_8)));

        assertThat(bench.get("/npm/lib").statusCode()).isEqualTo(424);
        assertThat(bench.problems()).contains("cannot be read");
    }

    @Test
    void redirectsEndAndLeadOnlyToTheWeb() throws Exception {
        npm.serve("/loop", status(302, "Location", "/loop"));
        npm.serve("/local", status(302, "Location", "file:///nothing"));
        npm.serve("/moved", status(301, "Location", "lib"));

        assertThat(bench.get("/npm/moved").statusCode()).isEqualTo(200);
        assertThat(bench.get("/npm/loop").statusCode()).isEqualTo(424);
        assertThat(bench.get("/npm/local").statusCode()).isEqualTo(424);
        assertThat(bench.problems()).contains("more than 5 times", "no http or https address");
    }

    @Test
    void anotherPrivateOriginNeedsNetworkHostsAndGetsNoCredentials() throws Exception {
        Files.writeString(folder.resolve("token"), "s3cret-token\n");
        String signedIn = "    credentials: TOKEN\nsecrets: {TOKEN: {from-file: token}}\n";
        try (NpmRegistry files = new NpmRegistry()) {
            files.serve("/blob", page("x/y", tarball));
            npm.failNext(UPSTREAM, status(302, "Location", files.origin() + "/blob"));
            npm.serve(UPSTREAM, status(302, "Location", files.origin().replace("127.0.0.1", "files.test") + "/blob"));
            serve(npm.url(), signedIn + "network: {hosts: {files.test: 127.0.0.1}}");

            assertThat(bench.get(TARBALL).statusCode()).isEqualTo(403);
            assertThat(bench.problems()).contains("private address", "network.hosts");
            assertThat(files.requests()).isEmpty();
            assertThat(bench.get(TARBALL).body()).isEqualTo(tarball);
            assertThat(files.received().get(0).header("Authorization")).isEmpty();
            assertThat(npm.received())
                    .allMatch(request -> request.header("Authorization").equals("Bearer s3cret-token"));
        }
    }

    @Test
    void aPasswordInTheAddressGoesUpstreamAndNowhereElse() throws Exception {
        serve(npm.url().replace("://", "://me:p%40ss@"), "");
        npm.serve("/private", status(401));

        assertThat(new String(bench.get("/npm/lib").body(), UTF_8))
                .contains("1.0.0")
                .doesNotContain("me:p");
        assertThat(npm.received().get(0).header("Authorization")).isEqualTo("Basic bWU6cEBzcw==");
        assertThat(bench.get("/npm/private").statusCode()).isEqualTo(403);
        assertThat(bench.problems())
                .contains("status 401", "check its credentials")
                .doesNotContain("me:p");

        serve(npm.url(), "    mode: cache-only");
        assertThat(bench.get("/npm/lib").statusCode())
                .as("stored for that account alone")
                .isEqualTo(403);
    }

    @Test
    void tlsNeedsATrustedCertificateAndIsNeverLeft() throws Exception {
        TestCa ca = new TestCa();
        Files.writeString(folder.resolve("ca.pem"), ca.pem());
        try (WebFixture secure = WebFixture.https(ca, "registry.test")) {
            secure.route("/lib", closing(EMPTY)).route("/down", closing(status(302, "Location", npm.url() + "/lib")));
            String hosts = "network:\n  hosts: {registry.test: 127.0.0.1, other.test: 127.0.0.1}\n";
            serve("https://registry.test:" + secure.port(), hosts);
            assertThat(bench.get("/npm/lib").statusCode()).isEqualTo(424);
            assertThat(bench.problems()).contains("network.extra-ca");

            serve("https://other.test:" + secure.port(), hosts + "  extra-ca: ca.pem");
            assertThat(bench.get("/npm/lib").statusCode()).as("the wrong name").isEqualTo(424);

            serve("https://registry.test:" + secure.port(), hosts + "  extra-ca: ca.pem");
            assertThat(bench.get("/npm/lib").statusCode()).isEqualTo(200);
            assertThat(bench.get("/npm/down").statusCode()).isEqualTo(403);
            assertThat(bench.problems()).contains("from https to http");
        }
    }

    @Test
    void theCompanysProxyIsUsedWithItsCredentials() throws Exception {
        TestCa ca = new TestCa();
        Files.writeString(folder.resolve("ca.pem"), ca.pem());
        Files.writeString(folder.resolve("login"), "me:proxy-password");
        try (WebFixture secure = WebFixture.https(ca, "registry.invalid").route("/lib", closing(EMPTY));
                ProxyFixture proxy =
                        new ProxyFixture(Map.of("registry.invalid:443", secure.port()), "me:proxy-password")) {
            String network =
                    "secrets: {LOGIN: {from-file: login}}\nnetwork: {extra-ca: ca.pem, proxy: {url: 'http://127.0.0.1:"
                            + proxy.port() + "'%s}}";
            serve("https://registry.invalid", network.formatted(""));
            assertThat(bench.get("/npm/lib").statusCode()).isNotEqualTo(200);
            assertThat(bench.problems()).contains("407");

            serve("https://registry.invalid", network.formatted(", credentials: LOGIN"));
            assertThat(bench.get("/npm/lib").statusCode()).isEqualTo(200);
        }
    }

    private static HttpHandler closing(HttpHandler handler) {
        return exchange -> {
            handler.handle(exchange);
            exchange.close();
        };
    }

    @ParameterizedTest
    @CsvSource(textBlock = """
            https://files.test/a,      93.184.216.34,   true
            https://files.test/a,      10.0.0.5,        true
            https://files.test:8443/a, 10.0.0.5,        false
            http://files.test:443/a,   10.0.0.5,        false
            https://files.test/a,      10.0.0.6,        false
            https://files.test/a,      169.254.169.254, false
            https://files.test/a,      ::1,             false
            """)
    void aLinkMayLeadToAPublicAddressOrToAStockRegistrysOwnServer(URI link, String address, boolean allowed)
            throws Exception {
        Network network = new Network(Map.of(), Optional.empty(), Optional.empty());
        List<InetAddress> ofRegistry = List.of(InetAddress.getByName("10.0.0.5"));

        InetAddress found = InetAddress.getByName(address);
        Registry registry = Registry.at(URI.create("https://registry.test/"), false);

        assertThat(OriginAddressRule.allows(network, link, found, registry.whereDefaultIs(registry.base()), ofRegistry))
                .isEqualTo(allowed);
        assertThat(OriginAddressRule.allows(
                        network, link, found, registry.whereDefaultIs(URI.create("https://stock.test")), ofRegistry))
                .isEqualTo(Network.isPublic(found));
    }
}
