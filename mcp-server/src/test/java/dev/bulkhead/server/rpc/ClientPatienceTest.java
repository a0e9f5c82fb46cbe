package dev.bulkhead.server.rpc;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import org.junit.jupiter.api.Test;

class ClientPatienceTest {
    private final ClientPatience patience = new ClientPatience();

    @Test
    void onlyAClientThatTakesProgressAndHasNoFixedLimitIsKeptWaitingLong() {
        assertThat(patience.of("claude-code", true)).hasMinutes(30);
        assertThat(patience.of("claude-code", false)).hasSeconds(50);
        assertThat(patience.of("codex-mcp-client", true)).hasSeconds(50);
    }

    @Test
    void aTimeOutShortensLaterWaitsAndAPersonsCancellationDoesNot() {
        patience.cancelled("The user stopped it", Duration.ofSeconds(8));
        assertThat(patience.of("any", true)).hasMinutes(30);
        patience.cancelled("MCP error -32001: Request timed out", Duration.ofMinutes(2));
        assertThat(patience.of("any", true)).hasSeconds(90);
        assertThat(patience.of("any", false)).hasSeconds(50);
    }
}
