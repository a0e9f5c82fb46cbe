package dev.bulkhead.runtime.export;

import com.google.protobuf.ByteString;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.UnknownFieldSet;
import dev.bulkhead.runtime.audit.AuditRecord;
import dev.bulkhead.runtime.audit.Printable;
import dev.bulkhead.runtime.fault.Fault;
import io.opentelemetry.proto.collector.logs.v1.ExportLogsPartialSuccess;
import io.opentelemetry.proto.collector.logs.v1.ExportLogsServiceResponse;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.security.cert.CertificateException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.zip.GZIPOutputStream;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLPeerUnverifiedException;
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

/** An OTLP/HTTP collector. Which answers are tried again is the OTLP specification's choice. */
public final class Collector implements Destination, AutoCloseable {
    private static final String PROTOBUF = "application/x-protobuf";
    private static final Set<Integer> RETRYABLE = Set.of(429, 502, 503, 504);
    private static final int TOO_LARGE = 413;
    private static final int LARGEST_REPLY = 64 << 10;
    private static final int LONGEST_MESSAGE = 500;
    private static final int STATUS_MESSAGE_FIELD = 2;

    private record Reply(int status, String type, String retryAfter, ByteString body) {}

    private final OtlpSettings settings;
    private final Producer producer;
    private final Consumer<String> warnings;
    private final CloseableHttpClient client;
    private int mostRecords = Integer.MAX_VALUE;
    private long rejected;

    public Collector(OtlpSettings settings, Producer producer, SSLContext tls, Consumer<String> warnings) {
        this.settings = settings;
        this.producer = producer;
        this.warnings = warnings;
        client = HttpClients.custom()
                .setConnectionManager(PoolingHttpClientConnectionManagerBuilder.create()
                        .setTlsSocketStrategy(new DefaultClientTlsStrategy(tls))
                        .setDefaultConnectionConfig(ConnectionConfig.custom()
                                .setConnectTimeout(Timeout.ofSeconds(10))
                                .setSocketTimeout(Timeout.ofSeconds(30))
                                .setValidateAfterInactivity(TimeValue.ofSeconds(1))
                                .build())
                        .build())
                .setUserAgent("bulkhead/" + producer.version())
                .disableRedirectHandling()
                .disableAutomaticRetries()
                .disableCookieManagement()
                .build();
    }

    /** How many records the collector has said that it dropped. */
    public long rejected() {
        return rejected;
    }

    @Override
    public int deliver(List<AuditRecord> offered) throws IOException, Retry {
        List<AuditRecord> records = offered.subList(0, Math.min(offered.size(), mostRecords));
        Reply reply = post(gzip(OtlpLogs.request(producer, records)));
        if (reply.status() / 100 == 2) {
            readSuccess(reply, records);
            return records.size();
        }
        String answer = settings.url() + " answered " + reply.status() + statusMessage(reply);
        if (RETRYABLE.contains(reply.status())) {
            throw new Retry(answer, waitAsked(reply.retryAfter()));
        }
        if (reply.status() == TOO_LARGE && records.size() > 1) {
            mostRecords = records.size() / 2;
            return deliver(records);
        }
        throw refused(answer, records);
    }

    private Reply post(byte[] body) throws Retry {
        HttpPost post = new HttpPost(settings.url());
        settings.headers().forEach(post::setHeader);
        post.setEntity(new ByteArrayEntity(body, ContentType.create(PROTOBUF), "gzip"));
        try (ClassicHttpResponse response = client.executeOpen(null, post, null)) {
            HttpEntity entity = response.getEntity();
            byte[] content = entity == null ? new byte[0] : entity.getContent().readNBytes(LARGEST_REPLY);
            if (content.length == LARGEST_REPLY) {
                post.cancel();
            }
            return new Reply(
                    response.getCode(),
                    header(response, "Content-Type"),
                    header(response, "Retry-After"),
                    ByteString.copyFrom(content));
        } catch (IOException e) {
            String reason = shown(String.valueOf(e.getMessage()));
            if (e instanceof SSLPeerUnverifiedException || e.getCause() instanceof CertificateException) {
                throw new Fault(
                        Fault.Code.DENIED,
                        "The certificate of " + settings.url() + " is not trusted: " + reason
                                + ". Name its authority's file in OTEL_EXPORTER_OTLP_CERTIFICATE.",
                        e);
            }
            throw new Retry(settings.url() + " gave no answer: " + reason, Duration.ZERO);
        }
    }

    private void readSuccess(Reply reply, List<AuditRecord> records) {
        if (reply.body().isEmpty() || reply.body().toStringUtf8().strip().equals("{}")) {
            return;
        }
        ExportLogsPartialSuccess partial;
        try {
            if (!reply.type().startsWith(PROTOBUF)) {
                throw new InvalidProtocolBufferException(reply.type());
            }
            partial = ExportLogsServiceResponse.parseFrom(reply.body()).getPartialSuccess();
        } catch (InvalidProtocolBufferException e) {
            // A log-in page answers 200 too, and taking that for success would lose the records.
            throw refused(settings.url() + " answered " + reply.status() + ", but not as a collector does", records);
        }
        if (partial.getRejectedLogRecords() > 0) {
            rejected += partial.getRejectedLogRecords();
            warnings.accept("The collector dropped " + partial.getRejectedLogRecords() + " of the records from "
                    + records.get(0).seq() + " to "
                    + records.get(records.size() - 1).seq()
                    + ", and OTLP forbids sending them again: " + shown(partial.getErrorMessage()));
        } else if (!partial.getErrorMessage().isEmpty()) {
            warnings.accept("The collector says: " + shown(partial.getErrorMessage()));
        }
    }

    /** The body of a failure is a google.rpc.Status. */
    private String statusMessage(Reply reply) {
        try {
            return UnknownFieldSet.parseFrom(reply.body())
                    .getField(STATUS_MESSAGE_FIELD)
                    .getLengthDelimitedList()
                    .stream()
                    .findFirst()
                    .filter(message -> reply.type().startsWith(PROTOBUF))
                    .map(message -> " (" + shown(message.toStringUtf8()) + ")")
                    .orElse("");
        } catch (InvalidProtocolBufferException e) {
            return "";
        }
    }

    /** A collector may quote the key that it did not like. */
    private String shown(String message) {
        String cleared = message;
        for (String value : settings.headers().values()) {
            String key = value.substring(value.lastIndexOf(' ') + 1);
            cleared = key.length() < 8 ? cleared : cleared.replace(key, "[header]");
        }
        return Printable.text(cleared.substring(0, Math.min(cleared.length(), LONGEST_MESSAGE)));
    }

    private static Duration waitAsked(String retryAfter) {
        if (retryAfter.matches("[0-9]{1,9}")) {
            return Duration.ofSeconds(Long.parseLong(retryAfter));
        }
        Instant date = DateUtils.parseStandardDate(retryAfter);
        return date == null ? Duration.ZERO : Duration.between(Instant.now(), date);
    }

    private static Fault refused(String answer, List<AuditRecord> records) {
        return new Fault(
                Fault.Code.DENIED,
                answer + ". Check the URL and OTEL_EXPORTER_OTLP_HEADERS. The next run begins at record "
                        + records.get(0).seq() + ".");
    }

    private static String header(ClassicHttpResponse response, String name) {
        Header header = response.getFirstHeader(name);
        return header == null ? "" : header.getValue();
    }

    private static byte[] gzip(byte[] content) throws IOException {
        ByteArrayOutputStream packed = new ByteArrayOutputStream();
        try (OutputStream out = new GZIPOutputStream(packed)) {
            out.write(content);
        }
        return packed.toByteArray();
    }

    @Override
    public void close() {
        client.close(CloseMode.IMMEDIATE);
    }
}
