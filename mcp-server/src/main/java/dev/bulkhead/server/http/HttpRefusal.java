package dev.bulkhead.server.http;

import static io.modelcontextprotocol.modern.McpSchema.ErrorCodes.INVALID_REQUEST;

import dev.bulkhead.server.rpc.IncomingMessage;
import dev.bulkhead.server.rpc.JsonRpcCodec;
import io.modelcontextprotocol.modern.JsonRpc.JSONRPCResponse;
import io.vertx.core.buffer.Buffer;
import io.vertx.ext.web.RoutingContext;

/** An HTTP error status with a JSON-RPC error as its body. A handler may send it or throw it. */
final class HttpRefusal extends RuntimeException {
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

    int status() {
        return status;
    }

    void send(RoutingContext http) {
        // The rest of the request is read and dropped, or a client that is still writing would not see the answer.
        if (!http.request().isEnded()) {
            http.request().handler(chunk -> {}).resume();
        }
        http.response()
                .setStatusCode(status)
                .putHeader("Content-Type", "application/json")
                .end(Buffer.buffer(JsonRpcCodec.encode(body)));
    }
}
