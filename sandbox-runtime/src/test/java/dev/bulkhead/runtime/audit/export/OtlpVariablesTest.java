package dev.bulkhead.runtime.audit.export;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.google.protobuf.Any;
import com.google.protobuf.ByteString;
import com.google.protobuf.UnknownFieldSet;
import com.sun.net.httpserver.HttpsExchange;
import dev.bulkhead.policy.loader.PolicyLoader;
import dev.bulkhead.runtime.audit.AuditEvent;
import dev.bulkhead.runtime.audit.AuditFilter;
import dev.bulkhead.runtime.audit.AuditLog;
import dev.bulkhead.runtime.audit.AuditReader;
import dev.bulkhead.runtime.audit.AuditScope;
import dev.bulkhead.runtime.audit.EventType;
import dev.bulkhead.runtime.fixtures.GrpcCollectorFixture;
import dev.bulkhead.runtime.fixtures.TestCa;
import dev.bulkhead.runtime.fixtures.WebFixture;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What OpenTelemetry's variables change, and how a caller's trace reaches a collector. */
class OtlpVariablesTest {
    private static final String TRACE = "0af7651916cd43dd8448eb211c80319c";
    private static final String PARENT = "00f067aa0ba902b7";

    @TempDir
    Path state;

    private final Map<String, String> environment = new HashMap<>();
    private final List<String> warnings = new ArrayList<>();

    @BeforeEach
    void writeOneSampledCallAndTwoOthers() {
        AuditScope traced = AuditScope.of("acme", "u").withTool("execute").inCall("traced");
        String sampled = "00-" + TRACE + "-" + PARENT + "-01";
        try (AuditLog log = new AuditLog(state, PolicyLoader.builtIn().operations()::audit)) {
            log.record(new AuditEvent(EventType.CALL_START, traced).with("traceparent", sampled));
            log.record(new AuditEvent(EventType.NET_LOOKUP, traced).with("name", "a.test"));
            log.record(new AuditEvent(EventType.CALL_END, traced.inCall("plain")));
            log.record(new AuditEvent(EventType.CALL_END, traced)
                    .with("traceparent", sampled)
                    .with("millis", 250)
                    .with("outcome", "error"));
            log.record(new AuditEvent(EventType.CALL_END, traced.inCall("unsampled"))
                    .with("traceparent", sampled.replace("-01", "-00")));
        }
    }

    private void set(String name, Object value) {
        environment.put("OTEL_EXPORTER_OTLP_" + name, value.toString());
    }

    private OtlpCollector export(OtlpSignal signal) throws Exception {
        OtlpSettings settings = new OtlpSettings(Optional.empty(), environment, signal);
        try (OtlpCollector collector = new OtlpCollector(
                settings, new ExportSource("1.0", "host"), settings.tls(Optional::empty), warnings::add)) {
            new AuditExport(new AuditReader(state), AuditFilter.ALL, Optional.empty(), warnings::add)
                    .run(collector, false, Duration.ofSeconds(30));
            return collector;
        }
    }

    /** Returns the one request. */
    private JsonNode exportAsJson(OtlpSignal signal, String reply) throws Exception {
        List<JsonNode> requests = new CopyOnWriteArrayList<>();
        try (WebFixture web = WebFixture.http().route(signal.httpPath, exchange -> {
            try (exchange) {
                requests.add(new ObjectMapper().readTree(exchange.getRequestBody()));
                exchange.getResponseHeaders()
                        .set("Content-Type", exchange.getRequestHeaders().getFirst("Content-Type"));
                exchange.sendResponseHeaders(200, 0);
                exchange.getResponseBody().write(reply.getBytes(UTF_8));
            }
        })) {
            set("ENDPOINT", "http://localhost:" + web.port());
            set("PROTOCOL", "grpc");
            set(signal + "_PROTOCOL", "http/json");
            set("COMPRESSION", "none");
            export(signal);
        }
        assertThat(requests).hasSize(1);
        return requests.get(0);
    }

    @Test
    void logsInJsonCarryTheResourceAndTheTraceOfTheirCall() throws Exception {
        environment.put("OTEL_RESOURCE_ATTRIBUTES", "service.name=loses, team = a%2Cb+c ,host.name=node");
        environment.put("OTEL_SERVICE_NAME", "sandboxes");

        JsonNode sent = exportAsJson(
                        OtlpSignal.LOGS, "{\"partialSuccess\":{\"rejectedLogRecords\":\"1\",\"errorMessage\":\"old\"}}")
                .at("/resourceLogs/0");

        assertThat(sent.at("/resource/attributes"))
                .map(pair -> pair.path("key").asText() + "="
                        + pair.at("/value/stringValue").asText())
                .containsExactly("service.name=sandboxes", "service.version=1.0", "host.name=node", "team=a,b+c");
        JsonNode logs = sent.at("/scopeLogs/0/logRecords");
        assertThat(logs).map(log -> log.path("traceId").asText()).startsWith(TRACE, TRACE, "", TRACE);
        assertThat(logs.at("/1/spanId").asText()).isEqualTo(PARENT);
        assertThat(logs.at("/0/severityNumber").isInt()).isTrue();
        assertThat(logs.at("/0/timeUnixNano").isTextual()).isTrue();
        assertThat(warnings).singleElement().asString().contains("dropped 1", "old");
    }

    @Test
    void aSampledCallIsASpanBelowItsCallers() throws Exception {
        JsonNode spans = exportAsJson(OtlpSignal.TRACES, "{}").at("/resourceSpans/0/scopeSpans/0/spans");

        assertThat(spans).hasSize(1);
        JsonNode span = spans.get(0);
        assertThat(span.path("name").asText()).isEqualTo("tools/call execute");
        assertThat(span.path("traceId").asText()).isEqualTo(TRACE);
        assertThat(span.path("parentSpanId").asText()).isEqualTo(PARENT);
        assertThat(span.path("spanId").asText()).matches("[0-9a-f]{16}").isNotEqualTo(PARENT);
        assertThat(span.path("endTimeUnixNano").asLong()
                        - span.path("startTimeUnixNano").asLong())
                .isEqualTo(250_000_000);
        assertThat(span.at("/status/code").asInt()).isEqualTo(2);
    }

    @Test
    void anotherServicesJsonIsNotTakenForSuccess() {
        assertThatThrownBy(() -> exportAsJson(OtlpSignal.LOGS, "{\"login\":\"please\"}"))
                .hasMessageContaining("not as a collector does");
    }

    @Test
    void grpcIsTriedAgainHalvedOrGivenUpAsItsStatusSays() throws Exception {
        byte[] none = new byte[0];
        byte[] inAnHour = field(
                        3,
                        Any.newBuilder()
                                .setTypeUrl("type.googleapis.com/google.rpc.RetryInfo")
                                .setValue(field(
                                        1,
                                        com.google.protobuf.Duration.newBuilder()
                                                .setSeconds(3600)
                                                .build()
                                                .toByteString()))
                                .build()
                                .toByteString())
                .toByteArray();
        try (GrpcCollectorFixture grpc = new GrpcCollectorFixture()) {
            set("PROTOCOL", "grpc");
            set("ENDPOINT", "localhost:" + grpc.port());
            set("INSECURE", "true");
            grpc.then(16, "bad%20key", none)
                    .then(8, "later", inAnHour)
                    .then(14, "busy", none)
                    .then(8, "large", none);

            assertThatThrownBy(() -> export(OtlpSignal.LOGS)).hasMessageContaining("gRPC status 16 (bad key)");
            assertThatThrownBy(() -> export(OtlpSignal.LOGS)).hasMessageContainingAll("later", "gave up");
            assertThat(export(OtlpSignal.LOGS).sent()).isEqualTo(6);

            assertThat(warnings).singleElement().asString().contains("busy", "Trying again");
            assertThat(grpc.accepted)
                    .map(request -> request.getResourceLogs(0).getScopeLogs(0).getLogRecordsCount())
                    .containsExactly(3, 3);
        }
    }

    private static ByteString field(int number, ByteString value) {
        return UnknownFieldSet.newBuilder()
                .addField(
                        number,
                        UnknownFieldSet.Field.newBuilder()
                                .addLengthDelimited(value)
                                .build())
                .build()
                .toByteString();
    }

    @Test
    void aClientCertificateIsShownToACollectorThatIsTrustedByItsOwnVariable() throws Exception {
        TestCa ca = new TestCa();
        ca.writeKeyPair(state.resolve("client.pem"), state.resolve("client.key"));
        List<Object> peers = new CopyOnWriteArrayList<>();
        try (WebFixture web = WebFixture.mutualTls(ca, "localhost").route("/v1/logs", exchange -> {
            try (exchange) {
                exchange.getRequestBody().readAllBytes();
                peers.add(((HttpsExchange) exchange)
                        .getSSLSession()
                        .getPeerPrincipal()
                        .getName());
                exchange.sendResponseHeaders(200, -1);
            }
        })) {
            set("ENDPOINT", "https://localhost:" + web.port());
            set("CERTIFICATE", state.resolve("ca.pem"));
            assertThatThrownBy(() -> export(OtlpSignal.LOGS))
                    .hasMessageContainingAll("OTEL_EXPORTER_OTLP_CERTIFICATE: ", "cannot be read");
            Files.writeString(state.resolve("ca.pem"), ca.pem());
            set("CLIENT_CERTIFICATE", state.resolve("client.pem"));
            assertThatThrownBy(() -> export(OtlpSignal.LOGS)).hasMessageContaining("Set both");
            set("CLIENT_KEY", state.resolve("ca.pem"));
            assertThatThrownBy(() -> export(OtlpSignal.LOGS)).hasMessageContaining("readable PEM files");
            set("CLIENT_KEY", state.resolve("client.key"));

            export(OtlpSignal.LOGS);
        }
        assertThat(peers).containsExactly("O=Client");
    }

    @Test
    void anUnreadableValueIsWarnedOfAndAnAddressForHttpStaysHttp() {
        set("PROTOCOL", "thrift");
        set("TIMEOUT", "10s");
        environment.put("OTEL_RESOURCE_ATTRIBUTES", "a=b,c");
        OtlpSettings settings = new OtlpSettings(Optional.of("http://c.test:4317"), environment);
        assertThat(settings.warnings()).hasSize(3).allMatch(warning -> warning.contains("is ignored"));
        assertThat(settings.protocol()).isEqualTo("http/protobuf");
        assertThat(settings.resource()).isEmpty();

        set("PROTOCOL", "GRPC");
        assertThat(Stream.of("http://c.test:4317", "c.test:4317", "http://c.test:4318", "https://c.test/in")
                        .map(given -> new OtlpSettings(Optional.of(given), environment))
                        .map(each -> each.protocol() + " " + each.url()))
                .containsExactly(
                        "grpc http://c.test:4317/",
                        "grpc https://c.test:4317/",
                        "http/protobuf http://c.test:4318/v1/logs",
                        "http/protobuf https://c.test/in");
    }
}
