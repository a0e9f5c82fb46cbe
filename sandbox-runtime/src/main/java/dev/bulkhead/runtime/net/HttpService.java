package dev.bulkhead.runtime.net;

import io.netty.handler.codec.http.DefaultHttpResponse;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http.HttpVersion;
import java.io.IOException;
import java.io.OutputStream;
import java.net.ProtocolException;
import java.util.Optional;
import java.util.function.Consumer;

/** Serves HTTP/1.1 to a guest, one request after another, on the calling thread. */
public final class HttpService implements Consumer<GuestConnection> {
    /** Answers one request. */
    @FunctionalInterface
    public interface Handler {
        void handle(HttpExchange exchange) throws IOException;
    }

    private final Handler handler;

    public HttpService(Handler handler) {
        this.handler = handler;
    }

    /** Serves the connection to its end, and closes it. */
    @Override
    public void accept(GuestConnection connection) {
        boolean whole = false;
        try (HttpReader<HttpRequest> requests = HttpReader.ofRequests(connection.input())) {
            boolean open = true;
            while (open) {
                open = serveOne(requests, connection.output());
            }
            whole = true;
        } catch (IOException e) {
            // The guest left or the handler failed. The reset below is all that can still be told.
        } finally {
            if (whole) {
                connection.close();
            } else {
                connection.reset();
            }
        }
    }

    private boolean serveOne(HttpReader<HttpRequest> requests, OutputStream output) throws IOException {
        Optional<HttpRequest> request;
        try {
            request = requests.next();
        } catch (ProtocolException e) {
            HttpWriter.lastResponse(output, HttpResponseStatus.BAD_REQUEST, String.valueOf(e.getMessage()));
            return false;
        }
        if (request.isEmpty()) {
            return false;
        }
        if (HttpUtil.is100ContinueExpected(request.get())) {
            HttpWriter.response(
                            output, new DefaultHttpResponse(HttpVersion.HTTP_1_1, HttpResponseStatus.CONTINUE), true)
                    .close();
        }
        HttpExchange exchange = new HttpExchange(request.get(), requests.body(), output);
        handler.handle(exchange);
        return exchange.finish();
    }
}
