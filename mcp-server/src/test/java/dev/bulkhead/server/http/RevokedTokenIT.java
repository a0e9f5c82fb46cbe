package dev.bulkhead.server.http;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.bulkhead.server.auth.Role;
import dev.bulkhead.server.auth.TokenStore;
import dev.bulkhead.server.protocol.Caller;
import dev.bulkhead.server.support.AuditLines;
import dev.bulkhead.server.support.Rig;
import dev.bulkhead.server.support.TestClient;
import dev.bulkhead.server.support.Transport;
import java.time.InstantSource;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class RevokedTokenIT {
    private static final Caller USER = new Caller("red", "one");

    private static JsonNode call(TestClient client, String tool, Object... pairs) {
        return client.call(tool, Rig.arguments(pairs)).structured();
    }

    private static String job(TestClient client, String sandbox) {
        return call(client, "execute", "code", "exec cat", "background", true, "sandbox", sandbox)
                .path("job")
                .asText();
    }

    @Test
    void itsJobsAndProcessesStopEvenInAPausedSandboxAndThoseOfItsUsersOtherTokenGoOn() throws Exception {
        try (Rig rig = new Rig().start(Transport.HTTP)) {
            TokenStore tokens = new TokenStore(rig.state, InstantSource.system());
            TokenStore.Issued leaked = tokens.create(USER, Role.USER, Optional.empty(), event -> {});
            TokenStore.Issued other = tokens.create(USER, Role.USER, Optional.empty(), event -> {});
            try (TestClient thief = rig.server().connectAs(leaked.value());
                    TestClient owner = rig.server().connectAs(other.value())) {
                List<String> stolen = List.of(job(thief, "running"), job(thief, "paused"));
                call(thief, "execute", "code", "setsid sleep 601 &", "sandbox", "paused");
                call(owner, "execute", "code", "setsid sleep 602 &", "sandbox", "paused");
                String spared = job(owner, "running");
                call(owner, "sandbox", "action", "pause", "sandbox", "paused");

                tokens.revoke(leaked.value(), event -> {});

                for (String job : stolen) {
                    assertThat(owner.call("job", Map.of("id", job)).text())
                            .contains("SIGKILL", "because its token was revoked");
                }
                Rig.eventually(
                        "only the other token's process is left",
                        () -> call(owner, "execute", "code", "pgrep -a sleep", "sandbox", "paused")
                                .path("stdout")
                                .asText()
                                .matches("\\d+ sleep 602\n"));
                assertThat(call(owner, "sandbox", "action", "status", "sandbox", "running")
                                .path("jobs"))
                        .extracting(JsonNode::asText)
                        .containsExactly(spared);
                assertThat(AuditLines.in(rig.state).with("type", "job.end").show("outcome"))
                        .containsExactly("cancelled", "cancelled");
            }
        }
    }
}
