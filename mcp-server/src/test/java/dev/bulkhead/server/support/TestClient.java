package dev.bulkhead.server.support;

import com.fasterxml.jackson.databind.JsonNode;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/**
 * The MCP Java SDK's two clients behind one face. A JSON-RPC error is thrown as the SDK throws it.
 *
 * <p>Never call from the common fork-join pool. The JDK's HTTP client completes its requests there, and on two cores
 * the pool has one thread.
 */
public interface TestClient extends AutoCloseable {
    Duration TIMEOUT = Duration.ofMinutes(Long.getLong("bulkhead.call-minutes", 5));

    /** The entries of {@code tools/list}. */
    List<JsonNode> tools();

    String instructions();

    default Answer call(String tool, Map<String, Object> arguments) {
        return call(tool, arguments, null);
    }

    /**
     * Over {@link Transport#STDIO} and {@link Transport#HTTP}, interrupting the calling thread cancels the call.
     *
     * @param progress gets the progress messages; null asks for none
     */
    Answer call(String tool, Map<String, Object> arguments, Consumer<String> progress);

    /** From now on, runs the listener when the server says that its tools have changed. */
    void onToolsChanged(Runnable listener);

    @Override
    void close();

    /** The result of {@code tools/call}. */
    record Answer(JsonNode json) {
        public String text() {
            return json.at("/content/0/text").asText();
        }

        public JsonNode structured() {
            return json.path("structuredContent");
        }

        public boolean isError() {
            return json.path("isError").asBoolean();
        }
    }
}
