package dev.bulkhead.server.rpc;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.server.protocol.Caller;
import dev.bulkhead.server.support.FixtureTools;
import dev.bulkhead.server.support.Wire;
import java.util.Collections;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(90)
class HeldRequestsTest {
    private static final String PADDING = "x".repeat(16 << 20);

    private final McpService service = new McpService(new FixtureTools());

    @AfterEach
    void stop() {
        service.close();
    }

    private ClientSession session(String tenant, String user) {
        ClientSession clientSession = service.open(new Caller(tenant, user));
        Answers.to(clientSession, Wire.initialize("2025-11-25", "\"elicitation\":{}"));
        return clientSession;
    }

    /** A call that waits for approval, and counts as just over a quarter of a tenant's room. */
    private static Answers largeCall(ClientSession session, int id) {
        Answers answers = new Answers();
        session.receive(
                new IncomingMessage.Request(
                        id, "tools/call", Map.of("name", "guarded", "padding", Collections.nCopies(4, PADDING)), ""),
                answers);
        return answers;
    }

    @Test
    void aTenantsWaitingRequestsAreBoundedAndEndingOneMakesRoom() throws Exception {
        ClientSession red = session("red", "one");
        largeCall(red, 1);
        assertThat(largeCall(red, 1).end.get().at("/error/message").asText()).contains("Use a new id");
        largeCall(red, 2);
        assertThat(largeCall(red, 3).notifications).hasSize(1);

        assertThat(largeCall(session("red", "two"), 1)
                        .end
                        .get()
                        .at("/error/message")
                        .asText())
                .contains("Too many large requests");
        assertThat(largeCall(session("blue", "one"), 1).notifications).hasSize(1);

        Answers.to(red, Wire.cancel(1));

        assertThat(largeCall(red, 4).notifications).hasSize(1);
    }
}
