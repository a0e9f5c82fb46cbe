package dev.bulkhead.server.rpc;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.server.protocol.Caller;
import dev.bulkhead.server.support.FixtureTools;
import dev.bulkhead.server.support.Wire;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(90)
class ToolListNotifierTest {
    private static final Caller RED = new Caller("red", "one");
    private static final Caller BLUE = new Caller("blue", "one");
    private static final String TOOLS = "\"toolsListChanged\":true";

    private final McpService service = new McpService(new FixtureTools());

    @AfterEach
    void stop() {
        service.close();
    }

    private void changeRedsTools() throws Exception {
        String params = "\"name\":\"test_trigger_tool_change\"," + Wire.STATELESS_META;
        Answers.to(service.open(new Caller("red", "two")), Wire.request(1, "tools/call", params))
                .end
                .get();
    }

    private Answers session(Caller caller) {
        ClientSession clientSession = service.open(caller);
        Answers announcements = new Answers();
        clientSession.announceOn(announcements);
        Answers.to(clientSession, Wire.initialize("2024-11-05"));
        return announcements;
    }

    private static Answers listen(ClientSession clientSession, String filter) {
        return Answers.to(
                clientSession,
                Wire.request(7, "subscriptions/listen", "\"notifications\":{" + filter + "}," + Wire.STATELESS_META));
    }

    @Test
    void onlyTheTenantsOwnSessionsHearOfAChange() throws Exception {
        Answers red = session(RED);
        Answers blue = session(BLUE);

        changeRedsTools();

        assertThat(red.notifications.take().path("method").asText()).isEqualTo(ToolListNotifier.NOTIFICATION);
        assertThat(blue.notifications).isEmpty();
    }

    @Test
    void aSubscriptionHearsWhatItAskedForOfItsOwnTenantAndIsAnsweredAtTheEnd() throws Exception {
        Answers red = listen(service.open(RED), TOOLS + ",\"promptsListChanged\":true");
        Answers uninterested = listen(service.open(RED), "");
        Answers blue = listen(service.open(BLUE), TOOLS);

        changeRedsTools();
        service.close();

        assertThat(red.notifications.take().at("/params/notifications")).hasToString("{" + TOOLS + "}");
        assertThat(red.notifications.take().findValuesAsText("io.modelcontextprotocol/subscriptionId"))
                .containsExactly("7");
        assertThat(uninterested.notifications).hasSize(1);
        assertThat(blue.notifications).hasSize(1);
        assertThat(red.end.get().at("/result/resultType").asText()).isEqualTo("complete");
    }

    @Test
    void subscriptionsAreBoundedAndEndingOneMakesRoom() throws Exception {
        ClientSession first = service.open(RED);
        listen(first, TOOLS);
        for (int count = 1; count < ToolListNotifier.MAX_SUBSCRIPTIONS_FOR_EACH_CALLER; count++) {
            listen(service.open(RED), TOOLS);
        }
        assertThat(listen(service.open(RED), TOOLS)
                        .end
                        .get()
                        .at("/error/message")
                        .asText())
                .contains("1024 subscriptions");

        first.close();

        assertThat(listen(service.open(RED), TOOLS).notifications).hasSize(1);
    }

    @Test
    void discoveryGivesEachCallerItsOwnInstructionsAndForbidsSharingThem() throws Exception {
        for (Caller caller : new Caller[] {RED, BLUE}) {
            var result = Answers.to(service.open(caller), Wire.request(1, "server/discover", Wire.STATELESS_META))
                    .end
                    .get()
                    .path("result");

            assertThat(result.path("instructions").asText()).isEqualTo("Tools for tests by " + caller.tenant() + ".");
            assertThat(result.path("cacheScope").asText()).isEqualTo("private");
            assertThat(result.at("/capabilities/tools/listChanged").asBoolean()).isTrue();
        }
    }

    @Test
    void aTenantCannotPassTheBoundWithManyUsers() throws Exception {
        for (int user = 0; user < ToolListNotifier.MAX_SUBSCRIPTIONS_FOR_EACH_TENANT; user++) {
            listen(service.open(new Caller("red", "user" + user)), TOOLS);
        }

        assertThat(listen(service.open(RED), TOOLS)
                        .end
                        .get()
                        .at("/error/message")
                        .asText())
                .contains("Your tenant has 2048 subscriptions");
        assertThat(listen(service.open(BLUE), TOOLS).notifications).hasSize(1);
    }
}
