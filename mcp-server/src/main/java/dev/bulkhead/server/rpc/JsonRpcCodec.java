package dev.bulkhead.server.rpc;

import static io.modelcontextprotocol.modern.McpSchema.ErrorCodes.INVALID_PARAMS;
import static io.modelcontextprotocol.modern.McpSchema.ErrorCodes.INVALID_REQUEST;
import static io.modelcontextprotocol.modern.McpSchema.ErrorCodes.PARSE_ERROR;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.modelcontextprotocol.modern.JsonRpc.JSONRPCResponse;
import io.modelcontextprotocol.modern.JsonRpc.JSONRPCResponse.JSONRPCError;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** JSON-RPC messages to and from UTF-8. */
public final class JsonRpcCodec {
    public static final int MAX_MESSAGE_BYTES = 32 << 20;
    static final int MAX_BATCH = 100;
    private static final int MAX_DEPTH = 200;
    // A message of nothing but "{}," takes twenty times its size once parsed.
    private static final int MAX_TOKENS = 1_000_000;

    // Two readers of one message must not disagree on what it says, so a repeated key is an error.
    static final ObjectMapper MAPPER = new ObjectMapper(JsonFactory.builder()
                    .streamReadConstraints(StreamReadConstraints.builder()
                            .maxStringLength(MAX_MESSAGE_BYTES)
                            .maxNestingDepth(MAX_DEPTH)
                            .maxTokenCount(MAX_TOKENS)
                            .build())
                    .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
                    .disable(StreamReadFeature.AUTO_CLOSE_SOURCE)
                    .build())
            .enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS);

    private JsonRpcCodec() {}

    /** Never throws: whatever is not a message becomes {@link IncomingMessage.Invalid}. */
    public static IncomingMessage parse(byte[] bytes) {
        Object value;
        try {
            value = MAPPER.readValue(bytes, Object.class);
        } catch (IOException e) {
            String cause = e instanceof JsonProcessingException json ? json.getOriginalMessage() : e.getMessage();
            return new IncomingMessage.Invalid(null, PARSE_ERROR, "The message cannot be read as JSON: " + cause);
        }
        if (!(value instanceof List<?> batch)) {
            return message(value);
        }
        if (batch.isEmpty() || batch.size() > MAX_BATCH) {
            return new IncomingMessage.Invalid(null, INVALID_REQUEST, "A batch holds 1 to " + MAX_BATCH + " messages.");
        }
        return new IncomingMessage.Batch(
                batch.stream().map(JsonRpcCodec::message).toList());
    }

    private static IncomingMessage message(@Nullable Object value) {
        Map<String, Object> fields = objectOrEmpty(value);
        Object given = fields.get("id");
        Object id = given instanceof String || given instanceof Integer || given instanceof Long ? given : null;
        if (!"2.0".equals(fields.get("jsonrpc"))) {
            return new IncomingMessage.Invalid(
                    id, INVALID_REQUEST, "A message is a JSON object with \"jsonrpc\": \"2.0\".");
        }
        if (!(fields.get("method") instanceof String method)) {
            return fields.containsKey("result") || fields.containsKey("error")
                    ? new IncomingMessage.Response(id, fields.containsKey("error") ? null : fields.get("result"))
                    : new IncomingMessage.Invalid(
                            id, INVALID_REQUEST, "A request needs a \"method\" that is a string.");
        }
        Object params = fields.get("params");
        if (!fields.containsKey("id")) {
            return new IncomingMessage.Notification(method, objectOrEmpty(params));
        }
        if (id == null) {
            return new IncomingMessage.Invalid(null, INVALID_REQUEST, "A request's \"id\" is a string or an integer.");
        }
        if (params != null && !(params instanceof Map)) {
            return new IncomingMessage.Invalid(id, INVALID_PARAMS, "A request's \"params\" is an object.");
        }
        return new IncomingMessage.Request(id, method, objectOrEmpty(params), "");
    }

    /** The refusal of a message over {@link #MAX_MESSAGE_BYTES}. */
    public static IncomingMessage.Invalid tooLarge(@Nullable Object id) {
        return new IncomingMessage.Invalid(
                id,
                INVALID_REQUEST,
                "The message is larger than " + (MAX_MESSAGE_BYTES >> 20) + " MiB. Send the content in parts.");
    }

    /**
     * Finds the id of a message that is too large to hold. Without it, the client cannot tell which request was
     * refused and waits for its own time-out. Some clients write the id last.
     */
    public static @Nullable Object findId(InputStream message) {
        try (JsonParser parser = MAPPER.createParser(message)) {
            if (parser.nextToken() != JsonToken.START_OBJECT) {
                return null;
            }
            for (String name = parser.nextFieldName(); name != null; name = parser.nextFieldName()) {
                JsonToken value = parser.nextToken();
                if (name.equals("id") && value == JsonToken.VALUE_STRING) {
                    return parser.getText();
                }
                if (name.equals("id") && value == JsonToken.VALUE_NUMBER_INT) {
                    return parser.getLongValue();
                }
                parser.skipChildren();
            }
            return null;
        } catch (IOException e) {
            return null;
        }
    }

    /** One line of UTF-8, without its end. */
    public static byte[] encode(Object message) {
        try {
            return MAPPER.writeValueAsBytes(message);
        } catch (JsonProcessingException e) {
            throw new UncheckedIOException(e);
        }
    }

    public static JSONRPCResponse error(@Nullable Object id, int code, String message) {
        return JSONRPCResponse.error(id, new JSONRPCError(code, message));
    }

    @SuppressWarnings("unchecked") // The keys of parsed JSON are strings.
    static Map<String, Object> objectOrEmpty(@Nullable Object value) {
        return value instanceof Map ? (Map<String, Object>) value : Map.of();
    }
}
