package dev.bulkhead.runtime.execution;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.runtime.secrets.Redactor;
import java.io.IOException;
import java.io.OutputStream;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.regex.Pattern;

/**
 * Clears a terminal's raw output of secrets, with a delay too short to notice. As in {@link RedactingBuffer}, where a
 * batch ends never depends on a secret.
 */
final class LiveRedaction extends OutputStream {
    private static final Duration QUIET = Duration.ofMillis(40);

    /** Output that never pauses is passed on this often, up to its last blank. */
    private static final long LONGEST_WAIT = Duration.ofMillis(250).toNanos();

    private static final int BATCH = 64 * 1024;
    private static final Pattern UNSEEN = Pattern.compile("\\e\\[[0-?]*+[ -/]*+[@-~]|\\e[ -/]*+[0-~]|\\r");

    private final Redactor redactor;
    private final OutputStream target;

    /** Bytes, one to a character. */
    private final StringBuilder waiting = new StringBuilder();

    private long waitingSince;
    private Future<?> timer = CompletableFuture.completedFuture(true);

    LiveRedaction(Redactor redactor, OutputStream target) {
        this.redactor = redactor;
        this.target = target;
    }

    @Override
    public void write(int one) throws IOException {
        write(new byte[] {(byte) one}, 0, 1);
    }

    @Override
    public synchronized void write(byte[] data, int offset, int length) throws IOException {
        timer.cancel(false);
        waitingSince = waiting.isEmpty() ? System.nanoTime() : waitingSince;
        waiting.append(new String(data, offset, length, ISO_8859_1));
        if (waiting.length() > BATCH || System.nanoTime() - waitingSince > LONGEST_WAIT) {
            int end = Math.max(waiting.lastIndexOf("\n"), waiting.lastIndexOf(" ")) + 1;
            pass(waiting.length() - end > BATCH ? waiting.length() : end);
        }
        timer = Threads.after("terminal-output", QUIET, () -> {
            try {
                flush();
            } catch (IOException e) {
                // The next write fails too.
            }
        });
    }

    @Override
    public synchronized void flush() throws IOException {
        pass(waiting.length());
    }

    /** A batch in which control codes part a secret loses them all. */
    private void pass(int end) throws IOException {
        String batch = redact(waiting.substring(0, end));
        waiting.delete(0, end);
        waitingSince = System.nanoTime();
        String seen = UNSEEN.matcher(batch).replaceAll("");
        String cleared = redact(seen);
        if (end > 0) {
            target.write((cleared.equals(seen) ? batch : cleared.replace("\n", "\r\n")).getBytes(ISO_8859_1));
        }
    }

    private String redact(String bytes) {
        return new String(redactor.redact(bytes.getBytes(ISO_8859_1)), ISO_8859_1);
    }
}
