package dev.bulkhead.server.hosted;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.runtime.host.Resources;
import dev.bulkhead.server.support.Rig;
import dev.bulkhead.server.support.Tenants;
import dev.bulkhead.server.support.TestClient;
import dev.bulkhead.server.support.Transport;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Whose an instance is, and what ends it. */
class HostedInstancesIT {
    private static final String POLICY = """
            defaults: {limits: {memory: 256MiB}}
            quotas: {memory: 256MiB}
            servers:
              s: {run: [python3, -S, /code/unruly.py], mounts: [{host: code, at: /code}, {host: conf, at: /conf}], stop-after: %s}
            """;

    private static String remember(TestClient client, String value) {
        return client.call("s_remember", Map.of("value", value)).json().toString();
    }

    @Test
    void eachTenantHasItsOwnWhichEndsForRoomOnAReloadAndWhenIdle() throws Exception {
        try (Rig rig = new Rig()) {
            Files.writeString(
                    Files.createDirectory(rig.home.resolve("code")).resolve("unruly.py"),
                    Resources.text(HostedInstancesIT.class, "unruly.py"));
            Path tools = Files.createDirectory(rig.home.resolve("conf")).resolve("tools.json");
            Files.writeString(tools, "{\"remember\": \"Remembers.\"}");
            rig.policy(POLICY.formatted("1h")).start(Transport.HTTP);
            assertThat(Manual.toolNames(rig.client()))
                    .as("serve has listed it ahead of time")
                    .contains("s_remember");

            try (TestClient other = Tenants.connect(rig, "other")) {
                remember(rig.client(), "mine");
                assertThat(remember(other, "theirs")).contains("theirs").doesNotContain("mine");
                assertThat(remember(rig.client(), "more")).contains("mine").doesNotContain("theirs");

                assertThat(rig.out("echo the quota has room for one VM")).contains("room");
                assertThat(remember(other, "still")).contains("theirs");
            }
            rig.ok("sandbox", "action", "delete");
            List<ProcessHandle> running = rig.processes();
            assertThat(running).isNotEmpty();
            rig.policy(POLICY.formatted("1s"));
            Rig.awaitGone(running);
            rig.server().stderr().await("The policy was reloaded");

            assertThat(remember(rig.client(), "new")).contains("new").doesNotContain("mine");
            Rig.eventually("it has stopped", () -> rig.processes().isEmpty());

            Files.writeString(tools, "{\"remember\": \"Changed while it was stopped.\"}");
            assertThat(rig.refused("s_remember")).contains("has changed", "policy accept s");
            assertThat(Manual.toolNames(rig.client())).doesNotContain("s_remember");
            try (TestClient third = Tenants.connect(rig, "third")) {
                assertThat(Manual.toolNames(third))
                        .as("its own instance has shown no change")
                        .contains("s_remember");
                assertThat(remember(third, "unseen")).contains("has changed");
                assertThat(Manual.toolNames(third)).doesNotContain("s_remember");
            }
        }
    }
}
