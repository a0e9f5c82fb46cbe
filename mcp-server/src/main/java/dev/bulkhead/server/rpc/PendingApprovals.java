package dev.bulkhead.server.rpc;

import dev.bulkhead.server.gate.Approval;
import dev.bulkhead.server.protocol.Caller;
import io.modelcontextprotocol.modern.McpException;
import io.modelcontextprotocol.modern.McpSchema.ErrorCodes;
import java.time.Duration;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * The questions that people have yet to answer. A client holds only a random id, and what the id stands for stays
 * here, so a client can neither forge a question nor change one.
 */
final class PendingApprovals {
    static final Duration WAIT = Duration.ofMinutes(5);
    static final int MAX_FOR_EACH_CALLER = 64;
    static final int MAX_FOR_EACH_TENANT = 1024;

    /** Completing the outcome, in any way, closes the question. */
    record Question(String id, Caller caller, Object binding, CompletableFuture<Approval> outcome) {}

    private final Map<String, Question> open = new ConcurrentHashMap<>();
    private final Duration wait;

    PendingApprovals(Duration wait) {
        this.wait = wait;
    }

    /** Opens a question that counts as answered only by the same caller with an equal binding. */
    synchronized Question open(Caller caller, Object binding) {
        long own = open.values().stream()
                .filter(question -> question.caller().equals(caller))
                .count();
        long tenants = open.values().stream()
                .filter(question -> question.caller().tenant().equals(caller.tenant()))
                .count();
        if (own >= MAX_FOR_EACH_CALLER || tenants >= MAX_FOR_EACH_TENANT) {
            throw new McpException(
                    ErrorCodes.INTERNAL_ERROR,
                    "Too many calls already wait for approval. Try again when some have been answered.");
        }
        Question question = new Question(UUID.randomUUID().toString(), caller, binding, new CompletableFuture<>());
        open.put(question.id(), question);
        var unused = question.outcome()
                .completeOnTimeout(Approval.UNANSWERED, wait.toMillis(), TimeUnit.MILLISECONDS)
                .whenComplete((outcome, failure) -> open.remove(question.id()));
        return question;
    }

    /** True at most once for a question. An answer from elsewhere leaves it open. */
    boolean answer(@Nullable Object id, Caller caller, Object binding, Approval outcome) {
        Question question = id instanceof String text ? open.get(text) : null;
        return question != null
                && question.caller().equals(caller)
                && question.binding().equals(binding)
                && question.outcome().complete(outcome);
    }
}
