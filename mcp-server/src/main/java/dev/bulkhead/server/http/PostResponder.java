package dev.bulkhead.server.http;

import static io.modelcontextprotocol.modern.McpSchema.ErrorCodes.INTERNAL_ERROR;
import static io.modelcontextprotocol.modern.McpSchema.ErrorCodes.METHOD_NOT_FOUND;

import dev.bulkhead.server.rpc.JsonRpcCodec;
import dev.bulkhead.server.rpc.Responder;
import io.modelcontextprotocol.modern.JsonRpc.JSONRPCResponse;
import io.vertx.ext.web.RoutingContext;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/** One response of Streamable HTTP: plain JSON, unless another message or a keep-alive comes before the reply. */
final class PostResponder implements Responder {
    private final EventStream stream;
    private final boolean acceptsEvents;
    private final boolean stateless;
    private final CompletableFuture<Boolean> ended = new CompletableFuture<>();

    private PostResponder(RoutingContext http, Duration keepAlive, boolean stateless) {
        this.stream = new EventStream(http);
        this.acceptsEvents = http.request().headers().getAll("Accept").stream()
                .anyMatch(types -> types.contains("text/event-stream"));
        this.stateless = stateless;
        http.addEndHandler(end -> ended.complete(true));
        if (acceptsEvents) {
            stream.keepAlive(http, keepAlive);
        }
    }

    static Responder inSession(RoutingContext http, Duration keepAlive) {
        return new PostResponder(http, keepAlive, false);
    }

    /** The response to a session's GET, which never has a reply. */
    static Responder standing(RoutingContext http, Duration keepAlive) {
        PostResponder responder = new PostResponder(http, keepAlive, false);
        if (!responder.acceptsEvents) {
            throw new HttpRefusal(
                    406, "GET opens a stream of events. Accept text/event-stream, or send messages by POST.");
        }
        http.request().resume();
        // Clients wait for the headers.
        responder.stream.comment();
        return responder;
    }

    static Responder stateless(RoutingContext http, Duration keepAlive) {
        return new PostResponder(http, keepAlive, true);
    }

    @Override
    public void notification(Object message) {
        if (acceptsEvents) {
            stream.sendUnlessBehind(JsonRpcCodec.encode(message));
        }
    }

    @Override
    public boolean send(Object message) {
        return acceptsEvents && stream.sendUnlessFull(JsonRpcCodec.encode(message));
    }

    @Override
    public void onDrop(Runnable action) {
        var unused = ended.thenRun(action);
    }

    @Override
    public void reply(Object message) {
        stream.endWith(status(message), JsonRpcCodec.encode(message));
    }

    private int status(Object message) {
        if (!(message instanceof JSONRPCResponse response) || response.error() == null) {
            return 200;
        }
        if (!stateless) {
            // A client in a session takes any other status for a broken transport, and 404 for a lost session.
            return response.id() == null ? 400 : 200;
        }
        return switch (response.error().code()) {
            case METHOD_NOT_FOUND -> 404;
            case INTERNAL_ERROR -> 200;
            default -> 400;
        };
    }

    @Override
    public void accepted() {
        stream.endAccepted();
    }

    @Override
    public void cancelled() {
        stream.end();
    }
}
