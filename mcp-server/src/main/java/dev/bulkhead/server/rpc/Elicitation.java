package dev.bulkhead.server.rpc;

import dev.bulkhead.server.gate.Approval;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A yes-or-no question in MCP's words. The form has a field, since Codex accepts one without fields by itself when it
 * runs with full access.
 */
final class Elicitation {
    static final String METHOD = "elicitation/create";
    private static final String FIELD = "approve";
    static final Map<String, Object> FORM = Map.of(
            "type", "object",
            "properties", Map.of(FIELD, Map.of("type", "boolean", "title", "Allow this call", "default", false)),
            "required", List.of(FIELD));

    private Elicitation() {}

    /** A capability that names no mode stands for forms. */
    static boolean isOffered(@Nullable Object capabilities) {
        return JsonRpcCodec.objectOrEmpty(capabilities).get("elicitation") instanceof Map<?, ?> modes
                && (modes.get("form") != null || modes.get("url") == null);
    }

    /** Whatever is not one of the three actions, such as an error, means that the client could not ask. */
    static Approval outcome(@Nullable Object result) {
        Map<String, Object> response = JsonRpcCodec.objectOrEmpty(result);
        return switch (String.valueOf(response.get("action"))) {
            case "accept" ->
                ofField(JsonRpcCodec.objectOrEmpty(response.get("content")).get(FIELD));
            case "decline", "cancel" -> Approval.DECLINED;
            default -> Approval.UNAVAILABLE;
        };
    }

    /** A form that comes back without its required field was not filled in by a person. */
    private static Approval ofField(@Nullable Object value) {
        if (value instanceof Boolean yes) {
            return yes ? Approval.GRANTED : Approval.DECLINED;
        }
        return Approval.UNAVAILABLE;
    }
}
