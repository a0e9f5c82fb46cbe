package dev.bulkhead.server.rpc;

import dev.bulkhead.runtime.audit.TraceParent;
import io.modelcontextprotocol.modern.McpSchema.MetaKeys;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** What a client sent, parsed. An id is a String, an Integer or a Long. */
public sealed interface Incoming {
    /** Gives each call that names no trace itself the one that its transport carried. */
    default Incoming inTrace(TraceParent trace) {
        return this;
    }

    /** Ties each request to the stored token that it came with. */
    default Incoming withToken(String tokenId) {
        return this;
    }

    /** {@code token} is from the transport's authentication, never from the message. */
    record Request(Object id, String method, Map<String, Object> params, String token) implements Incoming {
        @Override
        public Incoming withToken(String tokenId) {
            return new Request(id, method, params, tokenId);
        }

        Map<String, Object> meta() {
            return Json.objectOrEmpty(params.get("_meta"));
        }

        /** The revision that the request names, as every request of a client without a handshake does. */
        public @Nullable String revision() {
            return meta().get(MetaKeys.PROTOCOL_VERSION) instanceof String revision ? revision : null;
        }

        Optional<TraceParent> traceParent() {
            return TraceParent.parse(meta().get(TraceParent.NAME));
        }

        @Override
        public Incoming inTrace(TraceParent trace) {
            if (!method.equals("tools/call") || traceParent().isPresent()) {
                return this;
            }
            Map<String, Object> meta = new LinkedHashMap<>(meta());
            meta.put(TraceParent.NAME, trace.toString());
            Map<String, Object> traced = new LinkedHashMap<>(params);
            traced.put("_meta", meta);
            return new Request(id, method, traced, token);
        }

        public boolean isHandshake() {
            return method.equals("initialize") && revision() == null;
        }
    }

    record Notification(String method, Map<String, Object> params) implements Incoming {}

    /** The answer to a request of the server's. An error has no result. */
    record Response(@Nullable Object id, @Nullable Object result) implements Incoming {}

    record Batch(List<Incoming> messages) implements Incoming {
        @Override
        public Incoming withToken(String tokenId) {
            return new Batch(
                    messages.stream().map(message -> message.withToken(tokenId)).toList());
        }

        @Override
        public Incoming inTrace(TraceParent trace) {
            return new Batch(
                    messages.stream().map(message -> message.inTrace(trace)).toList());
        }
    }

    record Invalid(@Nullable Object id, int code, String reason) implements Incoming {}
}
