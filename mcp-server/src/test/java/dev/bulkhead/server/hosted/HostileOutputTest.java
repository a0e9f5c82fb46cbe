package dev.bulkhead.server.hosted;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.loader.PolicyLoader;
import dev.bulkhead.policy.tools.HostedServer;
import dev.bulkhead.policy.values.ByteSize;
import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.runtime.secrets.SecretStore;
import dev.bulkhead.server.protocol.ToolResult;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What a server sends, on its way into a result, a tool list or an operator's terminal. */
class HostileOutputTest {
    private static final String SECRET = "8315092746118204";

    @TempDir
    Path folder;

    private HostedServer server;
    private ReplyRedactor replyRedactor;

    @BeforeEach
    void loadPolicy() throws IOException {
        Policy policy = PolicyLoader.load(Files.writeString(
                folder.resolve("p.yaml"), "{secrets: {KEY: {from-env: KEY}}, servers: {s: {run: [s]}}}"));
        server = policy.servers().get(new ToolName("s"));
        replyRedactor = new ReplyRedactor(Optional.of(new SecretStore(policy, Map.of("KEY", SECRET)).redactor()));
    }

    private static JsonNode json(String text) throws IOException {
        return JsonRpcConnection.JSON.readTree(text.replace('\'', '"'));
    }

    private ToolResult reply(String message) throws IOException {
        return new HostedResults(replyRedactor, ByteSize.parse("1KiB"), List.of()).of(json(message));
    }

    private ToolResult content(String... blocks) throws IOException {
        return reply("{'result': {'content': [" + String.join(",", blocks) + "]}}");
    }

    private static String image(byte[] data) {
        return "{'type': 'image', 'mimeType': 'image/png', 'data': '"
                + Base64.getEncoder().encodeToString(data) + "'}";
    }

    @Test
    void blocksKeepTheirOrderAndLoseUnknownFields() throws IOException {
        ToolResult result = content(
                image(new byte[] {1}),
                "{'type': 'text', 'text': 'a', '_meta': {'x': 1}}",
                "{'type': 'resource', 'resource': {'uri': 'x:1', 'blob': 'AQ=='}}",
                "{'type': 'resource_link', 'uri': 'x:2'}");
        assertThat(result.relayed())
                .extracting(block -> block.get("type"))
                .containsExactly("image", "text", "resource", "resource_link");
        assertThat(result.relayed().get(1)).containsOnlyKeys("type", "text");
        assertThat(result.isError()).isFalse();
    }

    @Test
    void noFieldCarriesASecretOut() throws IOException {
        String blob = Base64.getEncoder().encodeToString(("x" + SECRET).getBytes(UTF_8));
        ToolResult result = reply(("{'result': {'structuredContent': {'@': [@]}, 'content': ["
                        + "{'type': 'resource_link', 'uri': 'x:@', 'name': '@', 'mimeType': 'a/@'},"
                        + "{'type': 'resource', 'resource': {'uri': 'x:1', 'mimeType': 'a/@', 'text': '@'}},"
                        + "{'type': 'resource', 'resource': {'uri': 'x:2', 'blob': '" + blob + "'}},"
                        + "{'type': 'image', 'mimeType': 'image/png', 'data': '@'}]}}")
                .replace("@", SECRET));
        assertThat(result.toString())
                .contains("[redacted KEY]", "holds a secret")
                .doesNotContain(SECRET, blob);
        assertThat(reply("{'error': {'code': -1, 'message': '" + SECRET + "'}}"))
                .extracting(ToolResult::isError, ToolResult::text)
                .containsExactly(true, "The server answered with error -1: [redacted KEY]");
    }

    @Test
    void aCutLeavesNoPartOfASecretOrOfACharacter() throws IOException {
        assertThat(content("{'type': 'text', 'text': '" + "x".repeat(1016) + SECRET + "'}")
                        .text())
                .contains("cut at 1KiB (limits.output)")
                .doesNotContain(SECRET.substring(0, 4));
        assertThat(content("{'type': 'text', 'text': 'x" + "\u00e9".repeat(600) + "'}")
                        .text())
                .doesNotContain("\uFFFD");
        assertThat(content("{'type': 'text', 'text': '" + "x".repeat(1024) + "'}")
                        .text())
                .hasSize(1024);
    }

    @Test
    void countsAndSizesAreBounded() throws IOException {
        String[] images = Collections.nCopies(200, image(new byte[] {1})).toArray(String[]::new);
        assertThat(content(images).relayed()).hasSize(8 + 1);
        assertThat(content(image(new byte[3 << 20])).text()).isEqualTo("[image, image/png]");
        assertThat(content(image(new byte[(3 << 20) + 1])).text()).contains("3 MiB");
        ToolResult large = reply("{'result': {'structuredContent': {'a': '" + "x".repeat(2000) + "'}}}");
        assertThat(large.structured()).isEmpty();
        assertThat(large.text()).startsWith("{\"a\":\"xx").contains("structured content is left out");
    }

    @Test
    void whatIsNoResultIsAnErrorOrIsLeftOut() throws IOException {
        assertThat(reply("{'result': 7}").isError()).isTrue();
        assertThat(reply("{'result': {'resultType': 'input_required'}}").text()).contains("elicitation");
        assertThat(content("7", "{'type': 'image', 'data': '!'}", "{'type': 'resource'}")
                        .relayed())
                .allMatch(block -> block.get("type").equals("text"));
    }

    @Test
    void aToolThatWouldSpoilTheClientsListIsLeftOut() throws IOException {
        ToolListing listing = new ToolListing(server, replyRedactor);
        for (String name : List.of("a.b", "a_b", "", "c d", "e".repeat(62), "f".repeat(63), SECRET)) {
            listing.add(json("{'name': '" + name + "', 'description': '" + SECRET + "', 'inputSchema': {}}"));
        }
        listing.add(json("{'name': 'g', 'inputSchema': {'type': 'string'}}"));
        listing.add(json("{'name': 'h', 'inputSchema': {'required': true}}"));
        listing.add(json("{'name': 'i', 'inputSchema': {}, 'description': '" + "x".repeat(70_000) + "'}"));
        assertThat(listing.tools()).containsOnlyKeys("a.b", "e".repeat(62));
        assertThat(listing.problems()).hasSize(8);
        assertThat(listing.tools() + " " + listing.problems()).doesNotContain(SECRET);
    }

    @Test
    void aChangeToAnyPinnedPartWithholdsTheToolUntilJustThatIsAccepted() throws Exception {
        JsonNode first = json("{'description': 'a', 'inputSchema': {'x': 1.5}, 'annotations': {}}");
        PinFile file = new PinFile(folder, "policy", server.name());
        file.update(none -> new ToolPins("", Map.of("t", first), Map.of("t", first)));
        ToolPins stored = file.read().orElseThrow();
        assertThat(stored.offered()).containsOnlyKeys("t");
        for (String field : List.of("description", "inputSchema", "annotations", "outputSchema")) {
            ToolPins changed = new ToolPins(
                    "",
                    stored.accepted(),
                    Map.of("t", first.<ObjectNode>deepCopy().put(field, "b")));
            List<PinDifference> shown = changed.changes(name -> true);
            assertThat(changed.offered()).isEmpty();
            assertThat(changed.accepting(shown).offered()).containsOnlyKeys("t");
            assertThat(new ToolPins("", stored.accepted(), Map.of("t", json("{}")))
                            .accepting(shown)
                            .offered())
                    .isEmpty();
        }
    }

    @Test
    void aDifferenceHidesNothingFromATerminal() throws IOException {
        JsonNode after = json(
                "{'description': 'a\\u001b[2K\\r\\u009b\\u202e\\udb40\\udc41\u00e9', 'x': {'a\\nb': 1, 'same': 1}}");
        assertThat(new PinDifference(
                                "t", Optional.of(json("{'description': 'a', 'x': {'same': 1}}")), Optional.of(after))
                        .lines())
                .containsExactly(
                        "- description: \"a\"",
                        "+ description: \"a\\u001B[2K\\r\\u{9B}\\u{202E}\\u{E0041}\u00e9\"",
                        "+ x.\"a\\nb\": 1");
    }

    @Test
    void structuredContentThatIsNoObjectIsKeptClearedAndBounded() throws IOException {
        String result = "{'result': {'content': [{'type': 'text', 'text': 'ok'}], 'structuredContent': %s}}";

        assertThat(reply(result.formatted("[1, '" + SECRET + "']")).otherValue())
                .contains(List.of(1, "[redacted KEY]"));
        assertThat(reply(result.formatted("false")).otherValue()).contains(false);
        assertThat(reply(result.formatted("null")).otherValue()).isEmpty();
        ToolResult large = reply(result.formatted("'" + "x".repeat(2000) + "'"));
        assertThat(large.otherValue()).isEmpty();
        assertThat(large.text()).contains("structured content is left out");
    }
}
