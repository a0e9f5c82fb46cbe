package dev.bulkhead.server.http;

import dev.bulkhead.runtime.audit.TraceParent;
import dev.bulkhead.server.rpc.IncomingMessage;
import io.vertx.ext.web.RoutingContext;
import java.util.List;

/** The {@code traceparent} header. One in a call's own {@code _meta} goes before it, since a proxy may set this one. */
final class TraceHeader {
    private TraceHeader() {}

    static IncomingMessage addedTo(IncomingMessage message, RoutingContext http) {
        List<String> sent = http.request().headers().getAll(TraceParent.NAME);
        return sent.size() == 1
                ? TraceParent.parse(sent.get(0)).map(message::inTrace).orElse(message)
                : message;
    }
}
