package dev.bulkhead.server.http;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.server.support.ServerProcess;
import dev.bulkhead.server.support.Web;
import dev.bulkhead.server.support.Wire;
import io.restassured.response.Response;
import java.net.http.HttpClient;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The headers that say something about a call: {@code Mcp-Param} and {@code traceparent}. */
class RequestHeadersIT {
    private static final String TRACE = "00-0af7651916cd43dd8448eb211c80319c-00f067aa0ba902b7-01";
    private static ServerProcess server;
    private static Web web;

    @BeforeAll
    static void start(@TempDir Path state) throws Exception {
        server = ServerProcess.builder(state).fixtureTools().serve();
        web = new Web(
                HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build(), server.url(), server.token());
    }

    @AfterAll
    static void stop() {
        server.close();
    }

    private static Response stateless(String tool, String params, String... more) {
        String[] headers = Stream.concat(
                        Stream.of("Mcp-Method", "tools/call", "MCP-Protocol-Version", "2026-07-28", "Mcp-Name", tool),
                        Stream.of(more))
                .toArray(String[]::new);
        return web.send("POST", "/mcp", Wire.request(1, "tools/call", "\"name\":\"" + tool + "\"," + params), headers);
    }

    private static String text(Response response) {
        return Web.parse(response).at("/result/content/0/text").asText();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            "region":"west"             | mcp-param-region west                        | 200
            "region":"Zürich"           | Mcp-Param-Region =?base64?WsO8cmljaA==?=     | 200
            "options":{"shard":42}      | Mcp-Param-Shard 42.0                         | 200
            "region":null               | Mcp-Param-Unknown x                          | 200
            "region":"west"             | Mcp-Param-Region east                        | 400
            "region":"west"             | Mcp-Param-Unknown x                          | 400
            "region":"west"             | Mcp-Param-Region west Mcp-Param-Region east  | 400
            "region":"west"             | Mcp-Param-Region =?base64?!?=                | 400
            "region":["west"]           | Mcp-Param-Region [west]                      | 400
            "other":"west"              | Mcp-Param-Region west                        | 400
            "options":{"shard":42}      | Mcp-Param-Shard 43                           | 400
            "options":{"shard":1e999}   | Mcp-Param-Shard 1                            | 400
            """)
    void anArgumentThatIsMarkedMustMatchItsHeader(String arguments, String headers, int status) {
        Response response =
                stateless("routed", "\"arguments\":{" + arguments + "}," + Wire.STATELESS_META, headers.split(" "));

        assertThat(response.statusCode()).as(response.asString()).isEqualTo(status);
        assertThat(response.asString()).contains(status == 200 ? List.of("routed") : List.of("-32020", "Mcp-Param-"));
    }

    @Test
    void aSessionsCallNeedsNoSuchHeader() {
        String call = Wire.request(1, "tools/call", "\"name\":\"routed\",\"arguments\":{\"region\":\"west\"}");

        assertThat(text(web.send("POST", "/mcp", call, Web.SESSION, web.newSession())))
                .isEqualTo("routed");
    }

    @Test
    void aCallsTraceComesFromItsMetaOrElseFromTheHeader() {
        String own = TRACE.replace("0af7", "1111");
        String withOwn = Wire.STATELESS_META.replace("{}", "{},\"traceparent\":\"" + own + "\"");

        assertThat(text(stateless("trace", Wire.STATELESS_META, "traceparent", TRACE)))
                .isEqualTo(TRACE);
        assertThat(text(stateless("trace", withOwn, "traceparent", TRACE))).isEqualTo(own);
        assertThat(text(stateless("trace", withOwn.replace(own, "junk"), "traceparent", TRACE)))
                .isEqualTo(TRACE);
        assertThat(text(stateless("trace", Wire.STATELESS_META, "traceparent", "junk")))
                .isEqualTo("none");
        assertThat(text(web.send(
                        "POST",
                        "/mcp",
                        Wire.call(1, "trace", ""),
                        Web.SESSION,
                        web.newSession(),
                        "traceparent",
                        TRACE)))
                .isEqualTo(TRACE);
    }
}
