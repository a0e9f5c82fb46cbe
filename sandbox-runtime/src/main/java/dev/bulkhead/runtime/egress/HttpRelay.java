package dev.bulkhead.runtime.egress;

import dev.bulkhead.runtime.net.HttpReader;
import dev.bulkhead.runtime.net.HttpWriter;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaderValues;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http.HttpVersion;
import java.io.EOFException;
import java.io.FilterOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.ProtocolException;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/**
 * Relays HTTP/1.1, decoding and encoding each message. One thread carries requests and another responses, so
 * a server can answer during an upload, and its closing of an idle connection reaches the guest.
 */
final class HttpRelay {
    /** A request that the server owes an answer. {@code answered} says whether the protocol was switched. */
    private record Exchange(
            boolean head, boolean webSocket, boolean takesChunks, CompletableFuture<Boolean> answered) {}

    private final ProxiedConnection link;
    private final RelayEnd client;
    private final RelayEnd server;
    private final RequestGuard guard;
    private final Placeholders placeholders;
    private final Optional<ResponseMask> mask;
    private volatile Exchange latest = new Exchange(false, false, false, CompletableFuture.completedFuture(false));

    HttpRelay(
            ProxiedConnection link,
            RelayEnd client,
            RelayEnd server,
            RequestGuard guard,
            Placeholders placeholders,
            Optional<ResponseMask> mask) {
        this.link = link;
        this.client = client;
        this.server = server;
        this.guard = guard;
        this.placeholders = placeholders;
        this.mask = mask;
    }

    void relayRequests() throws IOException {
        try (HttpReader<HttpRequest> requests = HttpReader.ofRequests(client.input())) {
            for (Optional<HttpRequest> next = nextAllowed(requests); next.isPresent(); next = nextAllowed(requests)) {
                HttpRequest request = next.get();
                Exchange exchange = new Exchange(
                        request.method().equals(HttpMethod.HEAD),
                        RequestGuard.wantsWebSocket(request),
                        request.protocolVersion().equals(HttpVersion.HTTP_1_1),
                        new CompletableFuture<>());
                // A pipelined request waits for its turn.
                link.await(latest.answered());
                latest = exchange;
                HttpWriter writer = HttpWriter.request(server.output(), request);
                if (RequestGuard.hasBody(request)) {
                    requests.body().transferTo(writer);
                }
                // Trailers are dropped: a server might merge them into the headers that were checked.
                writer.close();
                if (exchange.webSocket() && link.await(exchange.answered())) {
                    client.pumpTo(server);
                    return;
                }
            }
        }
        server.halfClose().close();
    }

    private Optional<HttpRequest> nextAllowed(HttpReader<HttpRequest> requests) throws IOException {
        EgressRefusal refusal;
        try {
            Optional<HttpRequest> request = requests.next();
            if (request.isPresent()) {
                guard.check(request.get());
                placeholders.replaceIn(request.get());
                mask.ifPresent(it -> it.prepare(request.get()));
            }
            return request;
        } catch (ProtocolException e) {
            refusal = EgressRefusal.blocked("the request cannot be checked: " + e.getMessage());
        } catch (EgressRefusal e) {
            refusal = e;
        }
        link.await(latest.answered());
        refuse(refusal, refusal.byPolicy() ? HttpResponseStatus.FORBIDDEN : HttpResponseStatus.BAD_GATEWAY);
        throw new EOFException("the request was refused");
    }

    private void refuse(EgressRefusal refusal, HttpResponseStatus status) throws IOException {
        String sentence = refusal.sentence(link.endpoint());
        link.tell(sentence);
        HttpWriter.lastResponse(client.output(), status, "Bulkhead: " + sentence);
        finish();
    }

    private void finish() throws IOException {
        client.halfClose().close();
        link.finish();
    }

    void relayResponses() throws IOException {
        try (HttpReader<HttpResponse> responses = HttpReader.ofResponses(server.input(), () -> latest.head())) {
            boolean open = true;
            while (open) {
                open = relayResponse(responses);
            }
        }
    }

    /** Says whether another response may follow. */
    private boolean relayResponse(HttpReader<HttpResponse> responses) throws IOException {
        Optional<HttpResponse> next;
        try {
            next = responses.next();
        } catch (ProtocolException e) {
            refuse(
                    EgressRefusal.failed("its response cannot be read: " + e.getMessage()),
                    HttpResponseStatus.BAD_GATEWAY);
            return false;
        }
        Exchange exchange = latest;
        // A response that nobody asked for, such as a 408, only announces the end.
        if (next.isEmpty() || exchange.answered().isDone()) {
            finish();
            return false;
        }
        HttpResponse head = mask.map(it -> it.head(next.get())).orElse(next.get());
        int status = head.status().code();
        if (status == HttpResponseStatus.SWITCHING_PROTOCOLS.code()) {
            switchProtocols(exchange, head, responses);
            return false;
        }
        if (status < 200 || status == 204 || status == 304 || exchange.head()) {
            HttpWriter.response(client.output(), head, true).close();
        } else if (!relayBody(exchange, head, responses)) {
            return false;
        }
        if (status >= 200) {
            exchange.answered().complete(false);
        }
        return true;
    }

    private boolean relayBody(Exchange exchange, HttpResponse head, HttpReader<HttpResponse> responses)
            throws IOException {
        InputStream body;
        try {
            body = mask.isPresent() ? mask.get().decode(head, responses.body()) : responses.body();
        } catch (EgressRefusal refusal) {
            refuse(refusal, HttpResponseStatus.BAD_GATEWAY);
            return false;
        }
        boolean framed = HttpUtil.isContentLengthSet(head) || HttpUtil.isTransferEncodingChunked(head);
        if (!framed && exchange.takesChunks() && head.protocolVersion().equals(HttpVersion.HTTP_1_1)) {
            HttpUtil.setTransferEncodingChunked(head, true);
            framed = true;
        } else if (!framed) {
            head.headers().set(HttpHeaderNames.CONNECTION, HttpHeaderValues.CLOSE);
        }
        HttpWriter writer = HttpWriter.response(client.output(), head, false);
        OutputStream sink =
                mask.isPresent() ? mask.get().redactor().redacting(new KeptOpen(writer)) : new KeptOpen(writer);
        try (body) {
            body.transferTo(sink);
        }
        responses.body().transferTo(OutputStream.nullOutputStream());
        // Only now: after a failure, what the mask holds back may be most of a value.
        sink.close();
        writer.finish(mask.map(it -> it.headers(responses.trailers())).orElse(responses.trailers()));
        if (!framed) {
            finish();
        }
        return framed;
    }

    private void switchProtocols(Exchange exchange, HttpResponse head, HttpReader<HttpResponse> responses)
            throws IOException {
        if (!exchange.webSocket()
                || !head.headers().contains(HttpHeaderNames.UPGRADE, HttpHeaderValues.WEBSOCKET, true)) {
            refuse(
                    EgressRefusal.blocked("it switched to a protocol other than WebSocket"),
                    HttpResponseStatus.BAD_GATEWAY);
            return;
        }
        HttpWriter.response(client.output(), head, true).close();
        exchange.answered().complete(true);
        RelayEnd frames = server.reading(responses.afterUpgrade());
        if (mask.isPresent()) {
            WebSocketMask.pump(frames, client, mask.get().redactor());
        } else {
            frames.pumpTo(client);
        }
    }

    /** Keeps the mask's close from ending the message before its trailers. */
    private static final class KeptOpen extends FilterOutputStream {
        KeptOpen(OutputStream output) {
            super(output);
        }

        @Override
        public void write(byte[] bytes, int offset, int length) throws IOException {
            out.write(bytes, offset, length);
        }

        @Override
        public void close() {}
    }
}
