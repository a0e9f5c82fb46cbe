package dev.bulkhead.server.hosted;

import dev.bulkhead.policy.tools.HostedServer;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.packages.ToolImage;
import dev.bulkhead.runtime.packages.ToolImages;
import dev.bulkhead.runtime.secrets.Redaction;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One tenant's or one sandbox's copy of a server. It is started when a call needs it, and again after it has ended. */
final class ServerInstance {
    private static final Duration LONGEST_BACKOFF = Duration.ofMinutes(1);
    /** A call sits out a wait that is no longer than this. */
    private static final Duration SHORT_WAIT = Duration.ofSeconds(2);

    private final ToolImages images;
    private final Redaction redaction;
    private final HostedServer server;
    private final Consumer<HostedClient> onListChanged;
    private final ReentrantLock starting = new ReentrantLock(true);
    private final RestartBackoff backoff = new RestartBackoff(LONGEST_BACKOFF);
    private volatile @Nullable HostedClient client;
    private String lastFailure = "";

    ServerInstance(ToolImages images, Redaction redaction, HostedServer server, Consumer<HostedClient> onListChanged) {
        this.images = images;
        this.redaction = redaction;
        this.server = server;
        this.onListChanged = onListChanged;
    }

    HostedClient connect(VmStarter starter, Consumer<String> progress, Consumer<String> notes)
            throws IOException, InterruptedException {
        if (!starting.tryLock()) {
            progress.accept("Waiting for the server " + server.name());
            starting.lockInterruptibly();
        }
        try {
            HostedClient old = client;
            if (old != null && old.isSound()) {
                return old;
            }
            if (old != null) {
                client = null;
                old.close("it had ended");
                old.crashedAt().ifPresent(backoff::failed);
                lastFailure = "It last stopped because " + old.ending() + ".";
                notes.accept("The server " + server.name() + " was started again, and has lost what it held in memory. "
                        + lastFailure);
            }
            awaitTurn();
            HostedClient started = start(starter, progress);
            client = started;
            return started;
        } finally {
            starting.unlock();
        }
    }

    private void awaitTurn() throws InterruptedException {
        Duration left = backoff.left(System.nanoTime());
        if (left.compareTo(SHORT_WAIT) > 0) {
            throw new Fault(
                    Fault.Code.BUSY,
                    "The server " + server.name() + " keeps failing, so nothing was done. Try again in "
                            + (left.toSeconds() + 1) + " s. " + lastFailure);
        }
        Thread.sleep(left.toMillis());
    }

    private HostedClient start(VmStarter starter, Consumer<String> progress) throws IOException, InterruptedException {
        ToolImage toolImage = images.await(server.name(), progress);
        progress.accept("Starting the server " + server.name());
        HostedClient fresh = new HostedClient(
                server, starter.start(toolImage, progress), new ReplyRedactor(redaction.redactor()), onListChanged);
        try {
            fresh.start();
            return fresh;
        } catch (InterruptedException | RuntimeException e) {
            fresh.close("its start was given up");
            fresh.crashedAt().ifPresent(backoff::failed);
            lastFailure = "It last stopped because " + fresh.ending() + ".";
            throw e;
        }
    }

    /** The server has answered a call. */
    void answered() {
        backoff.succeeded();
    }

    boolean hasVm() {
        HostedClient running = client;
        return running != null && running.session().ending().isEmpty();
    }

    void close(String reason) {
        HostedClient running = client;
        if (running != null) {
            running.close(reason);
        }
    }
}
