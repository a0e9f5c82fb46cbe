package dev.bulkhead.runtime.execution;

import dev.bulkhead.runtime.secrets.Redactor;
import java.io.ByteArrayOutputStream;
import java.io.OutputStream;
import java.util.Arrays;
import java.util.Optional;

/**
 * Clears output of secrets, a batch at a time. Batches end at white space, and never at a place that
 * depends on a secret: if a possible beginning of one were held back, code could print guesses and learn
 * a value that it was never given from which of them are late.
 */
final class RedactingBuffer extends OutputStream {
    private static final int BATCH = 256 * 1024;
    private static final int LONGEST_WORD = 16 * 1024;

    /** A word that nothing has followed for this long, such as a prompt, counts as whole. */
    static final long QUIET_NANOS = 1_000_000_000;

    interface Target {
        void write(byte[] data, int offset, int length);
    }

    private final Optional<Redactor> redactor;
    private final Target target;
    private ByteArrayOutputStream waiting = new ByteArrayOutputStream();
    private long lastWrite;

    /** {@code redactor} is empty for a policy with no secrets. */
    RedactingBuffer(Optional<Redactor> redactor, Target target) {
        this.redactor = redactor;
        this.target = target;
    }

    @Override
    public void write(int one) {
        write(new byte[] {(byte) one}, 0, 1);
    }

    @Override
    public synchronized void write(byte[] data, int offset, int length) {
        if (redactor.isEmpty()) {
            target.write(data, offset, length);
            return;
        }
        waiting.write(data, offset, length);
        lastWrite = System.nanoTime();
        if (waiting.size() > BATCH) {
            pass(false);
        }
    }

    /** Passes on {@code all}, or all but a word that may not be whole yet. */
    synchronized void pass(boolean all) {
        byte[] bytes = waiting.toByteArray();
        int end = bytes.length;
        boolean whole = all || System.nanoTime() - lastWrite > QUIET_NANOS;
        while (!whole && end > 0 && bytes.length - end < LONGEST_WORD && (bytes[end - 1] & 0xff) > ' ') {
            end--;
        }
        if (redactor.isPresent() && end > 0) {
            byte[] cleared = redactor.get().redact(Arrays.copyOf(bytes, end));
            target.write(cleared, 0, cleared.length);
            waiting = new ByteArrayOutputStream();
            waiting.write(bytes, end, bytes.length - end);
        }
    }
}
