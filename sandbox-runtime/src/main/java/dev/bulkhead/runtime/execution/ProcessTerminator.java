package dev.bulkhead.runtime.execution;

import dev.bulkhead.runtime.guest.Agent;
import dev.bulkhead.runtime.host.Threads;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Future;

/** Stops code by ever stronger means, until it is dismissed. */
final class ProcessTerminator {
    /** How long an interrupted interpreter has to stop before it is killed. */
    private static final Duration GRACE = Duration.ofSeconds(3);

    /** A guest that still has not reported the end by then loses its VM. */
    private static final Duration KILL_PATIENCE = Duration.ofSeconds(15);

    private final Run run;
    private final List<Future<?>> next = new ArrayList<>();
    private boolean used;
    private boolean dismissed;

    ProcessTerminator(Run run) {
        this.run = run;
    }

    synchronized void stop() {
        if (used || dismissed) {
            return;
        }
        used = true;
        Agent agent = run.bench().session.agent();
        if (run.isInterruptible()) {
            next.add(Threads.after(Duration.ZERO, () -> signal(agent, false)));
        }
        Duration first = run.isInterruptible() ? GRACE : Duration.ZERO;
        // A kill that overtakes the program's start finds nothing, so it is repeated.
        for (int seconds : List.of(0, 1, 3, 7)) {
            next.add(Threads.after(first.plusSeconds(seconds), () -> signal(agent, true)));
        }
        next.add(Threads.after(KILL_PATIENCE, () -> agent.end("it did not stop a program when told to")));
    }

    private void signal(Agent agent, boolean kill) {
        try {
            if (kill) {
                agent.kill(run.process().group());
            } else {
                agent.interrupt(run.process().group());
            }
        } catch (IOException | InterruptedException e) {
            // The next, stronger step follows.
        }
    }

    synchronized boolean wasUsed() {
        return used;
    }

    synchronized void dismiss() {
        dismissed = true;
        next.forEach(step -> step.cancel(false));
    }
}
