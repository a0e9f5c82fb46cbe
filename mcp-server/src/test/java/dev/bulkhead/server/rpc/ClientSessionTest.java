package dev.bulkhead.server.rpc;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.bulkhead.server.protocol.Caller;
import dev.bulkhead.server.support.FixtureTools;
import dev.bulkhead.server.support.Wire;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(90)
class ClientSessionTest {
    private static final Caller CALLER = new Caller("local", "me");

    private final McpService service = new McpService(new FixtureTools());
    private final ClientSession clientSession = service.open(CALLER);

    @AfterEach
    void stop() {
        service.close();
    }

    private Answers send(String message) {
        return send(clientSession, message);
    }

    private static Answers send(ClientSession to, String message) {
        return Answers.to(to, message);
    }

    private JsonNode ask(String message) throws Exception {
        return send(message).end.get();
    }

    private static String waitWithProgress(int id) {
        return Wire.request(
                id, "tools/call", "\"name\":\"wait\",\"arguments\":{\"name\":\"go\"},\"_meta\":{\"progressToken\":7}");
    }

    @ParameterizedTest
    @CsvSource({
        "2024-11-05, 2024-11-05",
        "2025-03-26, 2025-03-26",
        "2025-06-18, 2025-06-18",
        "2025-11-25, 2025-11-25",
        "2099-01-01, 2025-11-25"
    })
    void theHandshakeAgreesOnTheClientsRevisionOrOffersTheNewest(String asked, String agreed) throws Exception {
        assertThat(ask(Wire.initialize(asked)).at("/result/protocolVersion").asText())
                .isEqualTo(agreed);
        assertThat(ask(Wire.request(1, "tools/list", "")).path("result").fieldNames())
                .toIterable()
                .containsExactly("tools");
    }

    @Test
    void withoutAHandshakeARequestMustNameItsRevision() throws Exception {
        assertThat(ask(Wire.request(1, "tools/list", "")).at("/error/message").asText())
                .contains("Send initialize first");
        assertThat(ask(Wire.request(1, "tools/list", Wire.STATELESS_META))
                        .at("/result/resultType")
                        .asText())
                .isEqualTo("complete");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            {"jsonrpc":"2.0","id":1,"method":"ping"                     | -32700 | cannot be read as JSON
            {"jsonrpc":"2.0","id":1,"method":"ping"} {}                 | -32700 | Trailing token
            {"jsonrpc":"2.0","id":1,"method":"ping","method":"other"}   | -32700 | Duplicate
            null                                                        | -32600 | is a JSON object
            []                                                          | -32600 | 1 to 100
            {"jsonrpc":"1.0","id":1,"method":"ping"}                    | -32600 | "2.0"
            {"jsonrpc":"2.0","id":1,"method":5}                         | -32600 | "method"
            {"jsonrpc":"2.0","id":null,"method":"ping"}                 | -32600 | string or an integer
            {"jsonrpc":"2.0","id":1,"method":"ping","params":[]}        | -32602 | is an object
            {"jsonrpc":"2.0","id":1,"method":"initialize"}              | -32602 | protocolVersion
            {"jsonrpc":"2.0","id":1,"method":"tools/call"}              | -32602 | Unknown tool
            {"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"echo","arguments":1}} | -32602 | "arguments"
            {"jsonrpc":"2.0","id":1,"method":"prompts/list"}            | -32601 | prompts/list
            """)
    void aBadMessageGetsAnErrorAndTheNextIsAnswered(String message, int code, String reason) throws Exception {
        ask(Wire.initialize("2025-11-25"));

        JsonNode error = ask(message).path("error");

        assertThat(error.path("code").asInt()).isEqualTo(code);
        assertThat(error.path("message").asText()).contains(reason);
        assertThat(ask(Wire.ping(1)).has("result")).isTrue();
    }

    @Test
    void aMessageThatIsSmallOnlyAsTextIsRefused() throws Exception {
        assertThat(ask("[".repeat(201)).at("/error/message").asText()).contains("nesting depth");
        assertThat(ask("[" + "{},".repeat(600_000) + "{}]").at("/error/message").asText())
                .contains("Token count");
    }

    @Test
    void aBatchIsAnsweredAsOneArrayInTheRevisionThatHasBatches() throws Exception {
        ask(Wire.initialize("2025-03-26"));

        JsonNode replies = ask("[" + Wire.call(1, "wait", "go") + "," + Wire.cancel(9) + ","
                + Wire.call(2, "signal", "go") + "," + Wire.initialize("2025-03-26") + "]");

        assertThat(replies.findValuesAsText("id")).containsExactlyInAnyOrder("0", "1", "2");
        assertThat(replies.findValuesAsText("message")).containsExactly("initialize cannot be part of a batch.");
        assertThat(ask("[" + Wire.cancel(9) + "]").asText()).isEqualTo("accepted");
    }

    @ParameterizedTest
    @ValueSource(strings = {"2024-11-05", "2025-06-18", "2025-11-25"})
    void aBatchIsRefusedInOtherRevisions(String revision) throws Exception {
        ask(Wire.initialize(revision));

        assertThat(ask("[" + Wire.ping(1) + "]").at("/error/message").asText()).contains("Only revision 2025-03-26");
    }

    @Test
    void progressIsSentOnlyToAClientThatAsked() throws Exception {
        ask(Wire.initialize("2025-11-25"));
        Answers asked = send(waitWithProgress(1));
        Answers silent = send(Wire.call(2, "wait", "go"));

        JsonNode progress = asked.notifications.take().path("params");
        ask(Wire.call(3, "signal", "go"));
        silent.end.get();

        assertThat(progress.path("progressToken").intValue()).isEqualTo(7);
        assertThat(progress.path("message").asText()).isEqualTo("waiting for go");
        assertThat(silent.notifications).isEmpty();
    }

    @Test
    void onlyTheConversationThatMadeACallCanCancelIt() throws Exception {
        ask(Wire.initialize("2025-11-25"));
        Answers call = send(waitWithProgress(1));
        call.notifications.take();

        send(service.open(CALLER), Wire.cancel(1));
        assertThat(call.end).isNotDone();

        send(Wire.cancel(1));
        assertThat(call.end.get().asText()).isEqualTo("cancelled");
        assertThat(ask(Wire.call(2, "wait", "go cancelled")).has("result")).isTrue();
    }

    @Test
    void anIdCanBeUsedAgainOnlyOnceItsRequestHasEnded() throws Exception {
        ask(Wire.initialize("2025-11-25"));
        Answers first = send(Wire.call(1, "wait", "go"));

        assertThat(ask(Wire.call(1, "echo", "")).at("/error/message").asText()).contains("still running");

        ask(Wire.call(2, "signal", "go"));
        first.end.get();
        assertThat(ask(Wire.call(1, "echo", "")).has("result")).isTrue();
    }

    @Test
    void aCallBeyondTheBoundIsRefusedAtOnceAndTheServerStillAnswers() throws Exception {
        ask(Wire.initialize("2025-11-25"));
        List<Answers> running = new ArrayList<>();
        for (int id = 1; id <= CallThreads.MAX_CALLS; id++) {
            running.add(send(waitWithProgress(id)));
        }
        for (Answers call : running) {
            call.notifications.take();
        }

        JsonNode refused = ask(Wire.call(1000, "echo", "")).path("result");

        assertThat(refused.path("isError").asBoolean()).isTrue();
        assertThat(refused.at("/content/0/text").asText()).contains("already running 256 calls");
        assertThat(ask(Wire.request(1001, "tools/list", "")).has("result")).isTrue();
    }
}
