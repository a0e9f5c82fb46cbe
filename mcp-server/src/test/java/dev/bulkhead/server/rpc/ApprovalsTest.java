package dev.bulkhead.server.rpc;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import dev.bulkhead.server.gate.Approval;
import dev.bulkhead.server.protocol.Caller;
import dev.bulkhead.server.support.FixtureTools;
import dev.bulkhead.server.support.Wire;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@Timeout(90)
class ApprovalsTest {
    private static final Caller ME = new Caller("red", "one");
    private static final List<Caller> OTHERS = List.of(new Caller("red", "two"), new Caller("blue", "one"));
    private static final String FORMS = "\"elicitation\":{}";
    private static final String YES = "{\"action\":\"accept\",\"content\":{\"approve\":true}}";
    private static final String ACCEPT = "\"result\":" + YES;
    private static final String ARGUMENTS = "\"name\":\"this\",\"size\":1";

    private McpService service = new McpService(new FixtureTools());

    @AfterEach
    void stop() {
        service.close();
    }

    private ClientSession session(Caller caller) {
        ClientSession clientSession = service.open(caller);
        Answers.to(clientSession, Wire.initialize("2025-11-25", FORMS));
        return clientSession;
    }

    private static Answers call(ClientSession session, int id) {
        return Answers.to(session, Wire.call(id, "guarded", "this"));
    }

    private static void respond(ClientSession session, JsonNode question, String body) {
        Answers.to(session, "{\"jsonrpc\":\"2.0\",\"id\":" + question.path("id") + "," + body + "}");
    }

    private static String text(JsonNode reply) {
        return reply.at("/result/content/0/text").asText();
    }

    private JsonNode stateless(Caller caller, String arguments, String more) throws Exception {
        String params = "\"name\":\"guarded\",\"arguments\":{" + arguments + "}," + more
                + Wire.STATELESS_META.replace("{}", "{" + FORMS + "}");
        return Answers.to(service.open(caller), Wire.request(1, "tools/call", params))
                .end
                .get();
    }

    private static String state(JsonNode reply) {
        return "\"requestState\":" + reply.at("/result/requestState") + ",";
    }

    private static String accepted(String state) {
        return state + "\"inputResponses\":{\"approval\":" + YES + "},";
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            "result":{"action":"accept","content":{"approve":true}}   | GRANTED
            "result":{"action":"accept","content":{"approve":false}}  | DECLINED
            "result":{"action":"decline","content":{"approve":true}}  | DECLINED
            "result":{"action":"accept","content":{"approve":"no"}}   | UNAVAILABLE
            "result":{"action":"accept","content":{}}         | UNAVAILABLE
            "result":{"action":"accept"}                      | UNAVAILABLE
            "result":{"action":"decline"}                     | DECLINED
            "result":{"action":"cancel"}                      | DECLINED
            "result":{"action":"yes"}                         | UNAVAILABLE
            "error":{"code":-32601,"message":"no"}            | UNAVAILABLE
            "error":{"code":1},"result":{"action":"accept","content":{"approve":true}} | UNAVAILABLE
            """)
    void onlyAFieldThatSaysYesGrants(String response, String outcome) throws Exception {
        ClientSession session = session(ME);
        Answers call = call(session, 1);
        JsonNode question = call.notifications.take();

        respond(session, question, response);

        assertThat(question.at("/params/message").asText()).isEqualTo("Allow this?");
        assertThat(text(call.end.get())).isEqualTo(outcome);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            2025-06-18 | "elicitation":{}                   | true
            2025-11-25 | "elicitation":{"form":{},"url":{}} | true
            2025-11-25 | "elicitation":{"url":{}}           | false
            2025-11-25 | "roots":{}                         | false
            2024-11-05 | "elicitation":{}                   | true
            """)
    void onlyAClientThatOffersFormsIsAsked(String revision, String capabilities, boolean asked) throws Exception {
        ClientSession session = service.open(ME);
        Answers.to(session, Wire.initialize(revision, capabilities));

        Answers call = call(session, 1);

        if (asked) {
            assertThat(call.notifications.take().path("method").asText()).isEqualTo("elicitation/create");
        } else {
            assertThat(text(call.end.get())).isEqualTo("UNAVAILABLE");
            assertThat(call.notifications).isEmpty();
        }
    }

    @Test
    void anAnswerCountsOnlyInTheSessionThatWasAsked() throws Exception {
        ClientSession session = session(ME);
        Answers call = call(session, 1);
        JsonNode question = call.notifications.take();

        respond(session(ME), question, ACCEPT);
        OTHERS.forEach(other -> respond(session(other), question, ACCEPT));
        assertThat(stateless(ME, "\"name\":\"this\"", accepted("\"requestState\":" + question.path("id") + ","))
                        .has("error"))
                .isTrue();
        respond(session, question, "\"result\":{\"action\":\"decline\"}");

        assertThat(text(call.end.get())).isEqualTo("DECLINED");
    }

    @Test
    void aQuestionThatNobodyAnswersIsWithdrawn() throws Exception {
        service = new McpService(new FixtureTools(), Duration.ofMillis(1));

        Answers call = call(session(ME), 1);

        assertThat(text(call.end.get())).isEqualTo("UNANSWERED");
        JsonNode question = call.notifications.take();
        assertThat(call.notifications.take().at("/params/requestId")).isEqualTo(question.path("id"));
    }

    @Test
    void openQuestionsAreBoundedAndCancellingACallWithdrawsItsQuestion() throws Exception {
        ClientSession session = session(ME);
        Answers first = call(session, 1);
        for (int id = 2; id <= PendingApprovals.MAX_FOR_EACH_CALLER; id++) {
            call(session, id);
        }
        assertThat(call(session, 100).end.get().at("/error/message").asText()).contains("already wait for approval");
        assertThat(call(session(OTHERS.get(0)), 1).notifications).hasSize(1);

        Answers.to(session, Wire.cancel(1));

        assertThat(first.notifications)
                .extracting(message -> message.path("method").asText())
                .containsExactly("elicitation/create", "notifications/cancelled");
        assertThat(call(session, 101).notifications).hasSize(1);
    }

    @Test
    void aTenantCannotPassTheBoundWithManyUsers() {
        PendingApprovals questions = new PendingApprovals(PendingApprovals.WAIT);
        for (int user = 0; user < PendingApprovals.MAX_FOR_EACH_TENANT; user++) {
            questions.open(new Caller("red", "user" + user), "call");
        }

        assertThatThrownBy(() -> questions.open(ME, "call")).hasMessageContaining("already wait");
        assertThat(questions.open(OTHERS.get(1), "call").outcome()).isNotDone();
    }

    @Test
    void aLateAnswerDoesNotCount() throws Exception {
        PendingApprovals questions = new PendingApprovals(Duration.ofMillis(1));
        PendingApprovals.Question question = questions.open(ME, "call");

        assertThat(question.outcome().get()).isEqualTo(Approval.UNANSWERED);
        assertThat(questions.answer(question.id(), ME, "call", Approval.GRANTED))
                .isFalse();
    }

    @Test
    void aRequestStateHoldsOnceForItsOwnCallerAndArguments() throws Exception {
        String answer = accepted(state(stateless(ME, ARGUMENTS, "")));

        for (JsonNode refused : List.of(
                stateless(OTHERS.get(0), ARGUMENTS, answer),
                stateless(OTHERS.get(1), ARGUMENTS, answer),
                stateless(ME, ARGUMENTS.replace('1', '2'), answer),
                stateless(ME, ARGUMENTS, accepted("\"requestState\":\"made-up\",")))) {
            assertThat(refused.at("/error/message").asText()).contains("belongs to another call");
        }
        assertThat(text(stateless(ME, "\"size\":1,\"name\":\"this\"", answer))).isEqualTo("GRANTED");
        assertThat(stateless(ME, ARGUMENTS, answer).at("/error/message").asText())
                .contains("has been used");
    }

    @Test
    void halfARetryIsAskedAgain() throws Exception {
        for (String half : List.of(accepted(""), state(stateless(ME, ARGUMENTS, "")))) {
            assertThat(stateless(ME, ARGUMENTS, half).at("/result/resultType").asText())
                    .isEqualTo("input_required");
        }
    }

    @Test
    void aFormThatAClientAcceptsEmptyGrantsNothingInAnyRevision() throws Exception {
        String empty = "{\"action\":\"accept\",\"content\":{}}";
        for (String revision : Revisions.WITH_HANDSHAKE) {
            ClientSession session = service.open(ME);
            Answers.to(session, Wire.initialize(revision, FORMS));
            Answers call = call(session, 1);
            JsonNode question = call.notifications.take();
            assertRequiresAYes(question.at("/params/requestedSchema"));

            respond(session, question, "\"result\":" + empty);

            assertThat(text(call.end.get())).as(revision).isEqualTo("UNAVAILABLE");
        }
        JsonNode asked = stateless(ME, ARGUMENTS, "");
        assertRequiresAYes(asked.at("/result/inputRequests/approval/params/requestedSchema"));
        assertThat(text(stateless(ME, ARGUMENTS, accepted(state(asked)).replace(YES, empty))))
                .isEqualTo("UNAVAILABLE");
    }

    private static void assertRequiresAYes(JsonNode form) {
        assertThat(form.path("required")).map(JsonNode::asText).containsExactly("approve");
        assertThat(form.at("/properties/approve/type").asText()).isEqualTo("boolean");
        assertThat(form.at("/properties/approve/default").asText()).isEqualTo("false");
    }
}
