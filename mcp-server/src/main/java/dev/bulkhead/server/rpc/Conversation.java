package dev.bulkhead.server.rpc;

import static io.modelcontextprotocol.modern.McpSchema.ErrorCodes.INTERNAL_ERROR;
import static io.modelcontextprotocol.modern.McpSchema.ErrorCodes.INVALID_PARAMS;
import static io.modelcontextprotocol.modern.McpSchema.ErrorCodes.INVALID_REQUEST;

import dev.bulkhead.server.protocol.Caller;
import io.modelcontextprotocol.modern.JsonRpc.JSONRPCNotification;
import io.modelcontextprotocol.modern.JsonRpc.JSONRPCResponse;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * One client's messages: the scope of request ids and of the revision that a handshake agreed on. It is a stdio
 * connection, an HTTP session, or a single stateless HTTP request.
 */
public final class Conversation implements AutoCloseable {
    private static final int MAX_NAME = 200;

    private final McpService service;
    private final Caller caller;
    private final Map<Object, Exchange> inFlight = new ConcurrentHashMap<>();
    private volatile @Nullable String agreed;
    private volatile boolean canElicit;
    private volatile String clientName = "";
    private volatile boolean closed;
    private @Nullable Outlet announcements;
    private boolean missedChange;

    Conversation(McpService service, Caller caller) {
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

    boolean canElicit() {
        return canElicit;
    }

    String clientName() {
        return clientName;
    }

    static String nameIn(@Nullable Object clientInfo) {
        return Json.objectOrEmpty(clientInfo).get("name") instanceof String name && name.length() <= MAX_NAME
                ? name
                : "";
    }

    /** Sets where messages go that belong to no request. The outlet that this replaces is ended. */
    public synchronized void announceOn(Outlet outlet) {
        if (closed) {
            outlet.cancelled();
            return;
        }
        if (announcements != null) {
            announcements.cancelled();
        }
        announcements = outlet;
        outlet.onDrop(() -> stopAnnouncingOn(outlet));
        if (missedChange) {
            toolsChanged();
        }
    }

    private synchronized void stopAnnouncingOn(Outlet outlet) {
        if (outlet.equals(announcements)) {
            announcements = null;
        }
    }

    synchronized void toolsChanged() {
        missedChange = announcements == null
                || !announcements.send(new JSONRPCNotification(ToolChanges.NOTIFICATION, Map.of()));
    }

    /** Starts on a message without waiting for any tool. */
    public void receive(Incoming message, Outlet outlet) {
        if (message instanceof Incoming.Request request) {
            request(request, outlet);
        } else if (message instanceof Incoming.Batch batch) {
            batch(batch, outlet);
        } else if (message instanceof Incoming.Invalid invalid) {
            outlet.reply(Json.error(invalid.id(), invalid.code(), invalid.reason()));
        } else if (message instanceof Incoming.Response response) {
            service.approvals().receive(this, response);
            outlet.accepted();
        } else {
            if (message instanceof Incoming.Notification notification
                    && notification.method().equals("notifications/cancelled")) {
                cancel(notification.params().get("requestId"));
            }
            outlet.accepted();
        }
    }

    private void batch(Incoming.Batch batch, Outlet outlet) {
        if (!Revisions.WITH_BATCHES.equals(agreed)) {
            outlet.reply(Json.error(
                    null,
                    INVALID_REQUEST,
                    "Only revision " + Revisions.WITH_BATCHES + " has batches. Send each message alone."));
            return;
        }
        Outlet members = new BatchOutlet(outlet, batch.messages().size());
        for (Incoming message : batch.messages()) {
            if (message instanceof Incoming.Request request && request.isHandshake()) {
                members.reply(Json.error(request.id(), INVALID_REQUEST, "initialize cannot be part of a batch."));
            } else {
                receive(message, members);
            }
        }
    }

    private void request(Incoming.Request request, Outlet outlet) {
        if (request.revision() != null) {
            start(request, outlet);
        } else if (request.isHandshake()) {
            initialize(request, outlet);
        } else if (request.method().equals("ping")) {
            outlet.reply(JSONRPCResponse.result(request.id(), Map.of()));
        } else if (isInitialized()) {
            start(request, outlet);
        } else {
            outlet.reply(Json.error(
                    request.id(),
                    INVALID_PARAMS,
                    "The request names no revision. Send initialize first, or name " + Revisions.STATELESS
                            + " in params._meta."));
        }
    }

    // Synchronized, so that no announcement comes before the reply.
    private synchronized void initialize(Incoming.Request request, Outlet outlet) {
        if (!(request.params().get("protocolVersion") instanceof String requested)) {
            outlet.reply(
                    Json.error(request.id(), INVALID_PARAMS, "initialize needs a protocolVersion that is a string."));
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
        outlet.reply(JSONRPCResponse.result(request.id(), service.greeting(revision, caller)));
    }

    private void start(Incoming.Request request, Outlet outlet) {
        Object id = request.id();
        Optional<Runnable> room = service.held().hold(caller, request);
        if (room.isEmpty()) {
            outlet.reply(Json.error(
                    id,
                    INTERNAL_ERROR,
                    "Too many large requests are waiting for their answers. Try again when some have ended."));
            return;
        }
        Exchange exchange = new Exchange(this, request, outlet, () -> {
            inFlight.remove(id);
            room.get().run();
        });
        if (inFlight.putIfAbsent(id, exchange) != null) {
            room.get().run();
            outlet.reply(Json.error(id, INVALID_REQUEST, "A request with this id is still running. Use a new id."));
        } else if (closed) {
            // Checked after the put, so that either this thread or close() sees the other.
            exchange.cancel();
        } else {
            exchange.await(service.answer(request, exchange));
        }
    }

    private void cancel(@Nullable Object id) {
        Exchange exchange = id == null ? null : inFlight.get(id);
        if (exchange != null) {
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
