package dev.bulkhead.runtime.egress;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.bulkhead.runtime.secrets.Redactor;
import io.netty.handler.codec.http.DefaultHttpHeaders;
import io.netty.handler.codec.http.DefaultHttpResponse;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaderValues;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.HttpResponseStatus;
import java.io.IOException;
import java.io.InputStream;
import java.io.PushbackInputStream;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Locale;
import java.util.zip.GZIPInputStream;
import java.util.zip.Inflater;
import java.util.zip.InflaterInputStream;
import org.jspecify.annotations.Nullable;

/** Takes the values of a host's secrets out of its responses, and refuses a response that it cannot search. */
final class ResponseMask {
    private static final int BUFFER = 16 << 10;

    private final Redactor mask;

    ResponseMask(Redactor mask) {
        this.mask = mask;
    }

    Redactor redactor() {
        return mask;
    }

    /** Asks only for what can be searched. A server may always ignore Range, so programs cope with a whole body. */
    void prepare(HttpRequest request) {
        HttpHeaders headers = request.headers();
        boolean gzip = headers.containsValue(HttpHeaderNames.ACCEPT_ENCODING, HttpHeaderValues.GZIP, true);
        headers.set(HttpHeaderNames.ACCEPT_ENCODING, gzip ? HttpHeaderValues.GZIP : HttpHeaderValues.IDENTITY);
        headers.remove(HttpHeaderNames.RANGE)
                .remove(HttpHeaderNames.IF_RANGE)
                .remove("Request-Range")
                .remove(HttpHeaderNames.TE)
                .remove(HttpHeaderNames.SEC_WEBSOCKET_EXTENSIONS);
    }

    HttpResponse head(HttpResponse response) {
        HttpResponseStatus status = new HttpResponseStatus(
                response.status().code(), masked(response.status().reasonPhrase()));
        return new DefaultHttpResponse(
                response.protocolVersion(), status, headers(response.headers()).remove(HttpHeaderNames.ACCEPT_RANGES));
    }

    HttpHeaders headers(HttpHeaders headers) {
        HttpHeaders clean = new DefaultHttpHeaders();
        headers.forEach(header -> clean.add(masked(header.getKey()), masked(header.getValue())));
        return clean;
    }

    /** The body without its content coding. If it had one, {@code head} loses that header and its length. */
    InputStream decode(HttpResponse head, InputStream body) throws IOException {
        HttpHeaders headers = head.headers();
        if (head.status().equals(HttpResponseStatus.PARTIAL_CONTENT)) {
            throw EgressRefusal.blocked(
                    "it sent part of a body (206), in which a piece of a secret could not be recognised");
        }
        String transfer = String.join(",", headers.getAll(HttpHeaderNames.TRANSFER_ENCODING));
        if (!transfer.isEmpty() && !transfer.equalsIgnoreCase("chunked")) {
            throw unsearchable(transfer);
        }
        String coding = String.join(",", headers.getAll(HttpHeaderNames.CONTENT_ENCODING))
                .toLowerCase(Locale.ROOT);
        if (coding.isEmpty() || coding.equals("identity")) {
            return body;
        }
        if (!List.of("gzip", "x-gzip", "deflate").contains(coding)) {
            throw unsearchable(coding);
        }
        headers.remove(HttpHeaderNames.CONTENT_ENCODING).remove(HttpHeaderNames.CONTENT_LENGTH);
        return new Decompressed(body, coding.equals("deflate"));
    }

    private static EgressRefusal unsearchable(String coding) {
        return EgressRefusal.blocked("its response is encoded as " + EgressRefusal.quote(coding)
                + ", which the host cannot search for secrets");
    }

    private String masked(String text) {
        return new String(mask.redact(text.getBytes(ISO_8859_1)), ISO_8859_1);
    }

    /** Starts at the first read, so that the head of a slow stream need not wait for its body. */
    private static final class Decompressed extends InputStream {
        private final PushbackInputStream source;
        private final boolean deflate;
        private @Nullable InputStream plain;
        private @Nullable Inflater inflater;

        Decompressed(InputStream body, boolean deflate) {
            this.deflate = deflate;
            this.source = new PushbackInputStream(body, 2) {
                /** GZIPInputStream looks for a further member only if this promises bytes. */
                @Override
                public int available() {
                    return 1;
                }
            };
        }

        @Override
        public int read() throws IOException {
            return plain().read();
        }

        @Override
        public int read(byte[] bytes, int offset, int length) throws IOException {
            return plain().read(bytes, offset, length);
        }

        private InputStream plain() throws IOException {
            if (plain == null) {
                byte[] start = source.readNBytes(2);
                source.unread(start);
                if (start.length == 0) {
                    plain = InputStream.nullInputStream();
                } else if (deflate) {
                    // Servers send "deflate" both with and without the zlib header (RFC 9110, 8.4.1.2).
                    boolean zlib = start.length == 2
                            && (start[0] & 0x0F) == 8
                            && (ByteBuffer.wrap(start).getShort() & 0xFFFF) % 31 == 0;
                    inflater = new Inflater(!zlib);
                    plain = new InflaterInputStream(source, inflater, BUFFER);
                } else {
                    plain = new GZIPInputStream(source, BUFFER);
                }
            }
            return plain;
        }

        @Override
        public void close() throws IOException {
            if (plain != null) {
                plain.close();
            }
            if (inflater != null) {
                inflater.end();
            }
        }
    }
}
