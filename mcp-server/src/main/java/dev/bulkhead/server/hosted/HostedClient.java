package dev.bulkhead.server.hosted;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.bulkhead.policy.tools.HostedServer;
import dev.bulkhead.policy.values.Durations;
import dev.bulkhead.runtime.audit.TraceParent;
import dev.bulkhead.runtime.execution.ProgramLaunch;
import dev.bulkhead.runtime.execution.ServerProgram;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.runtime.session.ToolSession;
import dev.bulkhead.server.rpc.Revisions;
import dev.bulkhead.server.rpc.ServerInfo;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import java.util.stream.Collectors;

/** MCP with one run of a server, in a VM that ends with it. */
final class HostedClient {
    private static final Duration PROBE_PATIENCE = Duration.ofSeconds(10);

    private static final int MAX_RELISTS = 3;
    private static final int MAX_STEP = 200;

    private final HostedServer server;
    private final ServerProgram service;
    private final ReplyRedactor replyRedactor;
    private final JsonRpcConnection connection;
    private final AtomicBoolean stale = new AtomicBoolean(true);
    private final ReentrantLock listing = new ReentrantLock();
    private volatile ToolListing tools;
    private volatile CompletableFuture<?> probe = CompletableFuture.completedFuture(true);
    private volatile boolean stateless;
    private volatile boolean blameless;
    private volatile long endedAt;

    /** {@code onListChanged} must not block. */
    HostedClient(
            HostedServer server,
            ToolSession session,
            ReplyRedactor replyRedactor,
            Consumer<HostedClient> onListChanged) {
        this.server = server;
        this.replyRedactor = replyRedactor;
        service = new ServerProgram(session);
        tools = new ToolListing(server, replyRedactor);
        connection = new JsonRpcConnection(
                service::send,
                () -> {
                    stale.set(true);
                    onListChanged.accept(this);
                },
                () -> stale.set(true));
        var unused = connection.ended().thenAccept(reason -> {
            endedAt = System.nanoTime();
            Threads.start("hosted-server-stop", () -> session.close(reason));
        });
        var unusedToo = service.ended().thenAccept(ending -> end(ending.how(), !ending.exited()));
    }

    /** The handshake comes first, since older servers end at a method that they do not know. */
    void start() throws InterruptedException {
        service.start(
                new ProgramLaunch(
                        server.name(), server.program(), server.program().run()),
                replyRedactor.redactor(),
                connection);
        long deadline = startDeadline();
        ObjectNode hello = params().put("protocolVersion", Revisions.WITH_HANDSHAKE.get(0));
        hello.putObject("capabilities");
        hello.set("clientInfo", identity());
        stateless = !ask("initialize", hello, deadline).has("result");
        if (!stateless) {
            connection.tell("notifications/initialized", params());
        }
        list(deadline);
    }

    /** Asks the server again if it has announced a change. */
    ToolListing tools() throws InterruptedException {
        list(startDeadline());
        return tools;
    }

    private long startDeadline() {
        return System.nanoTime() + server.startTimeout().toNanos();
    }

    private void list(long deadline) throws InterruptedException {
        listing.lockInterruptibly();
        try {
            if (stateless && connection.subscribeToTools(params())) {
                // A change may have come while there was no subscription.
                stale.set(true);
            }
            for (int round = 0; round < MAX_RELISTS && stale.getAndSet(false); round++) {
                tools = readPages(deadline);
            }
        } catch (InterruptedException e) {
            stale.set(true);
            throw e;
        } finally {
            listing.unlock();
        }
    }

    private ToolListing readPages(long deadline) throws InterruptedException {
        ToolListing all = new ToolListing(server, replyRedactor);
        try {
            ToolPages.read(
                    cursor -> {
                        ObjectNode params = params();
                        cursor.ifPresent(given -> params.put("cursor", given));
                        return ask("tools/list", params, deadline);
                    },
                    all::add);
        } catch (ToolPages.Unreadable e) {
            throw fail(replyRedactor.line(e.reason, MAX_STEP));
        }
        return all;
    }

    private JsonNode ask(String method, ObjectNode params, long deadline) throws InterruptedException {
        JsonRpcConnection.Pending request = connection.request(method, params, Optional.empty());
        try {
            return await(request, Duration.ofNanos(deadline - System.nanoTime()));
        } catch (TimeoutException e) {
            throw fail("it did not answer " + method + " within " + Durations.format(server.startTimeout())
                    + " (start-timeout)");
        }
    }

    /** Returns the server's whole reply. An interrupt cancels the call. */
    JsonNode call(String tool, Map<String, Object> arguments, Optional<TraceParent> trace, Consumer<String> progress)
            throws InterruptedException {
        service.refresh();
        ObjectNode params = params().put("name", tool).set("arguments", JsonRpcConnection.JSON.valueToTree(arguments));
        trace.ifPresent(parent -> params.withObjectProperty("_meta").put(TraceParent.NAME, parent.toString()));
        JsonRpcConnection.Pending request =
                connection.request("tools/call", params, Optional.of(step -> progress.accept(describe(step))));
        Duration timeout = session().tool().limits().timeout();
        try {
            return await(request, timeout);
        } catch (InterruptedException e) {
            connection.cancel(request, "The caller cancelled it.");
            probe(false);
            throw e;
        } catch (TimeoutException e) {
            connection.cancel(request, "Its time was up.");
            probe(true);
            throw new Fault(
                    Fault.Code.LIMIT_REACHED,
                    "The server " + server.name() + " did not answer within "
                            + Durations.format(timeout)
                            + " (limits.timeout), and was told to stop. It may have done part of the work."
                            + refusals(),
                    e);
        }
    }

    private JsonNode await(JsonRpcConnection.Pending request, Duration patience)
            throws InterruptedException, TimeoutException {
        try {
            return request.reply().get(patience.toNanos(), TimeUnit.NANOSECONDS);
        } catch (ExecutionException e) {
            throw failure();
        }
    }

    private String describe(JsonNode step) {
        JsonNode total = step.path("total");
        return replyRedactor.line(
                (step.path("progress").asText() + (total.isNumber() ? "/" + total.asText() : "") + " "
                                + step.path("message").asText(""))
                        .strip(),
                MAX_STEP);
    }

    /**
     * Finds out whether a server that left a call unanswered still listens. Many can do only one thing at a time, so
     * silence during a call proves nothing, and a mere cancellation must not cost other calls their server.
     */
    private synchronized void probe(boolean evenIfBusy) {
        if (probe.isDone() && (evenIfBusy || connection.inFlight() == 0)) {
            probe = connection
                    .request("ping", params(), Optional.empty())
                    .reply()
                    .orTimeout(PROBE_PATIENCE.toMillis(), TimeUnit.MILLISECONDS)
                    .exceptionally(silence -> {
                        end("it hung, and did not answer a ping within " + Durations.format(PROBE_PATIENCE), false);
                        return JsonRpcConnection.JSON.missingNode();
                    });
        }
    }

    /** Waits for a probe that is under way, and says whether the server can be called. */
    boolean isSound() throws InterruptedException {
        try {
            probe.get();
        } catch (ExecutionException e) {
            throw new IllegalStateException(e);
        }
        session().ending().ifPresent(reason -> service.ended().join());
        return !connection.ended().isDone();
    }

    private ObjectNode params() {
        ObjectNode params = JsonRpcConnection.JSON.createObjectNode();
        if (stateless) {
            ObjectNode meta =
                    params.putObject("_meta").put("io.modelcontextprotocol/protocolVersion", Revisions.STATELESS);
            meta.putObject("io.modelcontextprotocol/clientCapabilities");
            meta.set("io.modelcontextprotocol/clientInfo", identity());
        }
        return params;
    }

    private static ObjectNode identity() {
        return JsonRpcConnection.JSON
                .createObjectNode()
                .put("name", ServerInfo.NAME)
                .put("version", ServerInfo.VERSION);
    }

    private synchronized void end(String reason, boolean notItsFault) {
        if (!connection.ended().isDone()) {
            blameless = notItsFault;
            connection.end(reason);
        }
    }

    private Fault fail(String reason) {
        end(reason, false);
        return failure();
    }

    private Fault failure() {
        String errors = service.lastErrors();
        return new Fault(
                Fault.Code.VM_FAILED,
                "The server " + server.name() + " stopped: " + ending() + "." + refusals()
                        + " The next call starts it again."
                        + (errors.isEmpty()
                                ? ""
                                : "\nThe end of its standard error:\n"
                                        + errors.lines()
                                                .map(ReplyRedactor::visible)
                                                .collect(Collectors.joining("\n"))));
    }

    private String refusals() {
        return session().drainRefusals().stream().map(note -> " " + note).collect(Collectors.joining());
    }

    ToolSession session() {
        return service.session();
    }

    /** Why it ended, once it has. */
    String ending() {
        return replyRedactor.line(connection.ended().getNow(""), 2 * MAX_STEP);
    }

    /** When it ended by its own fault, in the terms of {@link System#nanoTime}. */
    OptionalLong crashedAt() {
        return blameless || !connection.ended().isDone() ? OptionalLong.empty() : OptionalLong.of(endedAt);
    }

    void close(String reason) {
        end(reason, true);
        session().close(reason);
    }
}
