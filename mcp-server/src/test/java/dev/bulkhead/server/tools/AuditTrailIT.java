package dev.bulkhead.server.tools;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.bulkhead.runtime.fixtures.TestCa;
import dev.bulkhead.runtime.fixtures.WebFixture;
import dev.bulkhead.server.support.AuditLines;
import dev.bulkhead.server.support.Rig;
import dev.bulkhead.server.support.SharedRig;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;

/** What real sandboxes leave in the audit and usage logs. */
class AuditTrailIT extends SharedRig {
    private static final String VALUE = "s3cret-value-0123456789";
    private static final String PLAIN_VALUE = "held-in-the-guest-0123";

    private WebFixture api;
    private Path source;

    @Override
    protected void configure() throws Exception {
        TestCa ca = new TestCa();
        api = WebFixture.https(ca, "api.test");
        Files.writeString(rig.home.resolve("ca.pem"), ca.pem());
        source = Files.createDirectory(rig.home.resolve("source"));
        Files.writeString(source.resolve("notes.txt"), "confidential content");
        Files.writeString(source.resolve(".env"), "hidden content");
        rig.env("MY_TOKEN", VALUE).env("MY_OTHER", PLAIN_VALUE).policy("""
                network: {hosts: {api.test: 127.0.0.1}, extra-ca: ca.pem}
                secrets:
                  TOKEN: {from-env: MY_TOKEN, hosts: ["api.test:%1$d"]}
                  OTHER: {from-env: MY_OTHER, hosts: ["api.test:%1$d"]}
                defaults:
                  mounts:
                    - {host: source, at: /src, access: read-write, hide: [.env]}
                tools:
                  execute:
                    secrets: [TOKEN]
                    egress: {allow: ["api.test:%1$d"]}
                """.formatted(api.port()));
    }

    @AfterAll
    void stopFixture() {
        api.close();
    }

    private AuditLines log() {
        return AuditLines.in(rig.state);
    }

    @Test
    void aCallsFilesHostsAndSecretsAreTiedToItWithNoContent() {
        String code = """
                cat /src/notes.txt /src/.env; echo written-text >/src/new; mv /src/new /src/%s; rm /src/held*
                curl -sS -H "Authorization: $TOKEN" https://api.test:%d/; curl -s http://unlisted.test/; curl -s http://api.test:1/; exit 3
                """.formatted(PLAIN_VALUE, api.port());
        assertThat(rig.execute(code, "sandbox", "work").text()).contains("confidential content", "hello");
        Rig.eventually(
                "the connection has closed",
                () -> !log().with("type", "net.close").records().isEmpty());

        AuditLines call = log().ofCode(code);
        assertThat(call.show("tenant", "sandbox")).containsOnly("local work");
        assertThat(call.show("type")).startsWith("call.start", "sandbox.start", "vm.start");
        assertThat(call.with("type", "call.start").show("tool", "kind")).containsExactly("execute bash");
        assertThat(call.with("type", "call.end").show("outcome", "exit_code")).containsExactly("ok 3");
        assertThat(call.with("type", "vm.start").show("template", "isolation", "backend", "memory_bytes"))
                .containsExactly("base microvm qemu 1073741824");
        assertThat(call.with("type", "file").show("action", "path", "to", "allowed"))
                .containsExactly(
                        "read /src/notes.txt true",
                        "read /src/.env false",
                        "create /src/new true",
                        "rename /src/new /src/[redacted OTHER] true",
                        "delete /src/[redacted OTHER] true");
        assertThat(call.with("type", "net.lookup").show("name", "allowed"))
                .containsExactly("api.test true", "unlisted.test false");
        assertThat(call.with("type", "net.connect").show("host", "address", "port", "allowed"))
                .containsExactly("api.test 127.0.0.1 " + api.port() + " true", "api.test 1 false");
        assertThat(call.with("type", "net.connect").show("rule"))
                .allMatch(rule -> rule.contains("tools.execute.egress.allow"));
        assertThat(call.with("type", "net.close").show("sent_bytes", "received_bytes"))
                .singleElement()
                .asString()
                .matches("[1-9][0-9]+ [1-9][0-9]+");
        assertThat(call.with("type", "secret").show("name", "how", "host")).containsExactly("TOKEN header api.test");

        rig.ok("write_file", "sandbox", "work", "path", "/src/notes.txt", "content", "replaced content");
        rig.refused("write_file", "sandbox", "work", "path", "/etc/passwd", "content", "x");
        assertThat(log().with("tool", "write_file").with("type", "file").show("action", "path", "allowed"))
                .containsExactly("write /src/notes.txt true", "write /etc/passwd false");
        assertThat(log().toString()).doesNotContain(VALUE, PLAIN_VALUE, " content", "written-text", "hello");
    }

    @Test
    void aSandboxsLifeIsToldToItsEndAndPausedTimeIsNotCharged() throws Exception {
        String code = "until test -e stop; do sleep 0.1; done; exit 7";
        String job = rig.execute(code, "sandbox", "life", "background", true)
                .structured()
                .path("job")
                .asText();
        rig.ok("sandbox", "action", "pause", "sandbox", "life");
        assertThat(rig.command("audit", "verify").exitCode()).isZero();
        rig.out("touch stop", "sandbox", "life");
        rig.finish(rig.call("job", "id", job));
        rig.ok("sandbox", "action", "delete", "sandbox", "life");

        AuditLines life = log().with("sandbox", "life");
        assertThat(life.show("type", "how", "cleanup"))
                .filteredOn(line -> line.matches("(sandbox|vm).*"))
                .containsExactly(
                        "sandbox.start new",
                        "vm.start new",
                        "vm.end clean",
                        "sandbox.pause",
                        "sandbox.start resumed",
                        "vm.start resumed",
                        "vm.end clean",
                        "sandbox.end clean");
        assertThat(life.show("call")).doesNotContain("");
        assertThat(life.ofCode(code).with("type", "job.end").show("job", "exit_code"))
                .containsExactly(job + " 7");

        double ran = life.with("type", "vm.end").show("millis").stream()
                        .mapToLong(Long::parseLong)
                        .sum()
                / 1000.0;
        JsonNode usage =
                new ObjectMapper().readTree(rig.command("usage", "--json").out());
        JsonNode row = usage.findParents("name").stream()
                .filter(found -> found.path("name").asText().equals("life"))
                .findFirst()
                .orElseThrow();
        assertThat(row.path("vcpu_seconds").asDouble()).isPositive().isCloseTo(ran, within(0.5));
    }

    @Test
    void aFloodIsSummedUp() {
        String code = "mkdir /src/many; for i in {1..900}; do : >/src/many/$i; done";
        rig.out(code);
        AuditLines call = log().ofCode(code);
        int single = call.with("action", "create").records().size();
        assertThat(single).isLessThan(900);
        assertThat(single
                        + call.with("type", "summary").show("count").stream()
                                .mapToInt(Integer::parseInt)
                                .sum())
                .isEqualTo(900);
    }

    @Test
    void whileTheLogCannotBeWrittenCallsAreRefused() throws IOException {
        rig.ok("sandbox", "action", "list");
        Path audit = rig.state.resolve("audit");
        Path aside = Files.move(audit, rig.home.resolve("aside"));
        Files.writeString(audit, "in the way");
        try {
            assertThat(rig.refused("execute", "code", "touch /src/ran")).contains("audit log");
        } finally {
            Files.delete(audit);
            Files.move(aside, audit);
        }
        assertThat(source.resolve("ran")).doesNotExist();
        rig.out("touch /src/ran");
        assertThat(source.resolve("ran")).exists();
    }
}
