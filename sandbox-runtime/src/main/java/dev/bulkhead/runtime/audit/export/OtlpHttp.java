package dev.bulkhead.runtime.audit.export;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.google.protobuf.ByteString;
import com.google.protobuf.Message;
import com.google.protobuf.UnknownFieldSet;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import javax.net.ssl.SSLContext;
import org.apache.hc.client5.http.classic.methods.HttpPost;
import org.apache.hc.client5.http.config.ConnectionConfig;
import org.apache.hc.client5.http.impl.classic.CloseableHttpClient;
import org.apache.hc.client5.http.impl.classic.HttpClients;
import org.apache.hc.client5.http.impl.io.PoolingHttpClientConnectionManagerBuilder;
import org.apache.hc.client5.http.ssl.DefaultClientTlsStrategy;
import org.apache.hc.client5.http.utils.DateUtils;
import org.apache.hc.core5.http.ClassicHttpResponse;
import org.apache.hc.core5.http.ContentType;
import org.apache.hc.core5.http.Header;
import org.apache.hc.core5.http.HttpEntity;
import org.apache.hc.core5.http.io.entity.ByteArrayEntity;
import org.apache.hc.core5.io.CloseMode;
import org.apache.hc.core5.util.TimeValue;
import org.apache.hc.core5.util.Timeout;

/** OTLP over HTTP, in protobuf or JSON. */
final class OtlpHttp implements OtlpTransport {
    private static final String PROTOBUF = "application/x-protobuf";
    private static final String JSON = "application/json";
    private static final int STATUS_MESSAGE_FIELD = 2;

    private final OtlpSettings settings;
    private final CloseableHttpClient client;

    OtlpHttp(OtlpSettings settings, String userAgent, SSLContext tls) {
        this.settings = settings;
        client = HttpClients.custom()
                .setConnectionManager(PoolingHttpClientConnectionManagerBuilder.create()
                        .setTlsSocketStrategy(new DefaultClientTlsStrategy(tls))
                        .setDefaultConnectionConfig(ConnectionConfig.custom()
                                .setConnectTimeout(Timeout.of(CONNECT_PATIENCE))
                                .setSocketTimeout(Timeout.of(settings.timeout()))
                                .setValidateAfterInactivity(TimeValue.ofSeconds(1))
                                .build())
                        .build())
                .setUserAgent(userAgent)
                .disableRedirectHandling()
                .disableAutomaticRetries()
                .disableCookieManagement()
                .build();
    }

    @Override
    public Reply send(Message request) throws IOException {
        boolean json = settings.protocol().equals(OtlpSettings.JSON);
        byte[] body = json ? OtlpJson.of(request).toString().getBytes(UTF_8) : request.toByteArray();
        HttpPost post = new HttpPost(settings.url());
        settings.headers().forEach(post::setHeader);
        ContentType type = ContentType.create(json ? JSON : PROTOBUF);
        post.setEntity(
                settings.compresses()
                        ? new ByteArrayEntity(OtlpTransport.gzip(body), type, "gzip")
                        : new ByteArrayEntity(body, type));
        try (ClassicHttpResponse response = client.executeOpen(null, post, null)) {
            HttpEntity entity = response.getEntity();
            byte[] content = entity == null ? new byte[0] : entity.getContent().readNBytes(LARGEST_REPLY);
            if (content.length == LARGEST_REPLY) {
                post.cancel();
            }
            return read(response, ByteString.copyFrom(content));
        }
    }

    private Reply read(ClassicHttpResponse response, ByteString body) {
        int status = response.getCode();
        String type = header(response, "Content-Type");
        if (status / 100 == 2) {
            return readSuccess(type, body).orElse(Reply.foreign(status));
        }
        Outcome outcome =
                switch (status) {
                    case 429, 502, 503, 504 -> Outcome.TRY_AGAIN;
                    case 413 -> Outcome.TOO_LARGE;
                    default -> Outcome.REFUSED;
                };
        return new Reply(
                outcome,
                String.valueOf(status),
                statusMessage(type, body),
                0,
                waitAsked(header(response, "Retry-After")));
    }

    private Optional<Reply> readSuccess(String type, ByteString body) {
        if (body.isEmpty() || body.toStringUtf8().strip().equals("{}")) {
            return Optional.of(Reply.accepted(0, ""));
        }
        try {
            if (type.startsWith(JSON)) {
                JsonNode partial = OtlpJson.read(body).path("partialSuccess");
                return Optional.of(Reply.accepted(
                                partial.path(settings.signal().rejectedField).asLong(),
                                partial.path("errorMessage").asText("")))
                        .filter(reply -> !partial.isMissingNode());
            }
            return type.startsWith(PROTOBUF) ? Optional.of(Reply.accepted(body)) : Optional.empty();
        } catch (IOException unreadable) {
            return Optional.empty();
        }
    }

    /** The body of a failure is a google.rpc.Status. */
    private static String statusMessage(String type, ByteString body) {
        try {
            if (type.startsWith(JSON)) {
                return OtlpJson.read(body).path("message").asText("");
            }
            return UnknownFieldSet.parseFrom(body).getField(STATUS_MESSAGE_FIELD).getLengthDelimitedList().stream()
                    .findFirst()
                    .filter(message -> type.startsWith(PROTOBUF))
                    .map(ByteString::toStringUtf8)
                    .orElse("");
        } catch (IOException unreadable) {
            return "";
        }
    }

    private static Duration waitAsked(String retryAfter) {
        if (retryAfter.matches("[0-9]{1,9}")) {
            return Duration.ofSeconds(Long.parseLong(retryAfter));
        }
        Instant date = DateUtils.parseStandardDate(retryAfter);
        return date == null ? Duration.ZERO : Duration.between(Instant.now(), date);
    }

    private static String header(ClassicHttpResponse response, String name) {
        Header header = response.getFirstHeader(name);
        return header == null ? "" : header.getValue();
    }

    @Override
    public void close() {
        client.close(CloseMode.IMMEDIATE);
    }
}
