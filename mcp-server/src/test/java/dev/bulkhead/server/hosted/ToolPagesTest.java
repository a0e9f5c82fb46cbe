package dev.bulkhead.server.hosted;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class ToolPagesTest {
    /** A page is its tools' names, then '>' and the next cursor if it has one. Any other cursor is an error. */
    private static List<String> read(String first, Map<String, String> byCursor) throws Exception {
        List<String> names = new ArrayList<>();
        ToolPages.read(
                cursor -> reply(cursor.isEmpty() ? first : byCursor.get(cursor.get())),
                tool -> names.add(tool.path("name").asText()));
        return names;
    }

    private static JsonNode reply(String page) {
        ObjectNode reply = JsonRpcConnection.JSON.createObjectNode();
        if (page == null) {
            reply.putObject("error").put("message", "no such cursor");
            return reply;
        }
        String[] parts = page.split(">", -1);
        ObjectNode result = reply.putObject("result").put("nextCursor", parts.length == 2 ? parts[1] : null);
        ArrayNode tools = result.putArray("tools");
        parts[0].chars().forEach(name -> tools.addObject().put("name", Character.toString(name)));
        return reply;
    }

    @Test
    void anEmptyCursorLeadsToTheNextPage() throws Exception {
        assertThat(read("ab>", Map.of("", "c>2", "2", "d"))).containsExactly("a", "b", "c", "d");
        assertThat(read("a>", Map.of("", ">2", "2", "b"))).containsExactly("a", "b");
    }

    @Test
    void aServerThatMeansTheEndByAnEmptyCursorIsListedOnce() throws Exception {
        assertThat(read("ab>", Map.of("", "ab>"))).containsExactly("a", "b");
        assertThat(read("a>2", Map.of("2", "b>", "", "a>2"))).containsExactly("a", "b");
        assertThat(read("ab>", Map.of())).containsExactly("a", "b");
        assertThat(read(">", Map.of("", ">"))).isEmpty();
    }

    @Test
    void anErrorOrACircleAtAnyOtherCursorIsNamed() {
        assertThatThrownBy(() -> read("a>2", Map.of()))
                .isInstanceOfSatisfying(
                        ToolPages.Unreadable.class, e -> assertThat(e.reason).contains("no such cursor"));
        assertThatThrownBy(() -> read("a>2", Map.of("2", "b>2")))
                .isInstanceOfSatisfying(
                        ToolPages.Unreadable.class, e -> assertThat(e.reason).contains("more than 500 pages"));
    }
}
