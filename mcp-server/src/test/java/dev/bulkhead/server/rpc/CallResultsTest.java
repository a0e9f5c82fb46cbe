package dev.bulkhead.server.rpc;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.bulkhead.server.protocol.Caller;
import dev.bulkhead.server.support.FixtureTools;
import dev.bulkhead.server.support.Wire;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(90)
class CallResultsTest {
    private static final String CODEX = "codex-mcp-client";
    private static final String OLDER = "2025-11-25";

    private final McpService service = new McpService(new FixtureTools());

    @AfterEach
    void stop() {
        service.close();
    }

    private JsonNode call(String client, String revision, String tool, String arguments) throws Exception {
        ClientSession clientSession = service.open(new Caller("red", "one"));
        String params = "'name':'" + tool + "','arguments':{" + arguments + "}";
        if (revision.equals(Revisions.STATELESS)) {
            params += ","
                    + Wire.STATELESS_META.replace(
                            "{}", "{},'io.modelcontextprotocol/clientInfo':{'name':'" + client + "','version':'1'}");
        } else {
            Answers.to(clientSession, Wire.initialize(revision).replace("test", client));
        }
        return Answers.to(clientSession, Wire.request(1, "tools/call", params.replace('\'', '"')))
                .end
                .get()
                .path("result");
    }

    private static List<String> texts(JsonNode result) {
        return result.path("content").findValuesAsText("text");
    }

    @ParameterizedTest
    @ValueSource(strings = {"2025-06-18", Revisions.STATELESS})
    void aModelGetsAnImageWithoutTheFieldsAndAProgramGetsBoth(String revision) throws Exception {
        JsonNode forModel = call(CODEX, revision, "plot", "");
        JsonNode forProgram = call("report-script", revision, "plot", "");

        assertThat(forModel.has("structuredContent")).isFalse();
        assertThat(forModel.path("content").findValuesAsText("type")).containsExactly("text", "image");
        assertThat(forProgram.path("content")).isEqualTo(forModel.path("content"));
        assertThat(forProgram.at("/structuredContent/exit_code").isInt()).isTrue();
        assertThat(call(CODEX, revision, "echo", "'a':1")
                        .at("/structuredContent/a")
                        .asInt())
                .isEqualTo(1);
    }

    @Test
    void aHostedServersFieldsThatWouldHideItsImageComeAsText() throws Exception {
        JsonNode result = call(CODEX, OLDER, "relayed", "'text':'done','value':{'n':1}");

        assertThat(result.has("structuredContent")).isFalse();
        assertThat(texts(result)).containsExactly("done", "{\"n\":1}");
    }

    @ParameterizedTest
    @ValueSource(strings = {"[1,2]", "0", "false", "\"word\""})
    void aValueThatIsNoObjectIsStructuredOnlyWhereTheRevisionAllowsIt(String value) throws Exception {
        String arguments = "'text':'done','value':" + value;

        assertThat(call("script", Revisions.STATELESS, "relayed", arguments).path("structuredContent"))
                .hasToString(value);
        JsonNode older = call("script", OLDER, "relayed", arguments);
        assertThat(older.has("structuredContent")).isFalse();
        assertThat(texts(older)).containsExactly("done", value);
    }

    @Test
    void aValueThatTheTextHoldsAlreadyIsNotRepeated() throws Exception {
        assertThat(texts(call("script", OLDER, "relayed", "'text':'[ 1, 2 ]','value':[1,2]")))
                .containsExactly("[ 1, 2 ]");
    }
}
