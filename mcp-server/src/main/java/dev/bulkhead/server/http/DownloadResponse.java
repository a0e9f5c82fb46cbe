package dev.bulkhead.server.http;

import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.server.transfer.FileAddress;
import dev.bulkhead.server.transfer.FileDoors;
import io.vertx.core.http.HttpMethod;
import io.vertx.core.http.HttpServerResponse;
import io.vertx.ext.web.RoutingContext;
import java.io.IOException;
import java.io.OutputStream;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The response to a download. It is always an attachment, so a browser never shows a guest's file as a page. */
public final class DownloadResponse implements FileDoors.Receiver {
    private static final Pattern ONE_RANGE = Pattern.compile("(?i)bytes=([0-9]{0,18})-([0-9]{0,18})");

    private final HttpServerResponse response;
    private final String name;
    private final String range;
    private final String ifRange;
    private final boolean headOnly;

    /** They are set with the first content, so that a failure before that can still be told. */
    private final Map<String, String> headers = new HashMap<>();

    private int status = 200;

    public DownloadResponse(RoutingContext http, GuestPath path) {
        response = http.response();
        name = path.names().isEmpty() ? "root" : path.names().get(path.names().size() - 1);
        range = AccessFilter.single(http.request(), "Range");
        ifRange = AccessFilter.single(http.request(), "If-Range");
        headOnly = http.request().method().equals(HttpMethod.HEAD);
    }

    @Override
    public Optional<FileDoors.Span> ofFile(long size, String version) {
        String tag = '"' + version + '"';
        Optional<FileDoors.Span> part =
                ifRange.isEmpty() || ifRange.equals(tag) ? spanOf(range, size) : Optional.empty();
        FileDoors.Span span = part.orElse(new FileDoors.Span(0, size));
        attach(name, "application/octet-stream");
        headers.putAll(Map.of("ETag", tag, "Accept-Ranges", "bytes", "Content-Length", Long.toString(span.length())));
        if (part.isPresent()) {
            status = span.length() == 0 ? 416 : 206;
            String bytes = span.length() == 0 ? "*" : span.offset() + "-" + (span.offset() + span.length() - 1);
            headers.put("Content-Range", "bytes " + bytes + "/" + size);
        }
        return Optional.of(span).filter(wanted -> !headOnly && wanted.length() > 0);
    }

    /** Empty for a header that RFC 9110 lets a server ignore, such as one with several ranges. */
    static Optional<FileDoors.Span> spanOf(String header, long size) {
        Matcher bounds = ONE_RANGE.matcher(header.strip());
        if (!bounds.matches() || (bounds.group(1) + bounds.group(2)).isEmpty()) {
            return Optional.empty();
        }
        long second = bounds.group(2).isEmpty() ? Long.MAX_VALUE - 1 : Long.parseLong(bounds.group(2));
        if (bounds.group(1).isEmpty()) {
            return Optional.of(new FileDoors.Span(Math.max(0, size - second), Math.min(size, second)));
        }
        long first = Long.parseLong(bounds.group(1));
        return second < first
                ? Optional.empty()
                : Optional.of(new FileDoors.Span(first, Math.max(0, Math.min(size, second + 1) - first)));
    }

    @Override
    public boolean ofFolder() {
        attach(name + ".tar", "application/x-tar");
        return !headOnly;
    }

    private void attach(String fileName, String type) {
        // A name that reads backwards could hide its ending.
        String seen = fileName.replaceAll("[\\p{Cc}\\p{Cf}]", "_");
        headers.putAll(Map.of(
                "Content-Type", type,
                "Content-Disposition",
                        "attachment; filename=\"" + seen.replaceAll("[^\\w.+ -]", "_") + "\"; filename*=UTF-8''"
                                + FileAddress.encode(seen),
                "Content-Security-Policy", "sandbox; default-src 'none'",
                "X-Content-Type-Options", "nosniff",
                "Cross-Origin-Resource-Policy", "same-origin",
                "Cache-Control", "no-store"));
    }

    @Override
    public OutputStream content() {
        OutputStream body = new BlockingOutput(response);
        return new OutputStream() {
            @Override
            public void write(int one) throws IOException {
                write(new byte[] {(byte) one}, 0, 1);
            }

            @Override
            public void write(byte[] data, int offset, int length) throws IOException {
                begin();
                body.write(data, offset, length);
            }
        };
    }

    private void begin() {
        if (!response.headWritten()) {
            response.setStatusCode(status).setChunked(!headOnly && !headers.containsKey("Content-Length"));
            headers.forEach(response::putHeader);
        }
    }

    public void end() {
        begin();
        response.end();
    }
}
