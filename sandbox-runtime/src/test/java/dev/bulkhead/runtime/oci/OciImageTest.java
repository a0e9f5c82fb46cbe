package dev.bulkhead.runtime.oci;

import static dev.bulkhead.runtime.fixtures.RegistryFixture.page;
import static dev.bulkhead.runtime.fixtures.RegistryFixture.status;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.net.httpserver.HttpHandler;
import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.loader.PolicyLoader;
import dev.bulkhead.policy.templates.ImageReference;
import dev.bulkhead.runtime.egress.Egress;
import dev.bulkhead.runtime.fixtures.FixtureImage;
import dev.bulkhead.runtime.fixtures.ImageLayer;
import dev.bulkhead.runtime.fixtures.TestCa;
import dev.bulkhead.runtime.fixtures.WebFixture;
import dev.bulkhead.runtime.registry.Origin;
import dev.bulkhead.runtime.secrets.SecretStore;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import javax.net.ssl.SSLContext;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class OciImageTest {
    @TempDir
    private Path folder;

    private final FixtureImage image = new FixtureImage(
            "amd64",
            List.of("A=b=c", "not a variable"),
            new ImageLayer().file("gzip", "1"),
            new ImageLayer().file("zstd", "2"),
            new ImageLayer().file("plain", "3"));
    private final String firstLayer = image.blobs.keySet().iterator().next();
    private final Map<String, HttpHandler> parts = new ConcurrentHashMap<>();
    private final WebFixture registry = WebFixture.http();
    private final WebFixture other = WebFixture.http();
    private final List<String> requests = new CopyOnWriteArrayList<>();
    private volatile Optional<String> challenge = Optional.empty();

    OciImageTest() throws IOException {
        image.blobs.forEach((digest, content) -> parts.put("blobs/" + digest, page("a/b", content)));
        parts.put("manifests/1", page("a/b", image.index("amd64")));
        parts.put("manifests/" + FixtureImage.digest(image.manifest), page("a/b", image.manifest));
        serveImage(registry);
    }

    private void serveImage(WebFixture server) {
        route(server, "/v2/team/app/", exchange -> {
            String part = exchange.getRequestURI().getPath().substring("/v2/team/app/".length());
            boolean signedIn =
                    "Bearer granted".equals(exchange.getRequestHeaders().getFirst("Authorization"));
            (challenge.isPresent() && !signedIn
                            ? status(401, "WWW-Authenticate", challenge.get())
                            : parts.getOrDefault(part, status(404)))
                    .handle(exchange);
        });
    }

    private void route(WebFixture server, String prefix, HttpHandler handler) {
        server.route(prefix, exchange -> {
            requests.add(exchange.getRequestURI().getPath() + " "
                    + exchange.getRequestHeaders().getFirst("Authorization"));
            try (exchange) {
                handler.handle(exchange);
            }
        });
    }

    @AfterEach
    void stop() {
        registry.close();
        other.close();
    }

    private OciImage pull(String version, Optional<String> login) throws IOException, GeneralSecurityException {
        Policy policy = PolicyLoader.load(
                Files.writeString(folder.resolve("policy.yaml"), "network: {hosts: {other.test: 127.0.0.1}}"));
        ImageReference reference = ImageReference.parse("http://127.0.0.1:" + registry.port() + "/team/app" + version);
        Origin origin = new Origin(
                reference.registry(), policy.network(), new SecretStore(policy, Map.of()), SSLContext.getDefault());
        return OciImage.pull(reference, login, origin, Files.createTempDirectory(folder, ""), 1000, step -> {});
    }

    private OciImage pull(String version) throws IOException, GeneralSecurityException {
        return pull(version, Optional.empty());
    }

    private OciImage open(Path archive) throws IOException {
        return OciImage.open(archive, Files.createTempDirectory(folder, ""), 1000, step -> {});
    }

    private static void assertWhole(OciImage read) throws IOException {
        assertThat(read.tree().text("/gzip")
                        + read.tree().text("/zstd")
                        + read.tree().text("/plain"))
                .isEqualTo("123");
        assertThat(read.environment()).isEqualTo(Map.of("A", "b=c"));
    }

    @Test
    void anIndexLeadsToTheImageForThisProcessor() throws Exception {
        OciImage read = pull(":1");
        assertWhole(read);
        assertThat(read.name()).endsWith("/team/app:1@" + FixtureImage.digest(image.manifest));

        parts.put("manifests/1", page("a/b", image.index("arm64")));
        assertThatThrownBy(() -> pull(":1"))
                .hasMessageContaining("nothing for linux/amd64, only 'linux/s390x, linux/arm64'");
        assertThatThrownBy(() -> pull(":2")).hasMessageContaining("has no manifests/2 in team/app");
    }

    /** An entry that is not {@code ours} names a manifest that nobody has, so choosing it fails. */
    private String entry(boolean ours, String variant, String name) {
        return """
                {"digest": "%s", "platform": {"os": "linux", "architecture": "amd64", "variant": "%s"},
                 "annotations": {"org.opencontainers.image.ref.name": "%s"}}""".formatted(FixtureImage.digest(ours ? image.manifest : new byte[0]), variant, name);
    }

    private static byte[] index(String... entries) {
        return ("{\"manifests\": " + List.of(entries) + "}").getBytes(UTF_8);
    }

    @Test
    void ofSeveralEntriesForThisProcessorTheFirstWithTheLowestVariantIsTaken() throws Exception {
        for (byte[] index : List.of(
                index(entry(true, "", "a"), entry(false, "", "b")),
                index(entry(false, "v3", "a"), entry(true, "v1", "a"), entry(false, "", "a")),
                index(entry(false, "v3", "a"), entry(true, "v2", "a")))) {
            parts.put("manifests/1", page("a/b", index));
            assertWhole(pull(":1"));
        }
    }

    @Test
    void entriesOfTheWrongShapeInAnIndexArePassedOver() throws Exception {
        String odd = "{\"digest\": {}, \"platform\": \"any\", \"size\": \"large\", \"annotations\": []}";
        parts.put("manifests/1", page("a/b", index("null", "7", odd, entry(true, "", "a"))));
        assertWhole(pull(":1"));
    }

    @Test
    void anArchiveMayHoldTwoBuildsOfOneImageButNotTwoImages() throws Exception {
        Path file = folder.resolve("layout.tar");
        assertWhole(open(image.writeLayout(file, index(entry(true, "", "a"), entry(false, "", "a")))));
        assertThatThrownBy(() -> open(image.writeLayout(file, index(entry(true, "", "a"), entry(false, "", "b")))))
                .hasMessageContaining("Save one alone");
    }

    @Test
    void aPinnedManifestAndEveryBlobMustMatchTheirDigests() throws Exception {
        String pinned = FixtureImage.digest(image.manifest);
        assertWhole(pull(":ignored@" + pinned));

        parts.put("blobs/" + firstLayer, page("a/b", new byte[10]));
        assertThatThrownBy(() -> pull("@" + pinned)).hasMessageContaining("should have the digest " + firstLayer);
        parts.put("blobs/" + firstLayer, page("a/b", new byte[100_000]));
        assertThatThrownBy(() -> pull("@" + pinned)).hasMessageContaining("is larger than");
        parts.put("manifests/" + pinned, page("a/b", new FixtureImage(new ImageLayer()).manifest));
        assertThatThrownBy(() -> pull("@" + pinned)).hasMessageContaining("should have the digest " + pinned);
    }

    @Test
    void aDigestThatIsAPathIsNeverRequested() {
        parts.put("manifests/1", page("a/b", "{\"manifests\": [{\"digest\": \"../../x\"}]}".getBytes(UTF_8)));
        assertThatThrownBy(() -> pull(":1")).hasMessageContaining("is not a SHA-256 or SHA-512 digest");
        assertThat(requests).hasSize(1);
    }

    @Test
    void theLoginBuysATokenWhichNoRedirectCarriesAway() throws Exception {
        String basic = "Basic " + Base64.getEncoder().encodeToString("me:pass".getBytes(UTF_8));
        challenge = Optional.of("Bearer realm=\"http://127.0.0.1:" + registry.port() + "/token\",service=\"here\"");
        route(
                registry,
                "/token",
                exchange -> (basic.equals(exchange.getRequestHeaders().getFirst("Authorization"))
                                ? page("a/b", "{\"access_token\": \"granted\"}".getBytes(UTF_8))
                                : status(401))
                        .handle(exchange));
        route(other, "/store", page("a/b", image.blobs.getOrDefault(firstLayer, new byte[0])));
        parts.put("blobs/" + firstLayer, status(307, "Location", "http://other.test:" + other.port() + "/store"));

        assertWhole(pull(":1", Optional.of("me:pass")));
        assertThat(requests).contains("/v2/team/app/blobs/" + firstLayer + " Bearer granted", "/store null");
        assertThatThrownBy(() -> pull(":1")).hasMessageContaining("wants a login");
        assertThatThrownBy(() -> pull(":1", Optional.of("me:wrong")))
                .hasMessageContaining("refused the login")
                .hasMessageNotContaining("wrong");
    }

    private OciImage pullOverTls(String host, int port, String moreNetwork) throws IOException {
        Policy policy = PolicyLoader.load(Files.writeString(
                folder.resolve("policy.yaml"),
                "network: {hosts: {images.test: 127.0.0.1, login.test: 127.0.0.1, other.test: 127.0.0.1}" + moreNetwork
                        + "}"));
        ImageReference reference = ImageReference.parse(host + ":" + port + "/team/app:1");
        try (Egress egress = new Egress(policy, new SecretStore(policy, Map.of()))) {
            Origin origin = new Origin(reference.registry(), policy.network(), egress.secrets(), egress.upstreamTls());
            return OciImage.pull(
                    reference, Optional.of("me:pass"), origin, Files.createTempDirectory(folder, ""), 1000, step -> {});
        }
    }

    @Test
    void overTlsTheLoginGoesOnlyToATrustedTokenServiceWithTheScopeThatWasAskedFor() throws Exception {
        TestCa ca = new TestCa();
        Files.writeString(folder.resolve("ca.pem"), ca.pem());
        String trusted = ", extra-ca: ca.pem";
        try (WebFixture secure = WebFixture.https(ca, "images.test", "login.test")) {
            serveImage(secure);
            route(
                    secure,
                    "/token",
                    exchange -> (exchange.getRequestURI()
                                            .getQuery()
                                            .equals("service=here&scope=repository:real/app:pull")
                                    ? page("a/b", "{\"token\": \"granted\"}".getBytes(UTF_8))
                                    : status(400))
                            .handle(exchange));
            String offer =
                    "Basic realm=\"x\", Bearer realm=\"%s/token\",service=\"here\",scope=\"repository:real/app:pull\"";

            challenge = Optional.of(offer.formatted("http://other.test:" + other.port()));
            assertThatThrownBy(() -> pullOverTls("images.test", secure.port(), ""))
                    .hasMessageContaining("network.extra-ca");
            assertThatThrownBy(() -> pullOverTls("other.test", secure.port(), trusted))
                    .hasMessageContaining("other.test> doesn't match");
            assertThatThrownBy(() -> pullOverTls("images.test", secure.port(), trusted))
                    .hasMessageContaining("not a plain https://");
            assertThat(other.received()).isEmpty();

            challenge = Optional.of(offer.formatted("https://login.test:" + secure.port()));
            assertWhole(pullOverTls("images.test", secure.port(), trusted));
            assertThat(requests)
                    .filteredOn(request -> request.contains("Basic"))
                    .containsExactly("/token Basic bWU6cGFzcw==");
        }
    }

    @Test
    void aLayerThatIsCutShortIsFetchedThreeTimes() throws Exception {
        byte[] layer = image.blobs.getOrDefault(firstLayer, new byte[0]);
        AtomicInteger cuts = new AtomicInteger(2);
        parts.put("blobs/" + firstLayer, exchange -> {
            exchange.sendResponseHeaders(200, layer.length);
            exchange.getResponseBody().write(layer, 0, cuts.getAndDecrement() > 0 ? 10 : layer.length);
            exchange.getResponseBody().flush();
            exchange.getResponseBody().close();
        });
        assertWhole(pull(":1"));

        cuts.set(3);
        assertThatThrownBy(() -> pull(":1")).hasMessageContaining("Premature end");
    }

    @Test
    void aConnectionThatEndsWithNoAnswerIsTriedThreeTimes() throws Exception {
        AtomicInteger silences = new AtomicInteger(2);
        parts.put("manifests/1", exchange -> {
            if (silences.getAndDecrement() > 0) {
                throw new IOException("the server drops the connection");
            }
            page("a/b", image.manifest).handle(exchange);
        });
        assertWhole(pull(":1"));

        silences.set(3);
        assertThatThrownBy(() -> pull(":1")).hasMessageContaining("failed to respond");
    }

    @Test
    void aRedirectToAPrivateAddressThatThePolicyDoesNotNameIsRefused() {
        parts.put("blobs/" + firstLayer, status(307, "Location", "http://127.0.0.1:" + other.port() + "/store"));
        assertThatThrownBy(() -> pull(":1")).hasMessageContaining("private address");
        assertThat(other.received()).isEmpty();
    }

    @Test
    void aBusyRegistryIsAskedThreeTimes() throws Exception {
        AtomicInteger refusals = new AtomicInteger(2);
        parts.put(
                "manifests/1",
                exchange -> (refusals.getAndDecrement() > 0
                                ? status(429, "Retry-After", "0")
                                : page("a/b", image.manifest))
                        .handle(exchange));
        assertWhole(pull(":1"));
        refusals.set(3);
        assertThatThrownBy(() -> pull(":1")).hasMessageContaining("answered 429");
    }

    @Test
    void bothKindsOfArchiveAreReadAndChecked() throws IOException {
        Path archive = folder.resolve("image.tar");
        assertWhole(open(image.writeLayout(archive)));
        assertWhole(open(image.writeSaved(archive, "")));

        assertThatThrownBy(() -> open(image.writeSaved(archive, "changed")))
                .hasMessageContaining("should have the digest");
        image.blobs.remove(firstLayer);
        assertThatThrownBy(() -> open(image.writeLayout(archive))).hasMessageContaining("the archive lacks");
        assertThatThrownBy(() -> open(Files.write(archive, new ImageLayer().toTar())))
                .hasMessageContaining("not a saved image");
        assertThatThrownBy(() -> open(new FixtureImage("arm64", List.of(), new ImageLayer()).writeLayout(archive)))
                .hasMessageContaining("it is for 'linux/arm64'");
    }
}
