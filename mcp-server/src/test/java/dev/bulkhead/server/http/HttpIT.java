package dev.bulkhead.server.http;

import static org.assertj.core.api.Assertions.assertThat;
import static org.hamcrest.Matchers.contains;
import static org.hamcrest.Matchers.containsString;
import static org.hamcrest.Matchers.equalTo;
import static org.hamcrest.Matchers.nullValue;
import static org.hamcrest.Matchers.startsWith;

import dev.bulkhead.server.auth.Role;
import dev.bulkhead.server.auth.TokenStore;
import dev.bulkhead.server.protocol.Caller;
import dev.bulkhead.server.rpc.JsonRpcCodec;
import dev.bulkhead.server.support.ServerProcess;
import dev.bulkhead.server.support.Transcript;
import dev.bulkhead.server.support.Wire;
import io.restassured.RestAssured;
import io.restassured.response.Response;
import io.restassured.specification.RequestSpecification;
import java.io.InputStream;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse.BodyHandlers;
import java.nio.file.Path;
import java.time.InstantSource;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The guards, sessions and streams, seen as plain HTTP. */
@Timeout(120)
class HttpIT {
    private static final String SESSION = "Mcp-Session-Id";
    private static final String HANDSHAKE = Wire.initialize("2025-11-25");
    private static ServerProcess server;
    private static TokenStore tokens;

    @BeforeAll
    static void start(@TempDir Path state) throws Exception {
        server = ServerProcess.builder(state)
                .fixtureTools()
                .flags("--allow-host", "mcp.corp.test")
                .env("BULKHEAD_KEEP_ALIVE", "200ms")
                .env("BULKHEAD_SERVE_HOST_NAMES", "other.test")
                .env("BULKHEAD_SERVE_HOST_NAMES_0_", "other.test")
                .env("BULKHEAD_SERVE_UNKNOWN", "1")
                .serve();
        tokens = new TokenStore(state, InstantSource.system());
    }

    @AfterAll
    static void stop() {
        server.close();
    }

    private static RequestSpecification anonymous() {
        return RestAssured.given()
                .baseUri("http://127.0.0.1")
                .port(server.url().getPort())
                .urlEncodingEnabled(false)
                .contentType("application/json")
                .accept("application/json");
    }

    private static RequestSpecification client() {
        return anonymous().header("Authorization", "Bearer " + server.token());
    }

    private static String newSession(String revision) {
        return client().body(Wire.initialize(revision)).post("/mcp").header(SESSION);
    }

    private static void assertRefused(Response response, int status, String reason) {
        response.then().statusCode(status).body("error.message", containsString(reason));
    }

    private static HttpRequest.Builder streamRequest(String path) {
        return HttpRequest.newBuilder(server.url().resolve(path))
                .header("Authorization", "Bearer " + server.token())
                .header("Accept", "application/json, text/event-stream");
    }

    private static InputStream open(HttpRequest.Builder request) throws Exception {
        return HttpClient.newHttpClient()
                .send(request.build(), BodyHandlers.ofInputStream())
                .body();
    }

    private static InputStream startWaiting(String session, String name) throws Exception {
        InputStream stream = open(streamRequest("/mcp")
                .header(SESSION, session)
                .header("Content-Type", "application/json")
                .POST(HttpRequest.BodyPublishers.ofString(Wire.call(1, "wait", name))));
        server.stderr().await(name + " started");
        return stream;
    }

    @ParameterizedTest
    @CsvSource({"POST, /mcp", "GET, /mcp", "DELETE, /mcp", "GET, /sse", "POST, /messages", "GET, /", "OPTIONS, /mcp"})
    void everyRouteNeedsAToken(String method, String path) {
        Response response = anonymous().request(method, path);

        assertRefused(response, 401, "no bearer token");
        response.then().header("WWW-Authenticate", startsWith("Bearer"));
    }

    @Test
    void onlyTheWholeTokenIsAccepted() {
        String token = server.token();
        for (String wrong : new String[] {token + "x", token.substring(0, token.length() - 1)}) {
            assertRefused(anonymous().header("Authorization", "Bearer " + wrong).post("/mcp"), 401, "token is wrong");
        }
        assertRefused(anonymous().post("/mcp?access_token=" + token), 401, "no bearer token");
        anonymous()
                .header("Authorization", "bearer " + token)
                .body(HANDSHAKE)
                .post("/mcp")
                .then()
                .statusCode(200);
    }

    @Test
    void aForeignOriginIsRefusedEvenWithTheToken() {
        assertRefused(client().header("Origin", "http://other.test").post("/mcp"), 403, "Origin");
        assertRefused(client().header("Origin", "null").get("/sse"), 403, "Origin");
        client().header("Origin", "http://" + server.url().getAuthority())
                .body(HANDSHAKE)
                .post("/mcp")
                .then()
                .statusCode(200)
                .header("Access-Control-Allow-Origin", nullValue());
    }

    @Test
    void aHostNameIsRefusedUnlessTheOperatorAllowedIt() {
        assertRefused(client().header("Host", "other.test").post("/mcp"), 403, "--allow-host");
        client().header("Host", "mcp.corp.test")
                .body(HANDSHAKE)
                .post("/mcp")
                .then()
                .statusCode(200);
    }

    @Test
    void aRequestOfTheWrongShapeIsToldWhatIsRight() {
        assertRefused(client().contentType("text/plain").body(HANDSHAKE).post("/mcp"), 415, "application/json");
        assertRefused(client().body("{").post("/mcp"), 400, "cannot be read as JSON");
        assertRefused(client().get("/mcp"), 405, "by POST");
        assertRefused(client().body(HANDSHAKE).post("/sse"), 405, "/mcp");
        assertRefused(client().get("/other"), 404, "/mcp");
    }

    @Test
    void aMessageOverTheLimitIsRefusedAndOneAtTheLimitIsAnswered() {
        String session = newSession("2025-11-25");

        assertRefused(
                client().header(SESSION, session)
                        .body(Wire.pingOfSize(1, JsonRpcCodec.MAX_MESSAGE_BYTES + 1))
                        .post("/mcp"),
                413,
                "larger than 32 MiB");
        client().header(SESSION, session)
                .body(Wire.pingOfSize(1, JsonRpcCodec.MAX_MESSAGE_BYTES))
                .post("/mcp")
                .then()
                .statusCode(200);
    }

    @Test
    void afterAHandshakeEachRequestNeedsItsSessionAndAKnownRevision() {
        String session = newSession("2025-03-26");

        assertRefused(client().body(Wire.ping(1)).post("/mcp"), 400, "Send initialize");
        assertRefused(client().header(SESSION, "other").body(Wire.ping(1)).post("/mcp"), 404, "no such session");
        assertRefused(
                client().headers(SESSION, session, "MCP-Protocol-Version", "1999-01-01")
                        .body(Wire.ping(1))
                        .post("/mcp"),
                400,
                "names no revision");
        client().header(SESSION, session)
                .body("[" + Wire.ping(1) + "," + Wire.ping(2) + "]")
                .post("/mcp")
                .then()
                .body("id", contains(1, 2));
        client().header(SESSION, session)
                .body(Wire.cancel(1))
                .post("/mcp")
                .then()
                .statusCode(202);
    }

    @ParameterizedTest
    @CsvSource({"default, colleague", "other, default"})
    void aSessionsIdIsOfNoUseToAnotherCaller(String tenant, String user) throws Exception {
        String other = "Bearer "
                + tokens.create(new Caller(tenant, user), Role.USER, Optional.empty(), event -> {})
                        .value();
        String session = newSession("2025-11-25");
        try (InputStream stream = open(streamRequest("/sse"))) {
            String legacy = new Transcript(stream)
                    .await("event: endpoint\ndata: (\\S+)\n")
                    .group(1);

            for (String request : List.of("POST /mcp", "GET /mcp", "DELETE /mcp", "POST " + legacy)) {
                String[] words = request.split(" ", 2);
                assertRefused(
                        anonymous()
                                .headers("Authorization", other, SESSION, session)
                                .body(Wire.ping(1))
                                .request(words[0], words[1]),
                        404,
                        "no such session");
            }

            client().header(SESSION, session)
                    .body(Wire.ping(1))
                    .post("/mcp")
                    .then()
                    .statusCode(200);
            client().body(Wire.ping(1)).post(legacy).then().statusCode(202);
        }
    }

    @Test
    void endingASessionCancelsItsCalls() throws Exception {
        String session = newSession("2025-11-25");
        Transcript stream = new Transcript(startWaiting(session, "deleted"));

        client().header(SESSION, session).delete("/mcp").then().statusCode(200);

        server.stderr().await("deleted cancelled");
        assertThat(stream.awaitEnd()).doesNotContain("data:");
        assertRefused(client().header(SESSION, session).body(Wire.ping(2)).post("/mcp"), 404, "no such session");
    }

    @Test
    void aQuietCallGetsKeepAlivesAndThenItsReply() throws Exception {
        String session = newSession("2025-11-25");
        Transcript stream = new Transcript(startWaiting(session, "quiet"));
        stream.await(": keep-alive\n\n: keep-alive\n\n");

        client().header(SESSION, session).body(Wire.call(2, "signal", "quiet")).post("/mcp");

        assertThat(stream.awaitEnd()).contains("event: message\ndata: {", "quiet happened");
    }

    @Test
    void aSessionHearsOfChangesOnItsNewestStreamOnlyAndMissesNone() throws Exception {
        String session = newSession("2025-11-25");
        String change = Wire.call(1, "test_trigger_tool_change", "");
        assertRefused(client().header(SESSION, session).get("/mcp"), 406, "text/event-stream");

        client().header(SESSION, session).body(change).post("/mcp");
        Transcript first = new Transcript(open(streamRequest("/mcp").header(SESSION, session)));
        first.await("list_changed");
        Transcript second = new Transcript(open(streamRequest("/mcp").header(SESSION, session)));
        client().header(SESSION, session).body(change).post("/mcp");
        client().header(SESSION, session).delete("/mcp");

        assertThat(first.awaitEnd()).containsOnlyOnce("list_changed");
        assertThat(second.awaitEnd()).containsOnlyOnce("list_changed");
    }

    @Test
    void aQuestionNeedsAStreamAndEndsWithIt() throws Exception {
        String session = client().body(Wire.initialize("2025-11-25", "\"elicitation\":{}"))
                .post("/mcp")
                .header(SESSION);
        client().header(SESSION, session)
                .body(Wire.call(1, "guarded", "plain"))
                .post("/mcp")
                .then()
                .body("result.content[0].text", equalTo("UNAVAILABLE"));

        try (InputStream stream = open(streamRequest("/mcp")
                .header(SESSION, session)
                .header("Content-Type", "application/json")
                .POST(HttpRequest.BodyPublishers.ofString(Wire.call(2, "guarded", "dropped"))))) {
            new Transcript(stream).await("Allow dropped");
        }

        server.stderr().await("dropped UNANSWERED");
    }

    @Test
    void aStatelessRequestsHeadersMustMatchItsBody() {
        String call = Wire.request(1, "tools/call", "\"name\":\"whoami\"," + Wire.STATELESS_META);
        String[] headers = {"Mcp-Method", "tools/call", "MCP-Protocol-Version", "2026-07-28"};

        assertRefused(
                client().headers("Mcp-Name", "echo", (Object[]) headers)
                        .body(call)
                        .post("/mcp"),
                400,
                "Mcp-Name");
        client().headers("Mcp-Name", "whoami", (Object[]) headers)
                .body(call)
                .post("/mcp")
                .then()
                .header(SESSION, nullValue())
                .body("result.content[0].text", equalTo("default/default"));
    }

    @Test
    void aLegacyStreamIsKeptAliveAndItsEndCancelsItsCalls() throws Exception {
        String endpoint;
        try (InputStream stream = open(streamRequest("/sse"))) {
            Transcript events = new Transcript(stream);
            endpoint = events.await("event: endpoint\ndata: (\\S+)\n").group(1);
            events.await(": keep-alive");
            client().body(HANDSHAKE).post(endpoint).then().statusCode(202);
            client().body(Wire.call(1, "wait", "legacy")).post(endpoint).then().statusCode(202);
            server.stderr().await("legacy started");
        }

        server.stderr().await("legacy cancelled");
        assertRefused(client().body(Wire.ping(2)).post(endpoint), 404, "no such session");
    }
}
