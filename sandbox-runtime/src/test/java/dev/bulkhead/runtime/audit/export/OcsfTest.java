package dev.bulkhead.runtime.audit.export;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.bulkhead.policy.loader.PolicyLoader;
import dev.bulkhead.runtime.audit.AuditEvent;
import dev.bulkhead.runtime.audit.AuditFilter;
import dev.bulkhead.runtime.audit.AuditLog;
import dev.bulkhead.runtime.audit.AuditReader;
import dev.bulkhead.runtime.audit.AuditScope;
import dev.bulkhead.runtime.audit.EventType;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Path;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class OcsfTest {
    private static final AuditScope VM = new AuditScope("acme", "u1", "box", "execute", "v1", "c1");

    /** An event, its type_uid in OCSF 1.5.0, and pointers with what they must hold. */
    private record Case(AuditEvent event, int typeUid, Map<String, Object> expected) {}

    private static final List<Case> CASES = List.of(
            expect(
                    event(EventType.CALL_START, "kind", "bash"),
                    600399,
                    "/api/operation",
                    "execute",
                    "/api/request/uid",
                    "c1"),
            expect(
                    event(EventType.CALL_END, "outcome", "error", "error", "denied", "millis", 7),
                    600399,
                    "/action_id",
                    2,
                    "/duration",
                    7),
            expect(event(EventType.JOB_END, "job", "j", "exit_code", 3), 600399, "/status_id", 1, "/status_code", 3),
            expect(event(EventType.SANDBOX_START, "how", "new"), 300401, "/entity/name", "box"),
            expect(event(EventType.SANDBOX_PAUSE), 300412, "/entity/type", "Sandbox"),
            expect(event(EventType.SANDBOX_COPY, "action", "snapshot", "to", "s"), 300401, "/entity/type", "Snapshot"),
            expect(event(EventType.SANDBOX_END, "reason", "expired"), 300404, "/entity/name", "box"),
            expect(event(EventType.VM_START, "template_version", "t1"), 600203, "/app/version", "t1", "/app/uid", "v1"),
            expect(event(EventType.VM_END), 600204, "/app/name", "box/execute"),
            expect(
                    event(EventType.PACKAGE, "name", "six", "version", "1", "result", "installed"),
                    600201,
                    "/app/name",
                    "six"),
            expect(
                    event(EventType.NET_LOOKUP, "name", "a.test", "allowed", false),
                    400301,
                    "/query/hostname",
                    "a.test",
                    "/disposition_id",
                    2),
            expect(
                    event(
                            EventType.NET_CONNECT,
                            "host",
                            "a.test",
                            "address",
                            "192.0.2.1",
                            "port",
                            443,
                            "allowed",
                            true),
                    400101,
                    "/dst_endpoint/ip",
                    "192.0.2.1",
                    "/dst_endpoint/hostname",
                    "a.test",
                    "/action_id",
                    1),
            expect(
                    event(EventType.NET_CONNECT, "host", "[2001:db8::1]", "port", 22, "allowed", false, "rule", "r"),
                    400105,
                    "/dst_endpoint/ip",
                    "2001:db8::1",
                    "/status_detail",
                    "r"),
            expect(
                    event(EventType.NET_CONNECT, "host", "a.test", "allowed", true, "error", "e"),
                    400104,
                    "/status_id",
                    2),
            expect(
                    event(EventType.NET_CLOSE, "host", "a.test", "sent_bytes", 5, "received_bytes", 6),
                    400102,
                    "/traffic/bytes_out",
                    5,
                    "/traffic/bytes_in",
                    6),
            expect(
                    event(EventType.NET_REQUEST, "host", "a.test", "method", "PUT", "path", "/x"),
                    400207,
                    "/http_request/url/path",
                    "/x"),
            expect(
                    event(EventType.NET_REQUEST, "host", "a.test", "method", "MKCOL", "path", "/"),
                    400299,
                    "/http_request/http_method",
                    ""),
            expect(
                    event(EventType.FILE, "action", "rename", "path", "/m/a\033\177", "to", "/m/b"),
                    100105,
                    "/file/name",
                    "a\033\177",
                    "/file_result/path",
                    "/m/b",
                    "/device/uid",
                    "v1"),
            expect(event(EventType.SECRET, "name", "TOKEN"), 300402, "/entity/name", "TOKEN"),
            expect(event(EventType.SUMMARY, "of", "file", "count", 9), 99, "/count", 9, "/unmapped/data/of", "file"),
            expect(
                    event(EventType.POLICY, "action", "rejected", "source", "p", "error", "e"),
                    300403,
                    "/entity/type_id",
                    5,
                    "/status_id",
                    2),
            expect(
                    new AuditEvent(EventType.LOGIN_FAILED, AuditScope.SERVER).with("address", "192.0.2.9"),
                    300201,
                    "/src_endpoint/ip",
                    "192.0.2.9",
                    "/user/name",
                    "unknown",
                    "/device/hostname",
                    "host"),
            expect(event(EventType.TOKEN, "action", "revoked", "id", "t"), 300411, "/entity/uid", "t"),
            expect(event(EventType.TERMINAL_INPUT, "stdin_bytes", 3), 600399, "/api/operation", "execute"),
            expect(event(EventType.FILE_CHANGES, "writes", 2), 600399, "/api/operation", "execute"),
            expect(event(EventType.OPERATOR, "action", "pause", "by", "op"), 600399, "/actor/user/name", "op"));

    private static Map<String, Object> pairs(Object... pairs) {
        Map<String, Object> map = new LinkedHashMap<>();
        for (int i = 0; i < pairs.length; i += 2) {
            map.put((String) pairs[i], pairs[i + 1]);
        }
        return map;
    }

    private static AuditEvent event(EventType type, Object... data) {
        return new AuditEvent(type, VM, pairs(data));
    }

    private static Case expect(AuditEvent event, int typeUid, Object... expected) {
        return new Case(event, typeUid, pairs(expected));
    }

    @Test
    void everyTypeOfEventHasItsClassAndFields(@TempDir Path state) throws Exception {
        assertThat(CASES).extracting(it -> it.event().type()).contains(EventType.values());
        try (AuditLog log = new AuditLog(state, PolicyLoader.builtIn().operations()::audit)) {
            CASES.forEach(it -> log.record(it.event()));
        }
        StringWriter out = new StringWriter();
        new AuditExport(new AuditReader(state), AuditFilter.ALL, Optional.empty(), warning -> {})
                .run(new OcsfLines(new ExportSource("1.0", "host"), new PrintWriter(out)), false, Duration.ZERO);
        List<String> lines = out.toString().lines().toList();
        assertThat(lines).hasSize(CASES.size() + 1).allMatch(line -> line.matches("[ -~]+"));
        ObjectMapper json = new ObjectMapper();
        for (int i = 0; i < CASES.size(); i++) {
            JsonNode event = json.readTree(lines.get(i));
            int typeUid = CASES.get(i).typeUid();
            assertThat(Stream.of("/type_uid", "/class_uid", "/category_uid", "/activity_id", "/metadata/sequence")
                            .map(pointer -> event.at(pointer).asInt(-1)))
                    .containsExactly(typeUid, typeUid / 100, typeUid / 100_000, typeUid % 100, i + 1);
            CASES.get(i)
                    .expected()
                    .forEach((pointer, value) -> assertThat(event.at(pointer).asText())
                            .as("%s of %s", pointer, event)
                            .isEqualTo(value.toString()));
        }
        assertThat(json.readTree(lines.get(CASES.size())).path("class_uid").asInt())
                .isEqualTo(1008);
    }
}
