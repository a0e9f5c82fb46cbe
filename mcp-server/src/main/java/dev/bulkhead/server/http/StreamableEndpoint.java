package dev.bulkhead.server.http;

import static io.modelcontextprotocol.modern.McpHttp.Headers.MCP_METHOD;
import static io.modelcontextprotocol.modern.McpHttp.Headers.MCP_NAME;
import static io.modelcontextprotocol.modern.McpHttp.Headers.MCP_PROTOCOL_VERSION;
import static io.modelcontextprotocol.modern.McpSchema.ErrorCodes.HEADER_MISMATCH;
import static io.modelcontextprotocol.modern.McpSchema.ErrorCodes.INVALID_PARAMS;

import dev.bulkhead.server.auth.Identity;
import dev.bulkhead.server.rpc.ClientSession;
import dev.bulkhead.server.rpc.IncomingMessage;
import dev.bulkhead.server.rpc.McpService;
import dev.bulkhead.server.rpc.Revisions;
import io.modelcontextprotocol.modern.server.transport.McpHeaderDecoder;
import io.vertx.ext.web.RoutingContext;
import java.time.Duration;
import java.util.Collections;
import java.util.Map;
import java.util.WeakHashMap;
import org.jspecify.annotations.Nullable;

/** Streamable HTTP: stateless for revision 2026-07-28, and with sessions for the revisions before it. */
final class StreamableEndpoint {
    private static final String SESSION_ID = "Mcp-Session-Id";

    private final McpService service;
    private final Duration keepAlive;
    private final McpSessions<ClientSession> sessions = new McpSessions<>(ClientSession::isBusy, ClientSession::close);
    private final Map<ClientSession, Identity> openedBy = Collections.synchronizedMap(new WeakHashMap<>());

    StreamableEndpoint(McpService service, Duration keepAlive) {
        this.service = service;
        this.keepAlive = keepAlive;
    }

    void post(RoutingContext http, IncomingMessage message) {
        if (message instanceof IncomingMessage.Request request && request.isHandshake()) {
            handshake(http, request);
        } else if ((message instanceof IncomingMessage.Request request && request.revision() != null)
                || Revisions.STATELESS.equals(http.request().getHeader(MCP_PROTOCOL_VERSION))) {
            stateless(http, message);
        } else {
            // In these revisions a dropped connection does not cancel: only a notification does.
            session(http).receive(TraceHeader.addedTo(message, http), PostResponder.inSession(http, keepAlive));
        }
    }

    /** Opens the stream on which a session hears that the tools have changed. */
    void get(RoutingContext http) {
        if (!http.request().headers().contains(SESSION_ID)) {
            // Only a session has such a stream.
            http.next();
            return;
        }
        session(http).announceOn(PostResponder.standing(http, keepAlive));
    }

    void delete(RoutingContext http) {
        session(http).close();
        sessions.remove(AccessFilter.caller(http), AccessFilter.single(http.request(), SESSION_ID));
        http.response().setStatusCode(200).end();
    }

    /** Ends the sessions that a credential opened, with their calls. */
    void endSessions(Identity identity) {
        sessions.removeIf(identity.caller(), session -> identity.equals(openedBy.get(session)))
                .forEach(ClientSession::close);
    }

    private void handshake(RoutingContext http, IncomingMessage.Request request) {
        ClientSession clientSession = service.open(AccessFilter.caller(http));
        openedBy.put(clientSession, AccessFilter.identity(http));
        String id = sessions.add(clientSession.caller(), clientSession);
        clientSession.receive(request, PostResponder.inSession(http, keepAlive));
        // The outlet writes on this event loop after this method has returned, so the header is in time.
        if (clientSession.isInitialized()) {
            http.response().putHeader(SESSION_ID, id);
        } else {
            sessions.remove(clientSession.caller(), id);
        }
    }

    private ClientSession session(RoutingContext http) {
        String revision = http.request().getHeader(MCP_PROTOCOL_VERSION);
        if (revision != null && !Revisions.WITH_HANDSHAKE.contains(revision)) {
            throw new HttpRefusal(
                    400,
                    MCP_PROTOCOL_VERSION + " names no revision that has sessions. Those are "
                            + String.join(", ", Revisions.WITH_HANDSHAKE) + ".");
        }
        String id = AccessFilter.single(http.request(), SESSION_ID);
        if (id.isEmpty()) {
            throw new HttpRefusal(400, "The request has no " + SESSION_ID + " header. Send initialize to get one.");
        }
        return sessions.get(AccessFilter.caller(http), id);
    }

    private void stateless(RoutingContext http, IncomingMessage message) {
        if (message instanceof IncomingMessage.Request request) {
            if (request.revision() == null) {
                throw new HttpRefusal(
                        400,
                        new IncomingMessage.Invalid(
                                request.id(), INVALID_PARAMS, "The request must name its revision in params._meta."));
            }
            requireMirrored(http, request, MCP_PROTOCOL_VERSION, request.revision());
            requireMirrored(http, request, MCP_METHOD, request.method());
            if (request.method().equals("resources/read") && request.params().get("uri") instanceof String uri) {
                requireMirrored(http, request, MCP_NAME, uri);
            }
            if (request.method().equals("tools/call") && request.params().get("name") instanceof String name) {
                requireMirrored(http, request, MCP_NAME, name);
                service.mismatchedHeader(
                                AccessFilter.caller(http),
                                request,
                                http.request().headers()::getAll)
                        .ifPresent(header -> {
                            throw mismatch(request, header);
                        });
            }
        }
        ClientSession clientSession = service.open(AccessFilter.caller(http));
        // In this revision, closing the response is how a client cancels.
        http.addEndHandler(ended -> clientSession.close());
        clientSession.receive(TraceHeader.addedTo(message, http), PostResponder.stateless(http, keepAlive));
    }

    // A gateway in front may decide by these headers, so they must say what the body says.
    private static void requireMirrored(
            RoutingContext http, IncomingMessage.Request request, String header, @Nullable String inBody) {
        String sent = AccessFilter.single(http.request(), header);
        String value = header.equals(MCP_NAME) ? McpHeaderDecoder.decodeValue(sent) : sent;
        if (value == null || !value.equals(inBody)) {
            throw mismatch(request, header);
        }
    }

    private static HttpRefusal mismatch(IncomingMessage.Request request, String header) {
        return new HttpRefusal(
                400,
                new IncomingMessage.Invalid(
                        request.id(),
                        HEADER_MISMATCH,
                        "The " + header + " header must be sent once and match the request's body."));
    }
}
