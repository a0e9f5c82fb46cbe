package dev.bulkhead.server.cli;

import static dev.bulkhead.server.cli.Commands.event;
import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.runtime.audit.AuditEvent;
import dev.bulkhead.runtime.audit.AuditScope;
import dev.bulkhead.runtime.audit.EventType;
import dev.bulkhead.runtime.fixtures.CollectorFixture;
import dev.bulkhead.runtime.fixtures.WebFixture;
import dev.bulkhead.server.support.Rig;
import dev.bulkhead.server.support.ServerProcess;
import java.nio.file.Path;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The packaged commands, as processes beside a writer. */
class AuditCommandsIT {
    private static AuditEvent lookup(String name) {
        return event(EventType.NET_LOOKUP, AuditScope.of("acme", "u1"), "name", name, "allowed", true);
    }

    @Test
    void showAndExportFollowTheLogAndAStoppedExportGoesOnWhereItWas(@TempDir Path state) throws Exception {
        Commands commands = new Commands(state);
        commands.record(lookup("first.test"));
        try (CollectorFixture collector = new CollectorFixture(WebFixture.http())) {
            String url = "http://127.0.0.1:" + collector.port();
            ServerProcess.Builder bulkhead = ServerProcess.builder(state)
                    .env("OTEL_EXPORTER_OTLP_ENDPOINT", url)
                    .env("OTEL_EXPORTER_OTLP_HEADERS", "X-Key=from-the-environment");
            try (ServerProcess show = bulkhead.command("audit", "show", "--follow");
                    ServerProcess export = bulkhead.command("audit", "export", "--format", "otlp", "--follow")) {
                show.stdout().await("lookup of first.test");
                assertThat(nextPost(collector).headers().getFirst("X-Key")).isEqualTo("from-the-environment");
                commands.record(lookup("second.test"));
                show.stdout().await("lookup of second.test");
                nextPost(collector);
                export.stop();
                assertThat(export.stderr().awaitEnd()).doesNotContain("Exception", "bulkhead:");
            }
            commands.record(lookup("third.test"));
            commands.out("audit", "export", "--endpoint", url);
            assertThat(collector.accepted)
                    .isEqualTo(commands.out("audit", "show", "--json").lines().toList());
        }
    }

    private static CollectorFixture.Post nextPost(CollectorFixture collector) throws InterruptedException {
        return requireNonNull(collector.posts.poll(ServerProcess.PATIENCE.toSeconds(), TimeUnit.SECONDS));
    }

    @Test
    void aSuggestionFromARealDenialOpensThatHostAndNoOther() throws Exception {
        try (WebFixture web = WebFixture.http();
                Rig rig = new Rig()) {
            String fixed = "network: {hosts: {api.test: 127.0.0.1, other.test: 127.0.0.1}}\n";
            rig.policy(fixed + "tools: {execute: {egress: {allow: [api.test]}}}")
                    .start();
            String get = "curl -s http://%s:" + web.port() + "/ || echo refused";
            assertThat(rig.out(get.formatted("api.test"))).contains("refused");
            rig.stop();

            Rig.Ran suggestion = rig.command("policy", "suggest");
            assertThat(suggestion.out()).contains("\"api.test:" + web.port() + "\"  # new: denied once");
            rig.policy(fixed + suggestion.out()).start();
            assertThat(rig.out(get.formatted("api.test"))).contains("hello");
            assertThat(rig.out(get.formatted("other.test"))).contains("refused");
            assertThat(new Commands(rig.state).out("audit", "verify")).contains("is intact");
        }
    }
}
