package dev.bulkhead.server.hosted;

import dev.bulkhead.policy.HostedServer;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.packages.Kit;
import dev.bulkhead.runtime.packages.Kits;
import dev.bulkhead.runtime.sandbox.Berth;
import dev.bulkhead.runtime.session.Platform;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One tenant's or one sandbox's copy of a server. It is started when a call needs it, and again after it has ended. */
final class Instance {
    private static final Duration LONGEST_BACKOFF = Duration.ofMinutes(1);
    /** A call sits out a wait that is no longer than this. */
    private static final Duration SHORT_WAIT = Duration.ofSeconds(2);

    private final Platform platform;
    private final HostedServer server;
    private final Consumer<Client> onListChanged;
    private final ReentrantLock starting = new ReentrantLock(true);
    private final Backoff backoff = new Backoff(LONGEST_BACKOFF);
    private volatile @Nullable Client client;
    private String lastFailure = "";

    Instance(Platform platform, HostedServer server, Consumer<Client> onListChanged) {
        this.platform = platform;
        this.server = server;
        this.onListChanged = onListChanged;
    }

    Client connect(Berth berth, Consumer<String> progress, Consumer<String> notes)
            throws IOException, InterruptedException {
        if (!starting.tryLock()) {
            progress.accept("Waiting for the server " + server.name());
            starting.lockInterruptibly();
        }
        try {
            Client old = client;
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
            Client started = start(berth, progress);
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

    private Client start(Berth berth, Consumer<String> progress) throws IOException, InterruptedException {
        Kit kit = Kits.of(platform).await(server.name(), progress);
        progress.accept("Starting the server " + server.name());
        Client fresh = new Client(server, berth.start(kit, progress), new Cleaner(platform.redactor()), onListChanged);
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
        Client running = client;
        return running != null && running.session().ending().isEmpty();
    }

    void close(String reason) {
        Client running = client;
        if (running != null) {
            running.close(reason);
        }
    }
}
