package dev.bulkhead.server.e2b;

import dev.bulkhead.server.http.HttpReplies;
import io.vertx.ext.web.RoutingContext;
import java.util.function.Consumer;

/** The end of an answer, which is given on the request's event loop. */
interface E2bReply extends Consumer<RoutingContext> {
    static E2bReply json(int status, Object body) {
        return http -> HttpReplies.json(http, status, body);
    }

    static E2bReply empty() {
        return http -> {
            HttpReplies.dropBody(http);
            http.response().setStatusCode(204).end();
        };
    }

    default E2bReply withHeader(String name, String value) {
        return http -> {
            http.response().putHeader(name, value);
            accept(http);
        };
    }
}
