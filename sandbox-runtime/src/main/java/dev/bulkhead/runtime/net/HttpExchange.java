package dev.bulkhead.runtime.net;

import io.netty.handler.codec.http.DefaultHttpResponse;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpUtil;
import io.netty.handler.codec.http.HttpVersion;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** One request that {@link HttpService} has read, and the means to answer it once. */
public final class HttpExchange {
    /** The length of a body that is not known in advance. */
    public static final long UNKNOWN_LENGTH = -1;

    private final HttpRequest request;
    private final InputStream requestBody;
    private final OutputStream output;
    private @Nullable ResponseBody response;
    private boolean keepAlive;

    HttpExchange(HttpRequest request, InputStream requestBody, OutputStream output) {
        this.request = request;
        this.requestBody = requestBody;
        this.output = output;
        this.keepAlive = HttpUtil.isKeepAlive(request);
    }

    public String method() {
        return request.method().name();
    }

    /** The path and query as sent: not decoded, not normalised, and hostile. */
    public String target() {
        return request.uri();
    }

    public Optional<String> header(String name) {
        return Optional.ofNullable(request.headers().get(name));
    }

    public InputStream requestBody() {
        return requestBody;
    }

    public void respond(int status, String contentType, byte[] body) throws IOException {
        respond(status, Map.of("Content-Type", contentType), body.length).write(body);
    }

    /**
     * Sends the head and returns the stream for the body, which is dropped for HEAD. The response ends
     * when the handler returns. If the handler throws, the connection is reset, even if it has closed the
     * stream, so a client never takes part of a body for all of it.
     */
    public OutputStream respond(int status, Map<String, String> headers, long length) throws IOException {
        if (response != null) {
            throw new IllegalStateException("the request has been answered already");
        }
        HttpResponse head = new DefaultHttpResponse(HttpVersion.HTTP_1_1, HttpResponseStatus.valueOf(status));
        headers.forEach(head.headers()::set);
        head.headers().remove(HttpHeaderNames.CONTENT_LENGTH).remove(HttpHeaderNames.TRANSFER_ENCODING);
        boolean old = request.protocolVersion().equals(HttpVersion.HTTP_1_0);
        if (length >= 0) {
            HttpUtil.setContentLength(head, length);
        } else if (!old) {
            HttpUtil.setTransferEncodingChunked(head, true);
        }
        keepAlive = keepAlive && !old && HttpUtil.isKeepAlive(head);
        HttpUtil.setKeepAlive(head, keepAlive);
        boolean bodiless = request.method().equals(HttpMethod.HEAD) || status == 204 || status == 304;
        response = new ResponseBody(HttpWriter.response(output, head, bodiless), bodiless ? UNKNOWN_LENGTH : length);
        return response;
    }

    /** Ends the response, and says whether the connection can take another request. */
    boolean finish() throws IOException {
        if (response == null || response.written < response.length) {
            throw new IOException("the handler did not send a whole response");
        }
        response.writer.close();
        return keepAlive;
    }

    private static final class ResponseBody extends OutputStream {
        private final HttpWriter writer;
        private final long length;
        private long written;

        ResponseBody(HttpWriter writer, long length) {
            this.writer = writer;
            this.length = length;
        }

        @Override
        public void write(int b) throws IOException {
            write(new byte[] {(byte) b}, 0, 1);
        }

        @Override
        public void write(byte[] bytes, int offset, int count) throws IOException {
            written += count;
            if (length >= 0 && written > length) {
                throw new IOException("the body is longer than the " + length + " bytes announced");
            }
            writer.write(bytes, offset, count);
        }
    }
}
