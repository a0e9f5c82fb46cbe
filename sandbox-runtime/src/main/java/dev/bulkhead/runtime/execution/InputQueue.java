package dev.bulkhead.runtime.execution;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.guest.StreamingProcess;
import dev.bulkhead.runtime.host.TenantLimit;
import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.runtime.session.ToolSession;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Input on its way to a program, in order, so that no caller waits for the program to read. */
final class InputQueue {
    private static final int MAX_WAITING = 32 << 20;
    private static final int MAX_UNREAD_ANSWERS = 4096;

    /** What a pause finds. The guest does not have {@code unread} yet. */
    record Remainder(boolean open, long sentBytes, List<byte[]> unread) {}

    private final TenantLimit allowance;
    private final String tenant;
    /** A piece stays here until it has been sent, so that a pause finds all that the guest does not have. */
    private final Deque<byte[]> waiting = new ArrayDeque<>();

    private @Nullable StreamingProcess process;
    private long waitingBytes;
    private long sentBytes;
    private boolean open = true;
    private boolean endSent;
    private boolean discarded;
    private CompletableFuture<?> sender = CompletableFuture.completedFuture(true);
    private boolean sending;

    InputQueue(TenantLimit allowance, String tenant) {
        this.allowance = allowance;
        this.tenant = tenant;
    }

    InputQueue(ToolSession session) {
        this(session.unreadInput(), session.trail().scope().tenant());
    }

    synchronized void connect(StreamingProcess target) {
        process = target;
        send();
    }

    /** Later input is dropped too. */
    synchronized void discard() {
        discarded = true;
        process = null;
        waiting.clear();
        allowance.giveBack(tenant, waitingBytes);
        waitingBytes = 0;
    }

    /** Empty text closes the input. */
    void add(String text) {
        add(text.getBytes(UTF_8));
    }

    synchronized void add(byte[] bytes) {
        if (!open) {
            throw new Fault(
                    Fault.Code.INVALID_ARGUMENT,
                    "This job's input is closed. It stays open only for code that was started with background: true or terminal: true.");
        }
        if (discarded) {
            return;
        }
        if (bytes.length > 0 && waitingBytes > MAX_WAITING) {
            throw new Fault(
                    Fault.Code.LIMIT_REACHED, "The job has 32 MiB of input that it has not read. Wait until it does.");
        }
        if (bytes.length > 0 && allowance.take(tenant, bytes.length).isPresent()) {
            throw new Fault(
                    Fault.Code.LIMIT_REACHED,
                    "Too much input waits for jobs that have not read it: a tenant may have 256 MiB, and the server"
                            + " 1 GiB. Nothing was sent. Wait for such a job, or kill it.");
        }
        open = bytes.length > 0;
        for (int at = 0; at < bytes.length; at += StreamingProcess.ATOMIC_WRITE) {
            waiting.add(Arrays.copyOfRange(bytes, at, Math.min(bytes.length, at + StreamingProcess.ATOMIC_WRITE)));
        }
        waitingBytes += bytes.length;
        send();
    }

    /** For a terminal's own answers. A program that asks and never reads goes without them. */
    synchronized void offer(String text) {
        try {
            if (waitingBytes < MAX_UNREAD_ANSWERS) {
                add(text);
            }
        } catch (Fault full) {
            // The same holds for its tenant.
        }
    }

    private void send() {
        StreamingProcess target = process;
        if (target != null && !sending) {
            sending = true;
            sender = Threads.submit("job-input", () -> sendAll(target));
        }
    }

    /** Fails, and is never started again, once the program has ended or its VM is suspended. */
    private boolean sendAll(StreamingProcess target) throws IOException, InterruptedException {
        for (byte[] piece; (piece = next()) != null; ) {
            if (piece.length == 0) {
                target.closeInput();
            } else {
                target.write(piece);
                sent(piece);
            }
        }
        return true;
    }

    /** An empty piece stands for the end. */
    private synchronized byte @Nullable [] next() {
        if (waiting.isEmpty() && !open && !endSent) {
            endSent = true;
            return new byte[0];
        }
        sending = !waiting.isEmpty();
        return waiting.peek();
    }

    private synchronized void sent(byte[] piece) {
        sentBytes += piece.length;
        if (waiting.poll() != null) {
            waitingBytes -= piece.length;
            allowance.giveBack(tenant, piece.length);
        }
    }

    /** For a program whose VM is suspended. The end is sent again after it, which does no harm. */
    Remainder save() {
        CompletableFuture<?> last;
        synchronized (this) {
            process = null;
            last = sender;
        }
        last.handle((done, failure) -> true).join();
        synchronized (this) {
            return new Remainder(open, sentBytes, List.copyOf(waiting));
        }
    }

    synchronized void load(Remainder saved) {
        open = saved.open();
        sentBytes = saved.sentBytes();
        for (byte[] piece : saved.unread()) {
            waiting.add(piece);
            waitingBytes += piece.length;
            allowance.takeRegardless(tenant, piece.length);
        }
    }
}
