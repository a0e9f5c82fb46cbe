package dev.bulkhead.runtime.audit.export;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.protobuf.Any;
import com.google.protobuf.ByteString;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.Message;
import com.google.protobuf.UnknownFieldSet;
import dev.bulkhead.policy.values.Durations;
import dev.bulkhead.runtime.audit.Printable;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import javax.net.ssl.SSLContext;
import org.apache.hc.client5.http.config.ConnectionConfig;
import org.apache.hc.client5.http.impl.async.CloseableHttpAsyncClient;
import org.apache.hc.client5.http.impl.async.HttpAsyncClients;
import org.apache.hc.client5.http.ssl.DefaultClientTlsStrategy;
import org.apache.hc.core5.concurrent.FutureCallback;
import org.apache.hc.core5.http.ContentType;
import org.apache.hc.core5.http.EntityDetails;
import org.apache.hc.core5.http.Header;
import org.apache.hc.core5.http.HttpResponse;
import org.apache.hc.core5.http.nio.AsyncEntityConsumer;
import org.apache.hc.core5.http.nio.CapacityChannel;
import org.apache.hc.core5.http.nio.support.AsyncRequestBuilder;
import org.apache.hc.core5.http.nio.support.BasicResponseConsumer;
import org.apache.hc.core5.io.CloseMode;
import org.apache.hc.core5.net.PercentCodec;
import org.apache.hc.core5.reactor.IOReactorConfig;
import org.apache.hc.core5.util.Timeout;
import org.jspecify.annotations.Nullable;

/** OTLP over gRPC. Its one call is a framed message each way over HTTP/2, with the status in trailers. */
final class OtlpGrpc implements OtlpTransport {
    private static final int FRAME_HEAD = 5;
    private static final String RESOURCE_EXHAUSTED = "8";

    /** CANCELLED, DEADLINE_EXCEEDED, ABORTED, OUT_OF_RANGE, UNAVAILABLE and DATA_LOSS. */
    private static final Set<String> RETRYABLE = Set.of("1", "4", "10", "11", "14", "15");

    private static final Set<Integer> UNAVAILABLE_IN_HTTP = Set.of(429, 502, 503, 504);
    private static final int STATUS_DETAILS_FIELD = 3;

    private final OtlpSettings settings;
    private final CloseableHttpAsyncClient client;

    OtlpGrpc(OtlpSettings settings, String userAgent, SSLContext tls) {
        this.settings = settings;
        client = HttpAsyncClients.customHttp2()
                .setTlsStrategy(new DefaultClientTlsStrategy(tls))
                .setIOReactorConfig(IOReactorConfig.custom().setIoThreadCount(1).build())
                .setDefaultConnectionConfig(ConnectionConfig.custom()
                        .setConnectTimeout(Timeout.of(CONNECT_PATIENCE))
                        .build())
                .setUserAgent(userAgent)
                .disableRedirectHandling()
                .disableAutomaticRetries()
                .disableCookieManagement()
                .build();
        client.start();
    }

    @Override
    public Reply send(Message request) throws IOException {
        byte[] message = settings.compresses() ? OtlpTransport.gzip(request.toByteArray()) : request.toByteArray();
        byte[] frame = ByteBuffer.allocate(FRAME_HEAD + message.length)
                .put((byte) (settings.compresses() ? 1 : 0))
                .putInt(message.length)
                .put(message)
                .array();
        AsyncRequestBuilder post = AsyncRequestBuilder.post(settings.url().resolve(settings.signal().grpcPath));
        settings.headers().forEach(post::setHeader);
        post.setHeader("te", "trailers")
                .setHeader("grpc-encoding", settings.compresses() ? "gzip" : "identity")
                .setHeader("grpc-timeout", settings.timeout().toMillis() + "m")
                .setEntity(frame, ContentType.create("application/grpc"));
        Response response = new Response();
        var call = client.execute(post.build(), new BasicResponseConsumer<>(response), null);
        try {
            return read(
                    call.get(settings.timeout().toMillis(), TimeUnit.MILLISECONDS)
                            .getHead(),
                    response);
        } catch (ExecutionException e) {
            throw e.getCause() instanceof IOException failure ? failure : new IOException(e.getCause());
        } catch (TimeoutException e) {
            throw new IOException("it was silent for " + Durations.format(settings.timeout()), e);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException();
        } finally {
            call.cancel(true);
        }
    }

    private static Reply read(HttpResponse head, Response response) {
        // A failure may have no body, and then its status is among the first headers.
        response.trailers.forEach(head::setHeader);
        String status = header(head, "grpc-status");
        if (status.isEmpty()) {
            return UNAVAILABLE_IN_HTTP.contains(head.getCode())
                    ? new Reply(Outcome.TRY_AGAIN, String.valueOf(head.getCode()), "", 0, Duration.ZERO)
                    : Reply.foreign(head.getCode());
        }
        if (status.equals("0")) {
            ByteString frame = response.body.toByteString();
            try {
                // No compression was offered for the reply.
                return Reply.accepted(frame.substring(Math.min(FRAME_HEAD, frame.size())));
            } catch (InvalidProtocolBufferException e) {
                return Reply.foreign(head.getCode());
            }
        }
        Optional<Duration> wait = waitAsked(header(head, "grpc-status-details-bin"));
        Outcome outcome = RETRYABLE.contains(status) ? Outcome.TRY_AGAIN : Outcome.REFUSED;
        if (status.equals(RESOURCE_EXHAUSTED)) {
            outcome = wait.isPresent() ? Outcome.TRY_AGAIN : Outcome.TOO_LARGE;
        }
        return new Reply(
                outcome,
                "gRPC status " + Printable.word(status),
                PercentCodec.decode(header(head, "grpc-message"), UTF_8),
                0,
                wait.orElse(Duration.ZERO));
    }

    /** The delay of a RetryInfo among the details of a google.rpc.Status. */
    private static Optional<Duration> waitAsked(String status) {
        try {
            for (ByteString bytes : UnknownFieldSet.parseFrom(
                            Base64.getDecoder().decode(status))
                    .getField(STATUS_DETAILS_FIELD)
                    .getLengthDelimitedList()) {
                Any detail = Any.parseFrom(bytes);
                if (detail.getTypeUrl().endsWith("/google.rpc.RetryInfo")) {
                    var delay = com.google.protobuf.Duration.parseFrom(
                            ByteString.copyFrom(UnknownFieldSet.parseFrom(detail.getValue())
                                    .getField(1)
                                    .getLengthDelimitedList()));
                    return Optional.of(Duration.ofSeconds(
                            Math.max(0, Math.min(delay.getSeconds(), Integer.MAX_VALUE)), delay.getNanos()));
                }
            }
            return Optional.empty();
        } catch (InvalidProtocolBufferException | IllegalArgumentException unreadable) {
            return Optional.empty();
        }
    }

    private static String header(HttpResponse response, String name) {
        Header header = response.getFirstHeader(name);
        return header == null ? "" : header.getValue();
    }

    @Override
    public void close() {
        client.close(CloseMode.IMMEDIATE);
    }

    /** The start of a response's body, and its trailers, which the library's own consumers drop. */
    private static final class Response implements AsyncEntityConsumer<Response> {
        final ByteString.Output body = ByteString.newOutput();
        final List<Header> trailers = new ArrayList<>();
        private Optional<FutureCallback<Response>> whenWhole = Optional.empty();

        @Override
        public void streamStart(EntityDetails details, FutureCallback<Response> callback) {
            whenWhole = Optional.of(callback);
        }

        @Override
        public void updateCapacity(CapacityChannel channel) throws IOException {
            channel.update(LARGEST_REPLY);
        }

        @Override
        public void consume(ByteBuffer data) throws IOException {
            if (body.size() + data.remaining() > LARGEST_REPLY) {
                throw new IOException("its reply is larger than 64 KiB");
            }
            ByteString.copyFrom(data).writeTo(body);
        }

        @Override
        public void streamEnd(@Nullable List<? extends Header> last) {
            if (last != null) {
                trailers.addAll(last);
            }
            whenWhole.ifPresent(callback -> callback.completed(this));
        }

        @Override
        public Response getContent() {
            return this;
        }

        @Override
        public void failed(Exception cause) {
            whenWhole.ifPresent(callback -> callback.failed(cause));
        }

        @Override
        public void releaseResources() {}
    }
}
