package dev.bulkhead.server.cli.audit;

import dev.bulkhead.runtime.audit.AuditFilter;
import dev.bulkhead.runtime.audit.AuditReader;
import dev.bulkhead.runtime.audit.export.AuditExport;
import dev.bulkhead.runtime.audit.export.ExportCursor;
import dev.bulkhead.runtime.audit.export.ExportDestination;
import dev.bulkhead.runtime.audit.export.ExportSource;
import dev.bulkhead.runtime.audit.export.OcsfLines;
import dev.bulkhead.runtime.audit.export.OtlpCollector;
import dev.bulkhead.runtime.audit.export.OtlpSettings;
import dev.bulkhead.runtime.audit.export.OtlpSignal;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Hashes;
import dev.bulkhead.server.cli.common.CommonFlags;
import dev.bulkhead.server.cli.common.JsonFlag;
import dev.bulkhead.server.rpc.ServerInfo;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import javax.net.ssl.SSLContext;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
        name = "export",
        description = "Prints records as OCSF lines, or sends them to an OpenTelemetry collector.",
        footer = "%nA collector's headers come from OTEL_EXPORTER_OTLP_HEADERS, as NAME=VALUE,NAME=VALUE.")
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
final class AuditExportCommand implements Callable<Integer> {
    private static final Duration LONGEST_STOP = Duration.ofSeconds(45);

    @Spec
    private CommandSpec spec;

    @Mixin
    private CommonFlags flags;

    @Mixin
    private JsonFlag json;

    @Mixin
    private AuditFilterFlags chosen;

    @Option(
            names = "--format",
            paramLabel = "ocsf|otlp|otlp-traces",
            description = "Default: otlp with --endpoint, else ocsf.")
    private @Nullable String format;

    @Option(
            names = "--endpoint",
            paramLabel = "URL",
            description = "The collector, as in http://localhost:4318. Default: OTEL_EXPORTER_OTLP_ENDPOINT.")
    private @Nullable String endpoint;

    @Option(
            names = "--cursor",
            paramLabel = "NAME",
            description = "Goes on where the last export of that name ended. OTLP has one for each URL and filter.")
    private @Nullable String cursor;

    @Option(names = "--from-start", description = "Sets the cursor back, and so exports everything again.")
    private boolean fromStart;

    @Option(
            names = {"-f", "--follow"},
            description = "Goes on as records are added, and waits for a collector without end.")
    private boolean follow;

    @Option(
            names = "--retry-for",
            paramLabel = "TIME",
            description = "How long to try a collector that is busy or away. Default: 1m.")
    private String retryFor = "1m";

    @Override
    public Integer call() throws IOException, InterruptedException {
        ExportSource producer = ExportSource.here(ServerInfo.VERSION);
        String wanted = format != null ? format : endpoint != null ? "otlp" : "ocsf";
        if (wanted.equals("ocsf") && endpoint == null) {
            run(new OcsfLines(producer, spec.commandLine().getOut()), Optional.ofNullable(cursor));
            return 0;
        }
        boolean traces = wanted.equals("otlp-traces");
        if (!wanted.equals("otlp") && !traces) {
            throw new Fault(
                    Fault.Code.INVALID_ARGUMENT,
                    "--format takes ocsf or otlp, or otlp-traces for spans. ocsf has no --endpoint.");
        }
        OtlpSettings settings = new OtlpSettings(
                Optional.ofNullable(endpoint), System.getenv(), traces ? OtlpSignal.TRACES : OtlpSignal.LOGS);
        settings.warnings().forEach(this::warn);
        if (settings.exposesHeaders()) {
            warn("The headers go to " + settings.url() + " unencrypted. Use https.");
        }
        List<String> identity = new ArrayList<>(chosen.identity());
        identity.add(settings.url().toString());
        if (traces) {
            identity.add(wanted);
        }
        String name = cursor != null ? cursor : "otlp-" + Hashes.name(identity).substring(0, 12);
        SSLContext tls = settings.tls(() -> flags.policy().network().extraCa());
        try (OtlpCollector collector = new OtlpCollector(settings, producer, tls, this::warn)) {
            run(collector, Optional.of(name));
            long sent = collector.sent();
            json.print(
                    spec.commandLine().getOut(),
                    "Sent " + AuditCommand.count(sent, traces ? "span" : "record") + " to " + settings.url()
                            + (collector.rejected() > 0 ? ", which dropped " + collector.rejected() : "") + ".",
                    new TreeMap<>(Map.of("sent", sent, "rejected", collector.rejected(), "cursor", name)));
            return collector.rejected() > 0 ? 1 : 0;
        }
    }

    private void run(ExportDestination destination, Optional<String> cursorName)
            throws IOException, InterruptedException {
        AuditFilter filter = chosen.filter();
        Duration patience = AuditCommand.duration("--retry-for", retryFor);
        AuditReader log = new AuditReader(flags.stateDir());
        if (!follow) {
            log.requireLog();
        }
        CountDownLatch ended = new CountDownLatch(1);
        try (ExportCursor bookmark = cursorName.isPresent() ? ExportCursor.take(log, cursorName.get()) : null) {
            if (fromStart && bookmark != null) {
                bookmark.reset();
            }
            AuditExport export = new AuditExport(log, filter, Optional.ofNullable(bookmark), this::warn);
            Runtime.getRuntime().addShutdownHook(new Thread(() -> stop(export, ended), "stop"));
            export.run(destination, follow, patience);
        } finally {
            ended.countDown();
        }
    }

    /** A batch that was cut off between its delivery and the cursor's move would be sent twice. */
    private static void stop(AuditExport export, CountDownLatch ended) {
        export.stop();
        try {
            var unused = ended.await(LONGEST_STOP.toSeconds(), TimeUnit.SECONDS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private void warn(String warning) {
        spec.commandLine().getErr().println("Warning: " + warning);
    }
}
