package dev.bulkhead.server.e2b;

import dev.bulkhead.server.http.HttpRefusal;
import io.vertx.ext.web.RoutingContext;
import java.util.Map;

/** An error in the forms from which the SDKs choose their exception's type. */
final class E2bRefusal extends RuntimeException {
    private static final long serialVersionUID = 1L;

    private final int status;

    E2bRefusal(int status, String message) {
        super(message, null, false, false);
        this.status = status;
    }

    static E2bRefusal invalid(String message) {
        return new E2bRefusal(400, message);
    }

    /** For a sandbox's own ports. The SDKs look for the words "was not found". */
    static E2bRefusal notRunning() {
        return new E2bRefusal(502, "The sandbox was not found: it has been killed, has timed out or is paused");
    }

    static E2bRefusal of(RoutingContext failed) {
        return failed.failure() == null || failed.statusCode() == 400
                ? invalid("The request's Host header or URL is missing or malformed.")
                : of(failed.failure());
    }

    static E2bRefusal of(Throwable failure) {
        if (failure instanceof E2bRefusal refusal) {
            return refusal;
        }
        HttpRefusal usual = HttpRefusal.of(failure);
        // To the SDKs, 409 means that what was asked for is so already.
        return new E2bRefusal(usual.status() == 409 ? 503 : usual.status(), String.valueOf(usual.getMessage()));
    }

    int status() {
        return status;
    }

    E2bReply asJson() {
        return E2bReply.json(status, fields());
    }

    Map<String, Object> fields() {
        return Map.of("code", status, "message", String.valueOf(getMessage()));
    }

    /** A Connect error. Only a sandbox that is gone is "unavailable", which the SDKs take for a time-out. */
    Map<String, String> asConnectError() {
        String code =
                switch (status) {
                    case 400, 413 -> "invalid_argument";
                    case 403 -> "permission_denied";
                    case 404 -> "not_found";
                    case 409 -> "already_exists";
                    case 429 -> "resource_exhausted";
                    case 501 -> "unimplemented";
                    case 502 -> "unavailable";
                    case 503 -> "aborted";
                    case 504 -> "deadline_exceeded";
                    default -> "internal";
                };
        return Map.of("code", code, "message", String.valueOf(getMessage()));
    }
}
