package dev.bulkhead.server.rpc;

import static io.modelcontextprotocol.modern.McpSchema.ErrorCodes.INTERNAL_ERROR;
import static io.modelcontextprotocol.modern.McpSchema.ErrorCodes.INVALID_PARAMS;
import static io.modelcontextprotocol.modern.McpSchema.ErrorCodes.INVALID_REQUEST;

import dev.bulkhead.server.protocol.Caller;
import io.modelcontextprotocol.modern.JsonRpc.JSONRPCNotification;
import io.modelcontextprotocol.modern.JsonRpc.JSONRPCResponse;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * One client's messages: the scope of request ids and of the revision that a handshake agreed on. It is a stdio
 * connection, an HTTP session, or a single stateless HTTP request.
 */
public final class ClientSession implements AutoCloseable {
    private static final int MAX_NAME = 200;

    private final McpService service;
    private final Caller caller;
    private final Map<Object, Exchange> inFlight = new ConcurrentHashMap<>();
    private final ClientPatience patience = new ClientPatience();
    private volatile @Nullable String agreed;
    private volatile boolean canElicit;
    private volatile String clientName = "";
    private volatile boolean closed;
    private @Nullable Responder announcements;
    private boolean missedChange;

    ClientSession(McpService service, Caller caller) {
        this.service = service;
        this.caller = caller;
    }

    public Caller caller() {
        return caller;
    }

    public boolean isInitialized() {
        return agreed != null;
    }

    public boolean isBusy() {
        return !inFlight.isEmpty();
    }

    boolean agreedOnAtLeast(String revision) {
        return Objects.requireNonNullElse(agreed, "").compareTo(revision) >= 0;
    }

    boolean canElicit() {
        return canElicit;
    }

    ClientPatience patience() {
        return patience;
    }

    String clientName() {
        return clientName;
    }

    static String nameIn(@Nullable Object clientInfo) {
        return JsonRpcCodec.objectOrEmpty(clientInfo).get("name") instanceof String name && name.length() <= MAX_NAME
                ? name
                : "";
    }

    /** Sets where messages go that belong to no request. The responder that this replaces is ended. */
    public synchronized void announceOn(Responder responder) {
        if (closed) {
            responder.cancelled();
            return;
        }
        if (announcements != null) {
            announcements.cancelled();
        }
        announcements = responder;
        responder.onDrop(() -> stopAnnouncingOn(responder));
        if (missedChange) {
            toolsChanged();
        }
    }

    private synchronized void stopAnnouncingOn(Responder responder) {
        if (responder.equals(announcements)) {
            announcements = null;
        }
    }

    synchronized void toolsChanged() {
        missedChange = announcements == null
                || !announcements.send(new JSONRPCNotification(ToolListNotifier.NOTIFICATION, Map.of()));
    }

    /** Starts on a message without waiting for any tool. */
    public void receive(IncomingMessage message, Responder responder) {
        if (message instanceof IncomingMessage.Request request) {
            request(request, responder);
        } else if (message instanceof IncomingMessage.Batch batch) {
            batch(batch, responder);
        } else if (message instanceof IncomingMessage.Invalid invalid) {
            responder.reply(JsonRpcCodec.error(invalid.id(), invalid.code(), invalid.reason()));
        } else if (message instanceof IncomingMessage.Response response) {
            service.approvals().receive(this, response);
            responder.accepted();
        } else {
            if (message instanceof IncomingMessage.Notification notification
                    && notification.method().equals("notifications/cancelled")) {
                cancel(
                        notification.params().get("requestId"),
                        notification.params().get("reason"));
            }
            responder.accepted();
        }
    }

    private void batch(IncomingMessage.Batch batch, Responder responder) {
        if (!Revisions.WITH_BATCHES.equals(agreed)) {
            responder.reply(JsonRpcCodec.error(
                    null,
                    INVALID_REQUEST,
                    "Only revision " + Revisions.WITH_BATCHES + " has batches. Send each message alone."));
            return;
        }
        Responder members = new BatchResponder(responder, batch.messages().size());
        for (IncomingMessage message : batch.messages()) {
            if (message instanceof IncomingMessage.Request request && request.isHandshake()) {
                members.reply(
                        JsonRpcCodec.error(request.id(), INVALID_REQUEST, "initialize cannot be part of a batch."));
            } else {
                receive(message, members);
            }
        }
    }

    private void request(IncomingMessage.Request request, Responder responder) {
        if (request.revision() != null) {
            start(request, responder);
        } else if (request.isHandshake()) {
            initialize(request, responder);
        } else if (request.method().equals("ping")) {
            responder.reply(JSONRPCResponse.result(request.id(), Map.of()));
        } else if (isInitialized()) {
            start(request, responder);
        } else {
            responder.reply(JsonRpcCodec.error(
                    request.id(),
                    INVALID_PARAMS,
                    "The request names no revision. Send initialize first, or name " + Revisions.STATELESS
                            + " in params._meta."));
        }
    }

    // Synchronized, so that no announcement comes before the reply.
    private synchronized void initialize(IncomingMessage.Request request, Responder responder) {
        if (!(request.params().get("protocolVersion") instanceof String requested)) {
            responder.reply(JsonRpcCodec.error(
                    request.id(), INVALID_PARAMS, "initialize needs a protocolVersion that is a string."));
            return;
        }
        String revision = Revisions.negotiate(requested);
        // Whatever the revision: over legacy SSE, the Java client names 2024-11-05 and yet offers elicitation.
        canElicit = Elicitation.isOffered(request.params().get("capabilities"));
        clientName = nameIn(request.params().get("clientInfo"));
        agreed = revision;
        if (!closed) {
            service.changes().add(this);
        }
        responder.reply(JSONRPCResponse.result(request.id(), service.greeting(revision, caller)));
    }

    private void start(IncomingMessage.Request request, Responder responder) {
        Object id = request.id();
        Optional<Runnable> room = service.held().hold(caller, request);
        if (room.isEmpty()) {
            responder.reply(JsonRpcCodec.error(
                    id,
                    INTERNAL_ERROR,
                    "Too many large requests are waiting for their answers. Try again when some have ended."));
            return;
        }
        Exchange exchange = new Exchange(this, request, responder, () -> {
            inFlight.remove(id);
            room.get().run();
        });
        if (inFlight.putIfAbsent(id, exchange) != null) {
            room.get().run();
            responder.reply(
                    JsonRpcCodec.error(id, INVALID_REQUEST, "A request with this id is still running. Use a new id."));
        } else if (closed) {
            // Checked after the put, so that either this thread or close() sees the other.
            exchange.cancel();
        } else {
            exchange.await(service.answer(request, exchange));
        }
    }

    private void cancel(@Nullable Object id, @Nullable Object reason) {
        Exchange exchange = id == null ? null : inFlight.get(id);
        if (exchange != null) {
            patience.cancelled(String.valueOf(reason), exchange.age());
            exchange.cancel();
        }
    }

    /** Cancels the requests in flight. */
    @Override
    public void close() {
        closed = true;
        inFlight.values().forEach(Exchange::cancel);
        synchronized (this) {
            service.changes().remove(this);
            if (announcements != null) {
                announcements.cancelled();
                announcements = null;
            }
        }
    }
}
