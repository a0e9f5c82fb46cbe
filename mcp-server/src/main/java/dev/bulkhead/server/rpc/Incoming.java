package dev.bulkhead.server.rpc;

import io.modelcontextprotocol.modern.McpSchema.MetaKeys;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What a client sent, parsed. An id is a String, an Integer or a Long. */
public sealed interface Incoming {
    record Request(Object id, String method, Map<String, Object> params) implements Incoming {
        Map<String, Object> meta() {
            return Json.objectOrEmpty(params.get("_meta"));
        }

        /** The revision that the request names, as every request of a client without a handshake does. */
        public @Nullable String revision() {
            return meta().get(MetaKeys.PROTOCOL_VERSION) instanceof String revision ? revision : null;
        }

        public boolean isHandshake() {
            return method.equals("initialize") && revision() == null;
        }
    }

    record Notification(String method, Map<String, Object> params) implements Incoming {}

    /** The answer to a request of the server's. An error has no result. */
    record Response(@Nullable Object id, @Nullable Object result) implements Incoming {}

    record Batch(List<Incoming> messages) implements Incoming {}

    record Invalid(@Nullable Object id, int code, String reason) implements Incoming {}
}
