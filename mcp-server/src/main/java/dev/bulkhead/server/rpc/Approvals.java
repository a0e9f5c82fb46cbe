package dev.bulkhead.server.rpc;

import com.fasterxml.jackson.databind.SerializationFeature;
import dev.bulkhead.server.gate.Approval;
import dev.bulkhead.server.protocol.Caller;
import io.modelcontextprotocol.modern.JsonRpc.JSONRPCNotification;
import io.modelcontextprotocol.modern.JsonRpc.JSONRPCRequest;
import io.modelcontextprotocol.modern.McpException;
import io.modelcontextprotocol.modern.McpSchema;
import java.io.IOException;
import java.io.OutputStream;
import java.security.DigestOutputStream;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.time.Duration;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import reactor.core.Disposable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/**
 * Asks the person about a call. A client that made a handshake is sent a request while its call waits. A stateless
 * one is told that input is required, and makes the call again with the answer.
 */
final class Approvals {
    private static final String INPUT = "approval";
    // Clients give up on a silent call after about a minute.
    private static final Duration REMIND = Duration.ofSeconds(15);

    private final PendingApprovals questions;

    Approvals(PendingApprovals questions) {
        this.questions = questions;
    }

    /** Goes on with {@code then} once the outcome is known. No thread waits meanwhile. */
    Mono<McpSchema.Result> ask(Exchange exchange, String question, Function<Approval, Mono<McpSchema.Result>> then) {
        if (!exchange.canElicit()) {
            return then.apply(Approval.UNAVAILABLE);
        }
        return exchange.request().revision() == null
                ? byRequest(exchange, question).flatMap(then)
                : byRoundTrip(exchange, question, then);
    }

    private Mono<Approval> byRequest(Exchange exchange, String message) {
        PendingApprovals.Question question = questions.open(exchange.caller(), exchange.clientSession());
        CompletableFuture<Approval> outcome = question.outcome();
        Responder responder = exchange.responder();
        Map<String, Object> form = Map.of("message", message, "requestedSchema", Elicitation.FORM);
        if (!responder.send(new JSONRPCRequest(Elicitation.METHOD, question.id(), form))) {
            outcome.complete(Approval.UNAVAILABLE);
        }
        responder.onDrop(() -> outcome.complete(Approval.UNANSWERED));
        Runnable withdraw = () ->
                responder.send(new JSONRPCNotification("notifications/cancelled", Map.of("requestId", question.id())));
        Disposable reminders = Flux.interval(REMIND).subscribe(tick -> exchange.progress("Waiting for approval"));
        return Mono.fromFuture(outcome, true)
                .doOnNext(approval -> {
                    reminders.dispose();
                    if (approval == Approval.UNANSWERED) {
                        withdraw.run();
                    }
                })
                .doOnCancel(() -> {
                    reminders.dispose();
                    if (outcome.cancel(false)) {
                        withdraw.run();
                    }
                });
    }

    /** Takes a client's response to a request of {@link #byRequest}. One that nothing waits for is dropped. */
    void receive(ClientSession from, IncomingMessage.Response response) {
        questions.answer(response.id(), from.caller(), from, Elicitation.outcome(response.result()));
    }

    private Mono<McpSchema.Result> byRoundTrip(
            Exchange exchange, String message, Function<Approval, Mono<McpSchema.Result>> then) {
        Caller caller = exchange.caller();
        Map<String, Object> params = exchange.request().params();
        String call =
                digest(Arrays.asList(params.get("name"), JsonRpcCodec.objectOrEmpty(params.get("arguments")), message));
        Object state = params.get("requestState");
        if (state != null) {
            Object response =
                    JsonRpcCodec.objectOrEmpty(params.get("inputResponses")).get(INPUT);
            Approval approval = Elicitation.outcome(response);
            if (!questions.answer(state, caller, call, approval)) {
                throw McpException.invalidParams("The requestState has expired, has been used, or belongs to another"
                        + " call. Make the call again without it.");
            }
            if (response != null) {
                return then.apply(approval);
            }
        }
        return Mono.just(McpSchema.InputRequiredResult.builder()
                .elicit(
                        INPUT,
                        McpSchema.ElicitFormRequest.builder(message, Elicitation.FORM)
                                .build())
                .requestState(questions.open(caller, call).id())
                .build());
    }

    private static String digest(Object value) {
        try {
            MessageDigest digest = MessageDigest.getInstance("SHA-256");
            JsonRpcCodec.MAPPER
                    .writer(SerializationFeature.ORDER_MAP_ENTRIES_BY_KEYS)
                    .writeValue(new DigestOutputStream(OutputStream.nullOutputStream(), digest), value);
            return HexFormat.of().formatHex(digest.digest());
        } catch (IOException | NoSuchAlgorithmException e) {
            throw new IllegalStateException(e);
        }
    }
}
