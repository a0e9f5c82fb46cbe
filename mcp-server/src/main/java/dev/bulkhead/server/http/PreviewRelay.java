package dev.bulkhead.server.http;

import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.runtime.net.GuestConnection;
import dev.bulkhead.runtime.net.HttpReader;
import dev.bulkhead.runtime.net.HttpWriter;
import dev.bulkhead.runtime.secrets.Redactor;
import dev.bulkhead.server.transfer.PortDoor;
import io.netty.handler.codec.http.HttpResponse;
import io.vertx.core.Context;
import io.vertx.core.MultiMap;
import io.vertx.core.Promise;
import io.vertx.core.http.HttpMethod;
import io.vertx.core.http.HttpServerResponse;
import io.vertx.core.net.NetSocket;
import io.vertx.ext.web.RoutingContext;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.ProtocolException;
import java.time.Duration;
import java.util.Arrays;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;

/** Carries one request to a guest's server on a connection of its own, and the answer back. Make it on the event loop. */
final class PreviewRelay implements PortDoor.Relay {
    private static final Duration CHECK_EVERY = Duration.ofSeconds(1);
    private static final Duration UNTIL_CLOSED = Duration.ofDays(1);
    private static final int BUFFER_BYTES = 32 << 10;

    private record Tunnel(NetSocket socket, InputStream fromBrowser) {}

    private final RoutingContext http;
    private final Context loop;
    private final PreviewHeaders headers;
    private final BooleanSupplier lasts;
    private final boolean headOnly;
    private final InputStream body;
    private volatile boolean finished;
    private volatile boolean switched;

    /** {@code lasts} says whether the preview is still open. */
    PreviewRelay(RoutingContext http, PreviewHeaders headers, BooleanSupplier lasts) {
        this.http = http;
        this.headers = headers;
        this.lasts = lasts;
        loop = http.vertx().getOrCreateContext();
        headOnly = http.request().method().equals(HttpMethod.HEAD);
        if (headers.asksForWebSocket()) {
            http.request().pause();
            body = InputStream.nullInputStream();
        } else {
            body = BlockingInput.ofBody(http);
        }
    }

    @Override
    public int run(PortDoor.Connection connection) throws IOException {
        GuestConnection guest = connection.guest();
        watch(guest);
        try (HttpReader<HttpResponse> answers = HttpReader.ofResponses(guest.input(), () -> headOnly)) {
            sendRequest(connection);
            HttpResponse answer;
            do {
                answer = answers.next().orElseThrow(EOFException::new);
            } while (answer.status().code() < 200 && answer.status().code() != 101);
            int status = answer.status().code();
            if (status > 599 || (status == 101 && !headers.asksForWebSocket())) {
                throw new ProtocolException("a status that was not asked for");
            }
            MultiMap shown = MultiMap.caseInsensitiveMultiMap();
            headers.copyAnswer(
                    answer,
                    text -> connection.mask().map(mask -> mask.redact(text)).orElse(text),
                    shown);
            http.response().setStatusCode(status).headers().addAll(shown);
            if (status == 101) {
                tunnel(connection, answers.afterUpgrade());
            } else if (!headOnly && status != 204 && status != 304) {
                sendAnswer(connection, answers.body(), shown.contains("Content-Length"));
            }
            return status;
        } catch (IllegalArgumentException e) {
            throw new ProtocolException("a header that HTTP does not allow");
        } finally {
            finished = true;
        }
    }

    /** Nothing else would wake a thread that waits for a silent guest. */
    private void watch(GuestConnection guest) {
        var unused = Threads.after("preview-check", CHECK_EVERY, () -> {
            if (finished) {
                return;
            }
            if (http.response().closed() || !lasts.getAsBoolean()) {
                guest.reset();
            } else {
                watch(guest);
            }
        });
    }

    private void sendRequest(PortDoor.Connection connection) throws IOException {
        byte[] buffer = new byte[BUFFER_BYTES];
        int count = body.read(buffer);
        HttpWriter writer = HttpWriter.request(
                connection.guest().output(),
                headers.forGuest(count >= 0, connection.mask().isPresent()));
        for (; count >= 0; count = body.read(buffer)) {
            connection.received().addAndGet(count);
            try {
                writer.write(buffer, 0, count);
            } catch (IOException e) {
                // A server may answer before it has read all.
                return;
            }
        }
        writer.close();
    }

    private void sendAnswer(PortDoor.Connection connection, InputStream content, boolean hasLength) throws IOException {
        HttpServerResponse response = http.response();
        if (!hasLength) {
            response.setChunked(true);
        }
        // An event stream's head must not wait for its first event.
        BlockingOutput.await(response::writeHead);
        OutputStream browser = new BlockingOutput(response);
        if (hasLength && connection.mask().isPresent()) {
            try (OutputStream masked = connection.mask().get().redacting(browser)) {
                copy(content, masked, Optional.empty(), connection.sent());
            }
        } else {
            copy(content, browser, connection.mask(), connection.sent());
        }
    }

    private void tunnel(PortDoor.Connection connection, InputStream fromGuest) throws IOException {
        Promise<Tunnel> opened = Promise.promise();
        loop.runOnContext(ignored -> {
            http.response().putHeader("Connection", "Upgrade").putHeader("Upgrade", "websocket");
            http.request()
                    .resume()
                    .toNetSocket()
                    .map(socket -> new Tunnel(socket, new BlockingInput(socket, UNTIL_CLOSED)))
                    .onComplete(opened);
        });
        Tunnel tunnel = BlockingOutput.await(opened::future);
        switched = true;
        Threads.start("preview-input", () -> {
            try (GuestConnection guest = connection.guest()) {
                copy(tunnel.fromBrowser(), guest.output(), Optional.empty(), connection.received());
            } catch (IOException e) {
                // The other direction ends too, now that the guest's connection is closed.
            }
        });
        try {
            copy(fromGuest, new BlockingOutput(tunnel.socket()), connection.mask(), connection.sent());
        } catch (IOException e) {
            // This is how most WebSockets end.
        } finally {
            var unused = tunnel.socket().close();
        }
    }

    /** Each piece is masked alone, since a stream that waits for more would hold an event back. */
    private static void copy(InputStream from, OutputStream to, Optional<Redactor> mask, AtomicLong counter)
            throws IOException {
        byte[] buffer = new byte[BUFFER_BYTES];
        for (int count; (count = from.read(buffer)) >= 0; counter.addAndGet(count)) {
            byte[] piece = Arrays.copyOf(buffer, count);
            to.write(mask.isPresent() ? mask.get().redact(piece) : piece);
        }
    }

    void end() {
        if (!switched) {
            HttpReplies.dropBody(http);
            http.response().end();
        }
    }
}
