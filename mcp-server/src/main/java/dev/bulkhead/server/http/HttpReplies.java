package dev.bulkhead.server.http;

import dev.bulkhead.server.rpc.JsonRpcCodec;
import io.vertx.core.buffer.Buffer;
import io.vertx.ext.web.RoutingContext;

/** Answers to requests that have no body. */
public final class HttpReplies {
    private HttpReplies() {}

    /** Reads the rest of the request and drops it, or a client that is still writing would not see the answer. */
    public static void dropBody(RoutingContext http) {
        if (!http.request().isEnded()) {
            http.request().handler(chunk -> {}).resume();
        }
    }

    public static void send(RoutingContext http, int status, String type, byte[] body) {
        dropBody(http);
        http.response()
                .setStatusCode(status)
                .putHeader("Content-Type", type)
                .putHeader("Cache-Control", "no-store")
                .putHeader("X-Content-Type-Options", "nosniff")
                .end(Buffer.buffer(body));
    }

    public static void json(RoutingContext http, int status, Object body) {
        send(http, status, "application/json", JsonRpcCodec.encode(body));
    }
}
