package dev.bulkhead.server.rpc;

import dev.bulkhead.server.protocol.Caller;
import io.modelcontextprotocol.modern.JsonRpc.JSONRPCNotification;
import io.modelcontextprotocol.modern.JsonRpc.JSONRPCResponse;
import io.modelcontextprotocol.modern.McpSchema.MetaKeys;
import java.time.Duration;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import reactor.core.Disposable;
import reactor.core.Disposables;
import reactor.core.publisher.Mono;

/** One request in flight. It ends once, by a reply or by cancellation, and is silent after that. */
final class Exchange {
    private final ClientSession clientSession;
    private final IncomingMessage.Request request;
    private final @Nullable Object progressToken;
    private final Responder responder;
    private final Runnable onEnd;
    private final Disposable.Swap work = Disposables.swap();
    private final long started = System.nanoTime();
    private long steps;
    private boolean ended;

    Exchange(ClientSession clientSession, IncomingMessage.Request request, Responder responder, Runnable onEnd) {
        this.clientSession = clientSession;
        this.request = request;
        this.progressToken = request.meta().get(MetaKeys.PROGRESS_TOKEN);
        this.responder = responder;
        this.onEnd = onEnd;
    }

    Caller caller() {
        return clientSession.caller();
    }

    ClientSession clientSession() {
        return clientSession;
    }

    IncomingMessage.Request request() {
        return request;
    }

    Responder responder() {
        return responder;
    }

    boolean canElicit() {
        return request.revision() == null
                ? clientSession.canElicit()
                : Elicitation.isOffered(request.meta().get(MetaKeys.CLIENT_CAPABILITIES));
    }

    boolean takesResourceLinks() {
        return request.revision() != null || clientSession.agreedOnAtLeast(Revisions.FIRST_WITH_RESOURCE_LINKS);
    }

    /** What the client calls itself, or nothing. It is the client's own word, and must decide no access. */
    String clientName() {
        return request.revision() == null
                ? clientSession.clientName()
                : ClientSession.nameIn(request.meta().get(MetaKeys.CLIENT_INFO));
    }

    Duration age() {
        return Duration.ofNanos(System.nanoTime() - started);
    }

    /** How long the client can be expected to wait for the reply. */
    Duration patience() {
        return clientSession.patience().of(clientName(), progressToken != null);
    }

    /** As {@link Responder#send}, until the request has ended. */
    synchronized boolean send(Object message) {
        return !ended && responder.send(message);
    }

    void await(Mono<JSONRPCResponse> response) {
        work.update(response.subscribe(reply -> {
            if (end()) {
                responder.reply(reply);
            }
        }));
    }

    void cancel() {
        if (end()) {
            work.dispose();
            responder.cancelled();
        }
    }

    synchronized void progress(String message) {
        if (!ended && progressToken != null) {
            // MCP wants a number that grows. Tools know no total, so it counts their messages.
            responder.notification(new JSONRPCNotification(
                    "notifications/progress",
                    Map.of("progressToken", progressToken, "progress", ++steps, "message", message)));
        }
    }

    private synchronized boolean end() {
        if (ended) {
            return false;
        }
        ended = true;
        onEnd.run();
        return true;
    }
}
