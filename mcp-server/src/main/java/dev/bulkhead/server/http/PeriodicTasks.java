package dev.bulkhead.server.http;

import dev.bulkhead.runtime.host.Threads;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.concurrent.Future;

/** Work that is repeated for as long as the server runs, away from the event loops. */
public final class PeriodicTasks {
    private static final System.Logger LOG = System.getLogger(PeriodicTasks.class.getName());

    private PeriodicTasks() {}

    public static void every(Duration pause, Runnable chore) {
        Future<?> unused = Threads.after("http-periodic", pause, () -> {
            try {
                chore.run();
            } catch (RuntimeException e) {
                LOG.log(Level.ERROR, "A periodic check failed", e);
            } finally {
                every(pause, chore);
            }
        });
    }
}
