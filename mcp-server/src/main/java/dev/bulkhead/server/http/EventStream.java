package dev.bulkhead.server.http;

import io.vertx.core.Context;
import io.vertx.core.buffer.Buffer;
import io.vertx.core.http.HttpServerResponse;
import io.vertx.ext.web.RoutingContext;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicLong;

/**
 * A response of server-sent events, which begins with its first event or keep-alive. Make it on the request's event
 * loop. After that any thread may send, and one thread's events keep their order.
 */
final class EventStream {
    private static final long DROP_NOTIFICATIONS_AT_BYTES = 1 << 20;
    private static final long FULL_AT_BYTES = 64 << 20;

    private final HttpServerResponse response;
    private final Context loop;
    private final AtomicLong unwritten = new AtomicLong();

    EventStream(RoutingContext http) {
        this.response = http.response();
        this.loop = http.vertx().getOrCreateContext();
    }

    /** Writes a comment at each interval, so that proxies keep a quiet stream open and a dead peer is found. */
    void keepAlive(RoutingContext http, Duration interval) {
        long timer = http.vertx().setPeriodic(interval.toMillis(), id -> comment());
        http.addEndHandler(ended -> http.vertx().cancelTimer(timer));
    }

    void comment() {
        write(Buffer.buffer(": keep-alive\n\n"));
    }

    /** The data is one line. */
    void send(String event, byte[] data) {
        write(Buffer.buffer(data.length + 32)
                .appendString("event: " + event + "\ndata: ")
                .appendBytes(data)
                .appendString("\n\n"));
    }

    void sendUnlessBehind(byte[] notification) {
        if (!isBehind()) {
            send("message", notification);
        }
    }

    boolean sendUnlessFull(byte[] message) {
        if (isFull()) {
            return false;
        }
        send("message", message);
        return true;
    }

    boolean isBehind() {
        return unwritten.get() >= DROP_NOTIFICATIONS_AT_BYTES;
    }

    boolean isFull() {
        return unwritten.get() >= FULL_AT_BYTES;
    }

    void end() {
        whileOpen(() -> begin().end());
    }

    /** Ends with a last message. If it is also the first, it goes as plain JSON with the given status. */
    void endWith(int status, byte[] message) {
        whileOpen(() -> {
            if (response.headWritten()) {
                response.write("event: message\ndata: ");
                response.write(Buffer.buffer(message));
                response.end("\n\n");
            } else {
                response.setStatusCode(status)
                        .putHeader("Content-Type", "application/json")
                        .end(Buffer.buffer(message));
            }
        });
    }

    /** Ends a response that has nothing to say. */
    void endAccepted() {
        whileOpen(() -> {
            if (!response.headWritten()) {
                response.setStatusCode(202);
            }
            response.end();
        });
    }

    private void write(Buffer frame) {
        int length = frame.length();
        unwritten.addAndGet(length);
        whileOpen(() -> begin().write(frame).onComplete(done -> unwritten.addAndGet(-length)));
    }

    private HttpServerResponse begin() {
        if (!response.headWritten()) {
            response.setChunked(true)
                    .putHeader("Content-Type", "text/event-stream")
                    .putHeader("Cache-Control", "no-cache, no-transform")
                    .putHeader("X-Accel-Buffering", "no");
        }
        return response;
    }

    private void whileOpen(Runnable action) {
        loop.runOnContext(ignored -> {
            if (!response.ended() && !response.closed()) {
                action.run();
            }
        });
    }
}
