package dev.bulkhead.server.hosted;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JacksonException;
import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.bulkhead.runtime.fault.Fault;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;

/** JSON-RPC with one run of a server. What the server prints is written to this stream, by one thread. */
final class JsonRpcConnection extends OutputStream {
    static final int MAX_LINE = 16 << 20;
    /** For lines that are no JSON-RPC, and for the server's own requests. Many servers print a banner or two. */
    static final int MAX_STRAY = 1000;

    private static final Duration STRAY_WINDOW = Duration.ofMinutes(1);
    private static final int MAX_ID = 200;
    private static final int METHOD_NOT_FOUND = -32601;

    static final ObjectMapper JSON = new ObjectMapper(JsonFactory.builder()
                    .streamReadConstraints(StreamReadConstraints.builder()
                            .maxStringLength(MAX_LINE)
                            .maxNestingDepth(100)
                            .maxTokenCount(1_000_000)
                            .build())
                    .build())
            .enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS);

    /** A request in flight. Its reply is the whole message, and fails when the connection ends. */
    record Pending(long id, CompletableFuture<JsonNode> reply, Consumer<JsonNode> progress) {}

    private final Consumer<String> input;
    private final Runnable onListChanged;
    private final Runnable onSubscribed;
    private final Map<Long, Pending> pending = new ConcurrentHashMap<>();
    private final AtomicLong ids = new AtomicLong();
    private final CompletableFuture<String> ended = new CompletableFuture<>();
    private volatile Optional<Pending> subscription = Optional.empty();
    private ByteArrayOutputStream line = new ByteArrayOutputStream();
    private long strayUntil = System.nanoTime();
    private int stray;

    /** {@code input} takes lines for the server, and throws a {@link Fault} if that has too many unread. */
    JsonRpcConnection(Consumer<String> input, Runnable onListChanged, Runnable onSubscribed) {
        this.input = input;
        this.onListChanged = onListChanged;
        this.onSubscribed = onSubscribed;
    }

    /** Progress is asked for under the request's id. */
    Pending request(String method, ObjectNode params, Optional<Consumer<JsonNode>> progress) {
        Pending request = open(progress);
        if (progress.isPresent()) {
            params.withObjectProperty("_meta").put("progressToken", request.id());
        }
        send(request, method, params);
        return request;
    }

    private Pending open(Optional<Consumer<JsonNode>> progress) {
        return new Pending(ids.incrementAndGet(), new CompletableFuture<>(), progress.orElse(step -> {}));
    }

    private void send(Pending request, String method, ObjectNode params) {
        pending.put(request.id(), request);
        // Checked after the put, so that either this thread or end() sees the other.
        if (ended.isDone()) {
            abandonAll();
        } else {
            send(message().put("id", request.id()).put("method", method).set("params", params));
        }
    }

    /**
     * Asks to hear of changes to the tools, which a server without a handshake tells only on request. Returns false if
     * that request is open already, or if the server has refused it. One thread calls this at a time.
     */
    boolean subscribeToTools(ObjectNode params) {
        if (subscription
                .map(Pending::reply)
                .filter(reply -> !hasEndedInOrder(reply))
                .isPresent()) {
            return false;
        }
        params.putObject("notifications").put("toolsListChanged", true);
        Pending request = open(Optional.empty());
        // Set before it is sent, since the server may end it at once.
        subscription = Optional.of(request);
        send(request, "subscriptions/listen", params);
        return true;
    }

    private static boolean hasEndedInOrder(CompletableFuture<JsonNode> reply) {
        return reply.isDone()
                && !reply.isCompletedExceptionally()
                && !reply.join().has("error");
    }

    void tell(String method, ObjectNode params) {
        send(message().put("method", method).set("params", params));
    }

    void cancel(Pending request, String reason) {
        if (pending.remove(request.id()) != null) {
            tell(
                    "notifications/cancelled",
                    JSON.createObjectNode().put("requestId", request.id()).put("reason", reason));
        }
    }

    /** How many requests wait for the server's work, which a subscription does not. */
    long inFlight() {
        return pending.values().stream()
                .filter(request -> !subscription.equals(Optional.of(request)))
                .count();
    }

    /** Completes with the first reason that {@link #end} was given. */
    CompletableFuture<String> ended() {
        return ended;
    }

    void end(String reason) {
        ended.complete(reason);
        abandonAll();
    }

    private void abandonAll() {
        pending.values().removeIf(request -> {
            request.reply().completeExceptionally(new IOException(ended.join()));
            return true;
        });
    }

    private static ObjectNode message() {
        return JSON.createObjectNode().put("jsonrpc", "2.0");
    }

    private void send(JsonNode message) {
        try {
            input.accept(message + "\n");
        } catch (Fault full) {
            end("it does not read its input");
        }
    }

    @Override
    public void write(int one) {
        write(new byte[] {(byte) one}, 0, 1);
    }

    @Override
    public void write(byte[] data, int offset, int length) {
        int end = offset + length;
        for (int start = offset; start < end && !ended.isDone(); ) {
            int stop = start;
            while (stop < end && data[stop] != '\n') {
                stop++;
            }
            if (line.size() + stop - start > MAX_LINE) {
                end("it printed a message of more than " + (MAX_LINE >> 20) + " MiB");
                return;
            }
            line.write(data, start, stop - start);
            if (stop < end) {
                byte[] whole = line.toByteArray();
                line = new ByteArrayOutputStream();
                receive(parse(whole));
            }
            start = stop + 1;
        }
    }

    private static JsonNode parse(byte[] text) {
        try {
            // As a string, since Jackson would guess another encoding from zero bytes, and refuse a line for one bad
            // byte.
            return JSON.readTree(new String(text, UTF_8));
        } catch (JacksonException e) {
            return JSON.missingNode();
        }
    }

    private void receive(JsonNode message) {
        JsonNode id = message.path("id");
        String method = message.path("method").asText();
        if (!method.isEmpty() && id.isMissingNode()) {
            notice(method, message.path("params"));
        } else if (!method.isEmpty()) {
            countStray();
            answer(id, method);
        } else if (id.isIntegralNumber() && (message.has("result") || message.has("error"))) {
            // A reply may still come to a request that was cancelled.
            Optional.ofNullable(pending.remove(id.asLong()))
                    .ifPresent(request -> request.reply().complete(message));
        } else {
            countStray();
        }
    }

    private void notice(String method, JsonNode params) {
        if (method.equals("notifications/tools/list_changed")) {
            onListChanged.run();
        } else if (method.equals("notifications/subscriptions/acknowledged")) {
            onSubscribed.run();
        } else if (method.equals("notifications/cancelled")) {
            // A server may cancel nothing but a subscription.
            subscription
                    .filter(request ->
                            request.id() == params.path("requestId").asLong() && pending.remove(request.id(), request))
                    .ifPresent(request -> request.reply().complete(params));
        } else if (method.equals("notifications/progress")) {
            Optional.ofNullable(pending.get(params.path("progressToken").asLong()))
                    .ifPresent(request -> request.progress().accept(params));
        }
    }

    private void answer(JsonNode id, String method) {
        if (!id.isNumber() && !(id.isTextual() && id.asText().length() <= MAX_ID)) {
            return;
        }
        ObjectNode reply = message().set("id", id);
        if (method.equals("ping")) {
            reply.putObject("result");
        } else {
            reply.putObject("error")
                    .put("code", METHOD_NOT_FOUND)
                    .put("message", "Bulkhead offers a hosted server no sampling, roots or elicitation.");
        }
        send(reply);
    }

    private void countStray() {
        long now = System.nanoTime();
        if (now - strayUntil >= 0) {
            strayUntil = now + STRAY_WINDOW.toNanos();
            stray = 0;
        }
        if (++stray > MAX_STRAY) {
            end("in one minute it printed more than " + MAX_STRAY + " lines that were no answer");
        }
    }
}
