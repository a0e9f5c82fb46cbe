package dev.bulkhead.server.http;

import static dev.bulkhead.server.support.Web.SESSION;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.server.auth.Role;
import dev.bulkhead.server.auth.TokenStore;
import dev.bulkhead.server.protocol.Caller;
import dev.bulkhead.server.support.ServerProcess;
import dev.bulkhead.server.support.Transcript;
import dev.bulkhead.server.support.Web;
import dev.bulkhead.server.support.Wire;
import io.restassured.response.Response;
import java.net.http.HttpClient;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyStore;
import java.time.Instant;
import java.time.InstantSource;
import java.util.List;
import java.util.Optional;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.TrustManagerFactory;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Tokens that end, a certificate that is renewed and an orderly stop, on one server that speaks TLS. */
@Timeout(180)
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class AccessIT {
    private static final Caller CALLER = new Caller("red", "one");

    @TempDir
    static Path home;

    private static TestCertificate first;
    private static TestCertificate renewed;
    private static ServerProcess server;
    private static TokenStore tokens;
    private static Web web;

    @BeforeAll
    static void start() throws Exception {
        first = TestCertificate.of("EC");
        renewed = TestCertificate.of("RSA");
        Path certificate = Files.writeString(home.resolve("cert.pem"), first.certificatePem());
        Path key = Files.writeString(home.resolve("key.pem"), first.keyPem());
        server = ServerProcess.builder(home.resolve("state"))
                .fixtureTools()
                .flags("--tls-cert", certificate.toString(), "--tls-key", key.toString(), "--stop-timeout", "10m")
                .env("BULKHEAD_KEEP_ALIVE", "100ms")
                .env("QUARKUS_TLS_SERVE_ALPN", "true")
                .env("QUARKUS_TLS_SERVE_PROTOCOLS", "TLSv1.3")
                .serve();
        tokens = new TokenStore(home.resolve("state"), InstantSource.system());
        web = connect();
    }

    @AfterAll
    static void stop() throws InterruptedException {
        server.kill();
    }

    private static Web connect() throws Exception {
        KeyStore trusted = KeyStore.getInstance("PKCS12");
        trusted.load(null, null);
        trusted.setCertificateEntry("first", first.certificate());
        trusted.setCertificateEntry("renewed", renewed.certificate());
        TrustManagerFactory trust = TrustManagerFactory.getInstance("PKIX");
        trust.init(trusted);
        SSLContext context = SSLContext.getInstance("TLS");
        context.init(null, trust.getTrustManagers(), null);
        return new Web(HttpClient.newBuilder().sslContext(context).build(), server.url(), server.token());
    }

    private static Object served() throws Exception {
        return connect().open("GET", "/health", "").sslSession().orElseThrow().getPeerCertificates()[0];
    }

    private static TokenStore.Issued create() throws Exception {
        return tokens.create(CALLER, Role.USER, Optional.empty(), event -> {});
    }

    private static Transcript startWaiting(Web as, String session, String name) throws InterruptedException {
        Transcript stream = as.stream("POST", "/mcp", Wire.call(1, "wait", name), SESSION, session);
        server.stderr().await(name + " started");
        return stream;
    }

    private static int ping(Web as, String session) {
        return as.send("POST", "/mcp", Wire.ping(9), SESSION, session).statusCode();
    }

    @Test
    void theBannerGivesANameThatTheCertificateHas() {
        assertThat(server.url().toString()).startsWith("https://localhost:");
        assertThat(ping(web, web.newSession())).isEqualTo(200);
    }

    @Test
    void aRenewedPairIsPickedUpOnceBothItsHalvesAreThere() throws Exception {
        Files.writeString(home.resolve("cert.pem"), renewed.certificatePem());
        server.stderr().await("is not the key of .* last good certificate stays");
        assertThat(served()).isEqualTo(first.certificate());

        Files.writeString(home.resolve("key.pem"), renewed.keyPem());
        server.stderr().await("now serving");
        assertThat(served()).isEqualTo(renewed.certificate());
        assertSpeaksOnlyHttp1();
    }

    @Test
    void bothVersionsOfTlsAreSpokenAndHttp2IsNotWhateverTheEnvironmentSays() throws Exception {
        assertSpeaksOnlyHttp1();
    }

    private static void assertSpeaksOnlyHttp1() throws Exception {
        for (String version : List.of("TLSv1.2", "TLSv1.3")) {
            HttpClient client = HttpClient.newBuilder()
                    .sslContext(connect().client().sslContext())
                    .sslParameters(new SSLParameters(null, new String[] {version}))
                    .version(HttpClient.Version.HTTP_2)
                    .build();
            assertThat(new Web(client, server.url(), null)
                            .open("GET", "/health", "")
                            .version())
                    .isEqualTo(HttpClient.Version.HTTP_1_1);
        }
    }

    @Test
    void revokingEndsThatTokensStreamsSessionsAndCallsAndSparesItsUsersOtherToken() throws Exception {
        TokenStore.Issued issued = create();
        Web leaked = web.as(issued.value());
        Web other = web.as(create().value());
        String session = leaked.newSession();
        String otherSession = other.newSession();
        Transcript call = startWaiting(leaked, session, "leaked");
        Transcript otherCall = startWaiting(other, otherSession, "spared");
        Transcript legacy = leaked.stream("GET", "/sse", "");

        tokens.revoke(issued.token().id(), event -> {});

        Response refused = leaked.get("/sse");
        assertThat(refused.statusCode()).isEqualTo(401);
        assertThat(refused.asString()).contains("revoked");
        assertThat(refused.header("WWW-Authenticate")).isEqualTo("Bearer realm=\"bulkhead\", error=\"invalid_token\"");
        server.stderr().await("leaked cancelled");
        assertThat(call.awaitEnd()).doesNotContain("happened");
        assertThat(legacy.awaitEnd()).contains("event: endpoint");
        assertThat(ping(other, session)).isEqualTo(404);
        other.send("POST", "/mcp", Wire.call(2, "signal", "spared"), SESSION, otherSession);
        assertThat(otherCall.awaitEnd()).contains("spared happened");
    }

    @Test
    void expiryEndsAnOpenStream() throws Exception {
        TokenStore.Issued issued = create();
        Web expiring = web.as(issued.value());
        Transcript stream = expiring.stream("GET", "/sse", "");
        stream.await("event: endpoint");

        // A short lifetime would race with the lines above.
        Path file = home.resolve("state/tokens/" + issued.token().id() + ".json");
        Folders.writeAtomically(
                file,
                Files.readString(file)
                        .replace("never", Instant.now().toString())
                        .getBytes(UTF_8));

        stream.awaitEnd();
        assertThat(expiring.get("/sse").asString()).contains("has expired");
    }

    @Test
    void manyWrongTokensLockNobodyOut() {
        for (int i = 0; i < 50; i++) {
            assertThat(web.as("wrong-" + i).get("/sse").statusCode()).isEqualTo(401);
        }
        assertThat(ping(web, web.newSession())).isEqualTo(200);
    }

    @Test
    @Order(Integer.MAX_VALUE)
    void afterSigtermTheServerIsAliveButNotReadyAndEndsWithItsLastCall() throws Exception {
        Web anonymous = web.as(null);
        assertThat(anonymous.get("/ready").asString()).isEqualTo("{\"status\":\"UP\"}");
        String session = web.newSession();
        Transcript held = startWaiting(web, session, "held");

        server.process().toHandle().destroy();
        server.stderr().await("Stopping");

        assertThat(anonymous.get("/health").statusCode()).isEqualTo(200);
        assertThat(anonymous.get("/ready").statusCode()).isEqualTo(503);
        assertThat(ping(web, session)).isEqualTo(503);
        web.send("POST", "/mcp", Wire.cancel(1), SESSION, session);
        assertThat(held.awaitEnd()).doesNotContain("happened");
        server.awaitExit();
        assertThat(server.stderr().awaitEnd()).contains("toolbox closed").doesNotContain("Exception");
    }
}
