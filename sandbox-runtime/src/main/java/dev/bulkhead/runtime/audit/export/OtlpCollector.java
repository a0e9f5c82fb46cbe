package dev.bulkhead.runtime.audit.export;

import com.google.protobuf.Message;
import dev.bulkhead.runtime.audit.AuditRecord;
import dev.bulkhead.runtime.audit.Printable;
import dev.bulkhead.runtime.audit.export.OtlpTransport.Outcome;
import dev.bulkhead.runtime.audit.export.OtlpTransport.Reply;
import dev.bulkhead.runtime.fault.Fault;
import java.io.IOException;
import java.security.cert.CertificateException;
import java.time.Duration;
import java.util.List;
import java.util.function.Consumer;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLPeerUnverifiedException;

/** An OpenTelemetry collector. */
public final class OtlpCollector implements ExportDestination, AutoCloseable {
    private static final int LONGEST_MESSAGE = 500;

    private final OtlpSettings settings;
    private final Consumer<String> warnings;
    private final OtlpTransport transport;
    private final OtlpRequests requests;
    private int mostRecords = Integer.MAX_VALUE;
    private long sent;
    private long rejected;

    public OtlpCollector(OtlpSettings settings, ExportSource producer, SSLContext tls, Consumer<String> warnings) {
        this.settings = settings;
        this.warnings = warnings;
        String userAgent = "bulkhead/" + producer.version();
        transport = settings.protocol().equals(OtlpSettings.GRPC)
                ? new OtlpGrpc(settings, userAgent, tls)
                : new OtlpHttp(settings, userAgent, tls);
        requests = settings.signal() == OtlpSignal.LOGS
                ? new OtlpLogs(producer, settings.resource())
                : new OtlpSpans(producer, settings.resource());
    }

    /** How many logs or spans the collector has been given. */
    public long sent() {
        return sent;
    }

    /** How many of them it has said that it dropped. */
    public long rejected() {
        return rejected;
    }

    @Override
    public int deliver(List<AuditRecord> offered) throws IOException, Retry {
        List<AuditRecord> records = offered.subList(0, Math.min(offered.size(), mostRecords));
        List<AuditRecord> wanted = records.stream().filter(requests::covers).toList();
        if (wanted.isEmpty()) {
            return records.size();
        }
        Reply reply = send(requests.of(wanted));
        if (reply.outcome() == Outcome.ACCEPTED) {
            noteSuccess(reply, wanted);
            return records.size();
        }
        String answer = settings.url() + " answered " + reply.status()
                + (reply.message().isEmpty() ? "" : " (" + shown(reply.message()) + ")");
        if (reply.outcome() == Outcome.TRY_AGAIN) {
            throw new Retry(answer, reply.leastWait());
        }
        if (reply.outcome() == Outcome.TOO_LARGE && records.size() > 1) {
            mostRecords = records.size() / 2;
            return deliver(records);
        }
        throw new Fault(
                Fault.Code.DENIED,
                answer + ". Check the URL, OTEL_EXPORTER_OTLP_PROTOCOL and OTEL_EXPORTER_OTLP_HEADERS."
                        + " The next run begins at record " + records.get(0).seq() + ".");
    }

    private Reply send(Message request) throws Retry {
        try {
            return transport.send(request);
        } catch (IOException e) {
            String reason = shown(String.valueOf(e.getMessage()));
            if (e instanceof SSLPeerUnverifiedException || e.getCause() instanceof CertificateException) {
                throw new Fault(
                        Fault.Code.DENIED,
                        "The certificate of " + settings.url() + " is not trusted: " + reason
                                + ". Name its authority's file in OTEL_EXPORTER_OTLP_CERTIFICATE.",
                        e);
            }
            throw new Retry(
                    settings.url() + " gave no answer in " + settings.protocol() + ": " + reason, Duration.ZERO);
        }
    }

    private void noteSuccess(Reply reply, List<AuditRecord> records) {
        sent += records.size();
        if (reply.rejected() > 0) {
            rejected += reply.rejected();
            warnings.accept("The collector dropped " + reply.rejected() + " of the records from "
                    + records.get(0).seq() + " to "
                    + records.get(records.size() - 1).seq()
                    + ", and OTLP forbids sending them again: " + shown(reply.message()));
        } else if (!reply.message().isEmpty()) {
            warnings.accept("The collector says: " + shown(reply.message()));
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

    @Override
    public void close() {
        transport.close();
    }
}
