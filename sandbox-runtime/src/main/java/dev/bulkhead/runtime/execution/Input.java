package dev.bulkhead.runtime.execution;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.guest.GuestProcess;
import dev.bulkhead.runtime.host.Threads;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Deque;
import org.jspecify.annotations.Nullable;

/** Input on its way to a program, in order, so that no caller waits for the program to read. */
final class Input {
    private static final int MAX_WAITING = 32 << 20;

    private final Deque<byte[]> waiting = new ArrayDeque<>();
    private @Nullable GuestProcess process;
    private boolean open = true;
    private boolean sending;

    synchronized void connect(GuestProcess target) {
        process = target;
        send();
    }

    synchronized void discard() {
        process = null;
        waiting.clear();
    }

    synchronized boolean isOpen() {
        return open;
    }

    /** Empty text closes the input. */
    synchronized void add(String text) {
        if (!open) {
            throw new Fault(
                    Fault.Code.INVALID_ARGUMENT,
                    "This job's input is closed. It stays open only for code that was started with background: true.");
        }
        if (waiting.stream().mapToLong(bytes -> bytes.length).sum() > MAX_WAITING) {
            throw new Fault(
                    Fault.Code.LIMIT_REACHED, "The job has 32 MiB of input that it has not read. Wait until it does.");
        }
        open = !text.isEmpty();
        waiting.add(text.getBytes(UTF_8));
        send();
    }

    private void send() {
        GuestProcess target = process;
        if (target != null && !sending) {
            sending = true;
            Threads.start(() -> sendAll(target));
        }
    }

    private void sendAll(GuestProcess target) {
        try {
            for (byte[] next; (next = next()) != null; ) {
                if (next.length == 0) {
                    target.closeInput();
                } else {
                    target.write(next);
                }
            }
        } catch (IOException | InterruptedException e) {
            // The program has ended, which its job reports.
        }
    }

    private synchronized byte @Nullable [] next() {
        sending = !waiting.isEmpty();
        return waiting.poll();
    }
}
