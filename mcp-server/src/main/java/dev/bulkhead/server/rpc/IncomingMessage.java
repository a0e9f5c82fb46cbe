package dev.bulkhead.server.rpc;

import dev.bulkhead.runtime.audit.TraceParent;
import io.modelcontextprotocol.modern.McpSchema.MetaKeys;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** What a client sent, parsed. An id is a String, an Integer or a Long. */
public sealed interface IncomingMessage {
    /** Gives each call that names no trace itself the one that its transport carried. */
    default IncomingMessage inTrace(TraceParent trace) {
        return this;
    }

    /** Ties each request to the stored token that it came with. */
    default IncomingMessage withToken(String tokenId) {
        return this;
    }

    /** {@code token} is from the transport's authentication, never from the message. */
    record Request(Object id, String method, Map<String, Object> params, String token) implements IncomingMessage {
        @Override
        public IncomingMessage withToken(String tokenId) {
            return new Request(id, method, params, tokenId);
        }

        Map<String, Object> meta() {
            return JsonRpcCodec.objectOrEmpty(params.get("_meta"));
        }

        /** The revision that the request names, as every request of a client without a handshake does. */
        public @Nullable String revision() {
            return meta().get(MetaKeys.PROTOCOL_VERSION) instanceof String revision ? revision : null;
        }

        Optional<TraceParent> traceParent() {
            return TraceParent.parse(meta().get(TraceParent.NAME));
        }

        @Override
        public IncomingMessage inTrace(TraceParent trace) {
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

    record Notification(String method, Map<String, Object> params) implements IncomingMessage {}

    /** The answer to a request of the server's. An error has no result. */
    record Response(@Nullable Object id, @Nullable Object result) implements IncomingMessage {}

    record Batch(List<IncomingMessage> messages) implements IncomingMessage {
        @Override
        public IncomingMessage withToken(String tokenId) {
            return new Batch(
                    messages.stream().map(message -> message.withToken(tokenId)).toList());
        }

        @Override
        public IncomingMessage inTrace(TraceParent trace) {
            return new Batch(
                    messages.stream().map(message -> message.inTrace(trace)).toList());
        }
    }

    record Invalid(@Nullable Object id, int code, String reason) implements IncomingMessage {}
}
