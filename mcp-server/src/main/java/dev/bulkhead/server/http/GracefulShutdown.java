package dev.bulkhead.server.http;

import dev.bulkhead.policy.values.Durations;
import dev.bulkhead.server.rpc.McpService;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/** The orderly end of a server: take no more calls, let those under way finish, then pause the sandboxes. */
public final class GracefulShutdown implements AutoCloseable {
    private static final System.Logger LOG = System.getLogger(GracefulShutdown.class.getName());

    private final McpService service;
    private final Duration patience;
    private final List<Runnable> lastWords = new CopyOnWriteArrayList<>();
    private volatile boolean begun;

    /** {@code patience} is how long calls may go on. */
    public GracefulShutdown(McpService service, Duration patience) {
        this.service = service;
        this.patience = patience;
    }

    public boolean hasBegun() {
        return begun;
    }

    /** The task runs while the audit log is still open. */
    public void beforeClosing(Runnable task) {
        lastWords.add(task);
    }

    /** A second caller waits for the first. */
    @Override
    public synchronized void close() {
        if (begun) {
            return;
        }
        begun = true;
        try (service) {
            Duration quietly = Collections.min(List.of(patience, Duration.ofMillis(200)));
            if (!service.drain(quietly)) {
                LOG.log(Level.INFO, "Stopping. Calls have " + Durations.format(patience) + " to finish.");
                service.drain(patience.minus(quietly));
            }
            lastWords.forEach(Runnable::run);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
