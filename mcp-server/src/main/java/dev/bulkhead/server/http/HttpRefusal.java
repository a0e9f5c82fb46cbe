package dev.bulkhead.server.http;

import static io.modelcontextprotocol.modern.McpSchema.ErrorCodes.INVALID_REQUEST;

import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.server.rpc.IncomingMessage;
import dev.bulkhead.server.rpc.JsonRpcCodec;
import io.modelcontextprotocol.modern.JsonRpc.JSONRPCResponse;
import io.vertx.core.buffer.Buffer;
import io.vertx.ext.web.RoutingContext;

/** An HTTP error status with a JSON-RPC error as its body. A handler may send it or throw it. */
public final class HttpRefusal extends RuntimeException {
    private static final long serialVersionUID = 1L;

    private final int status;
    private final transient JSONRPCResponse body;

    HttpRefusal(int status, String reason) {
        this(status, new IncomingMessage.Invalid(null, INVALID_REQUEST, reason));
    }

    HttpRefusal(int status, IncomingMessage.Invalid invalid) {
        super(invalid.reason(), null, false, false);
        this.status = status;
        this.body = JsonRpcCodec.error(invalid.id(), invalid.code(), invalid.reason());
    }

    /** The message of a failure of the host's files may hold its paths, so that is only logged. */
    public static HttpRefusal of(Throwable failure) {
        if (failure instanceof HttpRefusal refusal) {
            return refusal;
        }
        if (failure instanceof Fault fault && fault.code() != Fault.Code.STORAGE_FAILED) {
            int status =
                    switch (fault.code()) {
                        case INVALID_ARGUMENT -> 400;
                        case DENIED -> 403;
                        case NOT_FOUND, EXPIRED -> 404;
                        case LIMIT_REACHED -> 429;
                        case VM_FAILED, HOST_NOT_READY -> 503;
                        default -> 409;
                    };
            return new HttpRefusal(status, fault.getMessage());
        }
        System.getLogger(HttpRefusal.class.getName()).log(System.Logger.Level.WARNING, "A request failed: " + failure);
        return new HttpRefusal(500, "The server could not use its files. Its log has the cause.");
    }

    /** For a router's failures. */
    static void sendFailure(RoutingContext http) {
        if (http.failure() instanceof HttpRefusal || http.failure() instanceof Fault) {
            of(http.failure()).send(http);
        } else if (http.statusCode() == 400) {
            // Quarkus would log each of these, and any stranger can send them.
            new HttpRefusal(400, "The request's Host header or URL is missing or malformed.").send(http);
        } else {
            http.next();
        }
    }

    public int status() {
        return status;
    }

    void send(RoutingContext http) {
        HttpReplies.dropBody(http);
        http.response()
                .setStatusCode(status)
                .putHeader("Content-Type", "application/json")
                .putHeader("X-Content-Type-Options", "nosniff")
                .end(Buffer.buffer(JsonRpcCodec.encode(body)));
    }
}
