package dev.bulkhead.server.http;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.bulkhead.server.protocol.Caller;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class McpSessionsTest {
    private static final Caller OWNER = new Caller("red", "one");
    private static final Caller COLLEAGUE = new Caller("red", "two");

    private final List<String> ended = new ArrayList<>();
    private final McpSessions<String> sessions = new McpSessions<>("busy"::equals, ended::add);

    @Test
    void aSessionIsFoundOnlyByItsCaller() {
        String id = sessions.add(OWNER, "idle");

        for (Caller other : List.of(COLLEAGUE, new Caller("blue", "one"))) {
            assertThatThrownBy(() -> sessions.get(other, id)).hasMessageContaining("no such session");
            sessions.remove(other, id);
        }
        assertThat(sessions.get(OWNER, id)).isEqualTo("idle");
    }

    @Test
    void atTheLimitTheIdleSessionUsedLongestAgoGoes() {
        List<String> ids = IntStream.range(0, McpSessions.MAX_FOR_EACH_CALLER)
                .mapToObj(index -> sessions.add(OWNER, index == 0 ? "busy" : "idle"))
                .toList();
        sessions.get(OWNER, ids.get(1));

        sessions.add(OWNER, "idle");

        assertThat(sessions.get(OWNER, ids.get(0))).isEqualTo("busy");
        assertThat(sessions.get(OWNER, ids.get(1))).isEqualTo("idle");
        assertThatThrownBy(() -> sessions.get(OWNER, ids.get(2))).hasMessageContaining("no such session");
        assertThat(ended).containsExactly("idle");
    }

    @Test
    void aCallerWhoseSessionsAreAllInUseIsRefusedAndOthersAreNot() {
        IntStream.range(0, McpSessions.MAX_FOR_EACH_CALLER).forEach(index -> sessions.add(OWNER, "busy"));

        assertThatThrownBy(() -> sessions.add(OWNER, "idle"))
                .isInstanceOfSatisfying(
                        HttpRefusal.class,
                        refusal -> assertThat(refusal.status()).isEqualTo(429))
                .hasMessageContaining("1024 sessions in use");
        assertThat(sessions.add(COLLEAGUE, "idle")).isNotEmpty();
    }

    @Test
    void aTenantWithManyUsersLosesItsOwnSessionsAndNeverAnothers() {
        List<String> ended = new ArrayList<>();
        McpSessions<String> all = new McpSessions<>(session -> false, ended::add);
        Caller other = new Caller("blue", "one");
        String spared = all.add(other, "blue");
        for (int i = 0; i <= McpSessions.MAX_FOR_EACH_TENANT; i++) {
            all.add(new Caller("red", "user" + i % 20), "red");
        }
        assertThat(ended).containsExactly("red");
        assertThat(all.get(other, spared)).isEqualTo("blue");
    }
}
