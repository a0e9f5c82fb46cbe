package dev.bulkhead.server.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bulkhead.server.protocol.Caller;
import dev.bulkhead.server.rpc.ClientSession;
import dev.bulkhead.server.rpc.IncomingMessage;
import dev.bulkhead.server.rpc.JsonRpcCodec;
import dev.bulkhead.server.rpc.McpService;
import dev.bulkhead.server.rpc.Responder;
import io.vertx.ext.web.RoutingContext;
import java.time.Duration;

/** The HTTP+SSE transport of revision 2024-11-05: messages come by POST, and all answers leave on one stream. */
final class SseEndpoint {
    static final String MESSAGES = "/messages";

    private final McpService service;
    private final Duration keepAlive;
    // A session ends with its stream, so each one that exists is in use.
    private final McpSessions<Session> sessions = new McpSessions<>(session -> true, session -> {});

    SseEndpoint(McpService service, Duration keepAlive) {
        this.service = service;
        this.keepAlive = keepAlive;
    }

    void connect(RoutingContext http) {
        Caller caller = AccessFilter.caller(http);
        Session session = new Session(service.open(caller), new EventStream(http));
        String id = sessions.add(caller, session);
        http.addEndHandler(ended -> {
            sessions.remove(caller, id);
            session.clientSession().close();
        });
        session.clientSession().announceOn(session);
        http.request().resume();
        session.stream().keepAlive(http, keepAlive);
        session.stream().send("endpoint", (MESSAGES + "?sessionId=" + id).getBytes(UTF_8));
    }

    void post(RoutingContext http, IncomingMessage message) {
        Session session = sessions.get(AccessFilter.caller(http), http.request().getParam("sessionId"));
        if (session.stream().isFull()) {
            throw new HttpRefusal(429, "Too many replies wait on this session's stream. Read them, then try again.");
        }
        session.clientSession().receive(TraceHeader.addedTo(message, http), session);
        http.response().setStatusCode(202).end();
    }

    private record Session(ClientSession clientSession, EventStream stream) implements Responder {
        @Override
        public void notification(Object message) {
            stream.sendUnlessBehind(JsonRpcCodec.encode(message));
        }

        @Override
        public boolean send(Object message) {
            return stream.sendUnlessFull(JsonRpcCodec.encode(message));
        }

        @Override
        public void reply(Object message) {
            stream.send("message", JsonRpcCodec.encode(message));
        }

        @Override
        public void accepted() {}

        @Override
        public void cancelled() {}
    }
}
