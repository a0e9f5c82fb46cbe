package dev.bulkhead.runtime.audit.export;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.ByteString;
import com.google.protobuf.UnknownFieldSet;
import dev.bulkhead.policy.loader.PolicyLoader;
import dev.bulkhead.runtime.audit.AuditEvent;
import dev.bulkhead.runtime.audit.AuditFilter;
import dev.bulkhead.runtime.audit.AuditLog;
import dev.bulkhead.runtime.audit.AuditReader;
import dev.bulkhead.runtime.audit.AuditRecord;
import dev.bulkhead.runtime.audit.AuditScope;
import dev.bulkhead.runtime.audit.EventType;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.fixtures.CollectorFixture;
import dev.bulkhead.runtime.fixtures.TestCa;
import dev.bulkhead.runtime.fixtures.WebFixture;
import io.opentelemetry.proto.collector.logs.v1.ExportLogsPartialSuccess;
import io.opentelemetry.proto.collector.logs.v1.ExportLogsServiceResponse;
import io.opentelemetry.proto.common.v1.AnyValue;
import io.opentelemetry.proto.common.v1.KeyValue;
import io.opentelemetry.proto.logs.v1.LogRecord;
import io.opentelemetry.proto.logs.v1.SeverityNumber;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import javax.net.ssl.SSLContext;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class OtlpTest {
    private static final byte[] NOTHING = new byte[0];
    private static final String KEY = "k3y+of/the=collector";

    @TempDir
    Path state;

    private CollectorFixture fixture;
    private SSLContext tls;
    private String scheme = "http";
    private AuditFilter filter = AuditFilter.ALL;
    private final List<String> warnings = new ArrayList<>();

    @BeforeEach
    void start() throws IOException, GeneralSecurityException {
        fixture = new CollectorFixture(WebFixture.http());
        tls = SSLContext.getDefault();
    }

    @AfterEach
    void stop() {
        fixture.close();
    }

    private AuditLog open() {
        return new AuditLog(state, PolicyLoader.builtIn().operations()::audit);
    }

    private void write(int count) {
        try (AuditLog log = open()) {
            for (int i = 0; i < count; i++) {
                log.record(new AuditEvent(
                                EventType.NET_CONNECT,
                                AuditScope.of("acme", "u1").inCall("c" + i))
                        .with("port", 443)
                        .with("allowed", i > 0)
                        .with("calls", List.of("a", "b")));
            }
        }
    }

    private List<AuditRecord> stored() throws IOException {
        return new AuditReader(state).last(10_000, AuditFilter.ALL);
    }

    private List<String> lines() throws IOException {
        return stored().stream().map(AuditRecord::line).toList();
    }

    private long export(Duration patience) throws IOException, InterruptedException {
        OtlpSettings settings = new OtlpSettings(
                Optional.of(scheme + "://localhost:" + fixture.port()),
                Map.of("OTEL_EXPORTER_OTLP_HEADERS", "Authorization=Bearer%20" + KEY + " , X-Team = a%2Cb"));
        AuditReader log = new AuditReader(state);
        try (ExportCursor bookmark = ExportCursor.take(log, "test");
                OtlpCollector collector =
                        new OtlpCollector(settings, new ExportSource("1.0", "host"), tls, warnings::add)) {
            return new AuditExport(log, filter, Optional.of(bookmark), warnings::add).run(collector, false, patience);
        }
    }

    private long export() throws IOException, InterruptedException {
        return export(Duration.ofMinutes(1));
    }

    @Test
    void eachRecordArrivesOnceInBatchesAcrossRuns() throws Exception {
        write(600);
        assertThat(export()).isEqualTo(601);
        assertThat(export()).isZero();
        write(2);
        assertThat(export()).isEqualTo(3);
        assertThat(fixture.accepted).isEqualTo(lines());
        assertThat(fixture.posts).extracting(post -> post.records().size()).containsExactly(512, 89, 3);
        assertThat(warnings).isEmpty();

        CollectorFixture.Post post = fixture.posts.remove();
        assertThat(post.headers().getFirst("Authorization")).isEqualTo("Bearer " + KEY);
        assertThat(post.headers().getFirst("X-Team")).isEqualTo("a,b");
        assertThat(post.headers().getFirst("Content-Type")).isEqualTo(CollectorFixture.PROTOBUF);
        assertThat(post.headers().getFirst("Content-Encoding")).isEqualTo("gzip");
        LogRecord first = post.records().get(0);
        Map<String, AnyValue> attributes =
                first.getAttributesList().stream().collect(Collectors.toMap(KeyValue::getKey, KeyValue::getValue));
        assertThat(first.getTimeUnixNano()).isEqualTo(stored().get(0).time().toEpochMilli() * 1_000_000);
        assertThat(first.getSeverityNumber()).isEqualTo(SeverityNumber.SEVERITY_NUMBER_WARN);
        assertThat(post.records().get(1).getSeverityNumber()).isEqualTo(SeverityNumber.SEVERITY_NUMBER_INFO);
        assertThat(first.getEventName()).isEqualTo("bulkhead.net.connect");
        assertThat(attributes.get("log.record.uid").getStringValue())
                .isEqualTo(stored().get(0).hash());
        assertThat(attributes.get("bulkhead.tenant").getStringValue()).isEqualTo("acme");
        assertThat(attributes.get("bulkhead.data.port").getIntValue()).isEqualTo(443);
        assertThat(attributes.get("bulkhead.data.calls").getArrayValue().getValuesCount())
                .isEqualTo(2);
        assertThat(attributes).doesNotContainKey("bulkhead.vm");
    }

    @Test
    void aFilterChoosesWhatIsSent() throws Exception {
        write(3);
        filter = AuditFilter.ALL.onlyDenied();
        assertThat(export()).isEqualTo(1);
        assertThat(export()).isZero();
        assertThat(fixture.accepted).containsExactly(lines().get(0));
    }

    @Test
    void aDroppedConnectionAndABusyCollectorAreTriedAgain() throws Exception {
        write(2);
        fixture.then(exchange -> {}).then(503, NOTHING);
        assertThat(export()).isEqualTo(3);
        assertThat(fixture.accepted).isEqualTo(lines());
        assertThat(warnings).hasSize(2).allMatch(warning -> warning.contains("Trying again"));
    }

    @Test
    void aWaitThatTheCollectorAsksForIsNotCutShort() throws Exception {
        write(2);
        fixture.then(429, NOTHING, "Retry-After", "120")
                .then(503, NOTHING, "Retry-After", "Fri, 01 Jan 2100 00:00:00 GMT");
        assertThatThrownBy(this::export).hasMessageContainingAll("429", "gave up", "begins at record 1");
        assertThatThrownBy(this::export).hasMessageContainingAll("503", "gave up");
        assertThat(fixture.posts).hasSize(2);
        assertThat(export()).isEqualTo(3);
    }

    @Test
    void otherFailuresAreNotTriedAgainAndLoseNothing() throws Exception {
        write(2);
        byte[] status = UnknownFieldSet.newBuilder()
                .addField(
                        2,
                        UnknownFieldSet.Field.newBuilder()
                                .addLengthDelimited(ByteString.copyFromUtf8("bad key " + KEY + "\033[2J"))
                                .build())
                .build()
                .toByteArray();
        fixture.then(401, status)
                .then(500, NOTHING)
                .then(307, NOTHING, "Location", "/v1/logs")
                .then(200, "<html>Log in".getBytes(UTF_8), "Content-Type", "text/html");
        for (String expected : List.of("401 (bad key [header]\\u001b[2J)", "500", "307", "not as a collector does")) {
            assertThatThrownBy(this::export).isInstanceOf(Fault.class).hasMessageContaining(expected);
        }
        assertThat(fixture.posts).hasSize(4);
        export();
        assertThat(fixture.accepted).isEqualTo(lines());
    }

    @Test
    void aBatchThatIsTooLargeIsHalvedAndItsDeliveredHalfIsNotRepeated() throws Exception {
        write(7);
        fixture.then(413, NOTHING).then(200, NOTHING).then(400, NOTHING);
        assertThatThrownBy(this::export).hasMessageContaining("begins at record 5");
        export();
        assertThat(fixture.accepted).isEqualTo(lines().subList(4, 8));
    }

    @Test
    void aPartialSuccessIsReportedAndNotRepeated() throws Exception {
        write(2);
        fixture.then(
                200,
                ExportLogsServiceResponse.newBuilder()
                        .setPartialSuccess(ExportLogsPartialSuccess.newBuilder()
                                .setRejectedLogRecords(2)
                                .setErrorMessage("too old"))
                        .build()
                        .toByteArray());
        export();
        assertThat(warnings).singleElement().asString().contains("dropped 2 of the records from 1 to 3", "too old");
        assertThat(export()).isZero();
    }

    @Test
    void aCursorServesOneExportAndOneLog() throws Exception {
        write(2);
        export();
        AuditReader log = new AuditReader(state);
        try (var unused = ExportCursor.take(log, "test")) {
            assertThatThrownBy(this::export).hasMessageContaining("Another export is running");
        }
        assertThatThrownBy(() -> ExportCursor.take(log, "../x")).hasMessageContaining("A cursor's name");
        Files.delete(log.folder().resolve("0000000000000001.jsonl"));
        Files.delete(log.folder().resolve("last-checkpoint"));
        write(5);
        assertThatThrownBy(this::export).hasMessageContainingAll("no longer has record 3", "--from-start");
    }

    @Test
    void aCollectorsCertificateMustBeTrusted() throws Exception {
        write(1);
        TestCa ca = new TestCa();
        fixture.close();
        fixture = new CollectorFixture(WebFixture.https(ca, "localhost"));
        scheme = "https";
        assertThatThrownBy(this::export).hasMessageContaining("is not trusted");
        tls = TestCa.trusting(ca.pem());
        assertThat(export()).isEqualTo(2);
    }

    @Test
    void theUrlFollowsOpenTelemetrysRulesAndNoErrorShowsAKey() {
        String general = "OTEL_EXPORTER_OTLP_ENDPOINT";
        assertThat(new OtlpSettings(Optional.empty(), Map.of(general, "https://c.test/base/")).url())
                .hasToString("https://c.test/base/v1/logs");
        assertThat(new OtlpSettings(
                                Optional.empty(),
                                Map.of(
                                        general,
                                        "https://c.test",
                                        "OTEL_EXPORTER_OTLP_LOGS_ENDPOINT",
                                        "https://l.test/"))
                        .url())
                .hasToString("https://l.test/");
        assertThat(new OtlpSettings(Optional.of("http://g.test/in"), Map.of(general, "https://c.test")).url())
                .hasToString("http://g.test/in");
        for (String url :
                List.of("https://u:hunter2@c.test", "https://c.test/?k=hunter2", "hunter2:4318", "ftp://hunter2")) {
            assertThatThrownBy(() -> new OtlpSettings(Optional.of(url), Map.of()))
                    .isInstanceOf(Fault.class)
                    .hasMessageNotContaining("hunter2");
        }
        for (String headers : List.of("hunter2", "A=hunter2%0D%0AB:c", "A=hunter2%zz")) {
            assertThatThrownBy(() -> new OtlpSettings(
                            Optional.of("https://c.test"), Map.of("OTEL_EXPORTER_OTLP_HEADERS", headers)))
                    .hasMessageContaining("Entry 1")
                    .hasMessageNotContaining("hunter2");
        }
    }
}
