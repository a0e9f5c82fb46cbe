package dev.bulkhead.server.rpc;

import dev.bulkhead.server.protocol.Approval;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A yes-or-no question in MCP's words: a form with no fields, which the person accepts or declines. */
final class Elicitation {
    static final String METHOD = "elicitation/create";
    static final Map<String, Object> NO_FIELDS = Map.of("type", "object", "properties", Map.of());

    private Elicitation() {}

    /** A capability that names no mode stands for forms. */
    static boolean isOffered(@Nullable Object capabilities) {
        return Json.objectOrEmpty(capabilities).get("elicitation") instanceof Map<?, ?> modes
                && (modes.get("form") != null || modes.get("url") == null);
    }

    /** Whatever is not one of the three actions, such as an error, means that the client could not ask. */
    static Approval outcome(@Nullable Object result) {
        return switch (String.valueOf(Json.objectOrEmpty(result).get("action"))) {
            case "accept" -> Approval.GRANTED;
            case "decline", "cancel" -> Approval.DECLINED;
            default -> Approval.UNAVAILABLE;
        };
    }
}
