package dev.bulkhead.runtime.execution;

import dev.bulkhead.runtime.guest.StreamingProcess;
import dev.bulkhead.runtime.host.Threads;
import java.io.IOException;
import java.io.OutputStream;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Future;
import java.util.function.Consumer;

/** Stops code by ever stronger means, until it is dismissed. */
final class ProcessTerminator {
    /** How long an interrupted interpreter has to stop before it is killed. */
    private static final Duration GRACE = Duration.ofSeconds(3);

    /** A guest that still has not reported the end by then loses its VM. */
    private static final Duration KILL_PATIENCE = Duration.ofSeconds(15);

    private final StreamingProcess process;
    private final boolean interruptFirst;
    private final Consumer<String> endVm;
    private final List<Future<?>> next = new ArrayList<>();
    private Runnable onUse = () -> {};
    private boolean used;
    private boolean dismissed;

    ProcessTerminator(StreamingProcess process, boolean interruptFirst, Consumer<String> endVm) {
        this.process = process;
        this.interruptFirst = interruptFirst;
        this.endVm = endVm;
    }

    /** Waits for the code's end. An interrupt stops the code, and the wait goes on for the last of its output. */
    StreamingProcess.Exit await(OutputStream stdout, OutputStream stderr) throws IOException {
        while (true) {
            try {
                return process.await(stdout, stderr);
            } catch (InterruptedException e) {
                Threads.start("process-terminator", this::stop);
            }
        }
    }

    /** The step runs when the code is first told to stop. It must not block. */
    synchronized void whenUsed(Runnable step) {
        onUse = step;
    }

    synchronized void stop() {
        if (used || dismissed) {
            return;
        }
        used = true;
        onUse.run();
        if (interruptFirst) {
            next.add(Threads.after("process-terminator", Duration.ZERO, () -> signal(false)));
        }
        Duration first = interruptFirst ? GRACE : Duration.ZERO;
        // A kill that overtakes the program's start finds nothing, so it is repeated.
        for (int seconds : List.of(0, 1, 3, 7)) {
            next.add(Threads.after("process-terminator", first.plusSeconds(seconds), () -> signal(true)));
        }
        next.add(Threads.after(
                "process-terminator", KILL_PATIENCE, () -> endVm.accept("it did not stop a program when told to")));
    }

    private void signal(boolean kill) {
        try {
            if (kill) {
                process.kill();
            } else {
                process.interrupt();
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
