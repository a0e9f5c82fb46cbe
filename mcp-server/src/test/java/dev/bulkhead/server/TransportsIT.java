package dev.bulkhead.server;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import dev.bulkhead.server.support.ServerProcess;
import dev.bulkhead.server.support.TestClient;
import dev.bulkhead.server.support.TestClient.Answer;
import dev.bulkhead.server.support.Transport;
import java.nio.file.Path;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** What holds on every transport, seen through the MCP Java client. */
@Timeout(120)
class TransportsIT {
    private static final Map<Transport, TestClient> clients = new EnumMap<>(Transport.class);
    private static final ExecutorService threads = Executors.newCachedThreadPool();
    private static ServerProcess stdio;
    private static ServerProcess http;

    @BeforeAll
    static void start(@TempDir Path state) throws Exception {
        ServerProcess.Builder server = ServerProcess.builder(state).fixtureTools();
        stdio = server.stdio();
        http = server.serve();
        for (Transport transport : Transport.values()) {
            clients.put(transport, serverOf(transport).connect(transport, "Allow this?"::equals));
        }
    }

    @AfterAll
    static void stop() {
        threads.shutdownNow();
        clients.values().forEach(TestClient::close);
        stdio.close();
        http.close();
    }

    private static ServerProcess serverOf(Transport transport) {
        return transport == Transport.STDIO ? stdio : http;
    }

    @ParameterizedTest
    @EnumSource
    void listsToolsWithTheirSchemasAndHints(Transport transport) {
        JsonNode echo = clients.get(transport).tools().get(0);

        assertThat(echo.path("name").asText()).isEqualTo("echo");
        assertThat(echo.at("/inputSchema/properties/count/type").asText()).isEqualTo("integer");
        assertThat(echo.at("/annotations/readOnlyHint").asText()).isEqualTo("true");
        assertThat(echo.at("/annotations/destructiveHint").asText()).isEqualTo("false");
        assertThat(clients.get(transport).instructions())
                .isEqualTo("Tools for tests by " + (transport == Transport.STDIO ? "local." : "default."));
    }

    @ParameterizedTest
    @EnumSource
    void theToolHearsWhatThePersonAnswered(Transport transport) {
        TestClient client = clients.get(transport);

        assertThat(client.call("guarded", Map.of("name", "this")).text()).isEqualTo("GRANTED");
        assertThat(client.call("guarded", Map.of("name", "that")).text()).isEqualTo("DECLINED");
    }

    @ParameterizedTest
    @EnumSource(names = {"HTTP", "HTTP_SESSION", "SSE"})
    void aClientThatCannotAskIsNotAsked(Transport transport) {
        try (TestClient client = http.connect(transport)) {
            assertThat(client.call("guarded", Map.of("name", "this")).text()).isEqualTo("UNAVAILABLE");
        }
    }

    @ParameterizedTest
    @EnumSource
    void aClientIsToldThatTheToolsHaveChanged(Transport transport) throws Exception {
        CountDownLatch told = new CountDownLatch(1);
        clients.get(transport).onToolsChanged(told::countDown);

        clients.get(transport).call("test_trigger_tool_change", Map.of());

        assertThat(told.await(90, SECONDS)).isTrue();
    }

    @ParameterizedTest
    @EnumSource
    void argumentsReachTheToolUnchecked(Transport transport) {
        Answer answer = clients.get(transport).call("echo", Map.of("count", "5", "unknown", "snö ☃ 𝄞\n\0"));

        assertThat(answer.isError()).isFalse();
        assertThat(answer.structured().path("count").textValue()).isEqualTo("5");
        assertThat(answer.structured().path("unknown").textValue()).isEqualTo("snö ☃ 𝄞\n\0");
    }

    @ParameterizedTest
    @EnumSource
    void theCallerComesFromTheTransport(Transport transport) {
        assertThat(clients.get(transport).call("whoami", Map.of()).text())
                .startsWith(transport == Transport.STDIO ? "local/" : "default/");
    }

    @ParameterizedTest
    @EnumSource
    void aTwentyMebibyteArgumentGoesThereAndBack(Transport transport) {
        String text = "0123456789abcdef".repeat((20 << 20) / 16);

        Answer answer = clients.get(transport).call("echo", Map.of("text", text));

        assertThat(text.equals(answer.structured().path("text").textValue())).isTrue();
    }

    @ParameterizedTest
    @EnumSource
    void fiftyShortCallsAreAnsweredWhileALongOneReportsProgress(Transport transport) throws Exception {
        TestClient client = clients.get(transport);
        Map<String, Object> gate = Map.of("name", "gate " + transport);
        BlockingQueue<String> progress = new LinkedBlockingQueue<>();
        Future<Answer> slow = threads.submit(() -> client.call("wait", gate, progress::add));
        assertThat(progress.poll(90, SECONDS)).isEqualTo("waiting for gate " + transport);

        List<Future<Answer>> quick = IntStream.range(0, 50)
                .mapToObj(count -> threads.submit(() -> client.call("echo", Map.of("count", count))))
                .toList();

        for (int count = 0; count < 50; count++) {
            assertThat(quick.get(count).get().structured().path("count").asInt())
                    .isEqualTo(count);
        }
        assertThat(slow).isNotDone();
        client.call("signal", gate);
        assertThat(slow.get().text()).endsWith("happened");
    }

    // The SDK's older client cannot cancel. The TypeScript clients cover the other two transports.
    @ParameterizedTest
    @EnumSource(names = {"STDIO", "HTTP"})
    void cancellingACallInterruptsTheTool(Transport transport) throws Exception {
        TestClient client = clients.get(transport);
        Future<Answer> call = threads.submit(() -> client.call("wait", Map.of("name", "never")));
        client.call("wait", Map.of("name", "never started"));

        call.cancel(true);

        assertThat(client.call("wait", Map.of("name", "never cancelled")).isError())
                .isFalse();
    }

    // Over stateless HTTP the client refuses by itself.
    @ParameterizedTest
    @EnumSource(names = {"STDIO", "HTTP_SESSION", "SSE"})
    void anUnknownToolIsRefusedWithTheKnownOnes(Transport transport) {
        assertThatThrownBy(() -> clients.get(transport).call("ecko", Map.of()))
                .hasMessageContaining("Unknown tool: ecko. The tools are: echo, ");
    }

    @ParameterizedTest
    @EnumSource
    void aToolsCrashIsLoggedButNotShownToTheClient(Transport transport) throws Exception {
        assertThatThrownBy(() -> clients.get(transport).call("crash", Map.of()))
                .hasMessageContaining("failed unexpectedly")
                .hasMessageNotContaining("a detail");

        serverOf(transport).stderr().await("a detail for the operator");
        assertThat(clients.get(transport).call("test_simple_text", Map.of()).text())
                .isEqualTo("Some text.");
    }
}
