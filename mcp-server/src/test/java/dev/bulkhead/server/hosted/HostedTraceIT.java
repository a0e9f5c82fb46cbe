package dev.bulkhead.server.hosted;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.runtime.host.Resources;
import dev.bulkhead.server.support.AuditLines;
import dev.bulkhead.server.support.Rig;
import dev.bulkhead.server.support.Transport;
import dev.bulkhead.server.support.Web;
import dev.bulkhead.server.support.Wire;
import java.net.http.HttpClient;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

class HostedTraceIT {
    private static final String TRACE = "00-0af7651916cd43dd8448eb211c80319c-00f067aa0ba902b7-01";

    @Test
    void aCallsTraceReachesTheAuditLogAndTheHostedServer() throws Exception {
        try (Rig rig = new Rig()) {
            Path code = Files.createDirectory(rig.home.resolve("code"));
            Files.writeString(code.resolve("unruly.py"), Resources.text(HostedTraceIT.class, "unruly.py"));
            Files.writeString(
                    Files.createDirectory(rig.home.resolve("conf")).resolve("tools.json"),
                    "{\"remember\": \"Remembers.\"}");
            rig.policy("""
                    defaults: {limits: {memory: 256MiB}}
                    servers: {s: {run: [python3, -S, /code/unruly.py], mounts: [{host: code, at: /code}, {host: conf, at: /conf}]}}
                    """).start(Transport.HTTP);
            Web web = new Web(
                    HttpClient.newHttpClient(), rig.server().url(), rig.server().token());

            String reply = web.send(
                            "POST",
                            "/mcp",
                            Wire.call(1, "s_remember", "x"),
                            Web.SESSION,
                            web.newSession(),
                            "traceparent",
                            TRACE)
                    .asString();

            assertThat(reply).contains(TRACE);
            assertThat(AuditLines.in(rig.state).with("traceparent", TRACE).show("type"))
                    .containsExactly("call.start", "call.end");
            assertThat(rig.command("audit", "verify").exitCode()).isZero();
        }
    }
}
