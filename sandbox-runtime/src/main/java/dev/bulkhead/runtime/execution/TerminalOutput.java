package dev.bulkhead.runtime.execution;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.runtime.secrets.Redactor;
import java.io.IOException;
import java.io.OutputStream;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.nio.charset.CodingErrorAction;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.apache.commons.io.output.WriterOutputStream;

/**
 * A terminal's output on its way to the reports. Secrets are taken out of it twice: as it comes, before one can be
 * partly overwritten, and as the screen shows it, where one that was drawn in pieces is whole.
 */
final class TerminalOutput extends OutputStream {
    /** How long a program must be silent before it is taken to wait, if it has shown something new and if it has not. */
    private static final long AFTER_NEWS = RedactingBuffer.QUIET_NANOS;

    private static final long WITHOUT_NEWS = Duration.ofMillis(2500).toNanos();

    /** The guest cannot tell of a program that polls for a line. After this long, an unended line is taken for its prompt. */
    private static final long AFTER_UNENDED_LINE = Duration.ofSeconds(10).toNanos();

    private static final long BETWEEN_QUESTIONS = Duration.ofMillis(400).toNanos();

    private final ScreenText screen;
    private final RedactingBuffer incoming;
    private final StringWriter decoded = new StringWriter();
    private final OutputStream decoder;
    private final Threads.Step<Boolean> isPrompting;
    private long lastWrite = System.nanoTime();
    private long lastActivity = lastWrite;
    private long askedAt;
    private CompletableFuture<Boolean> prompting = CompletableFuture.completedFuture(false);

    TerminalOutput(
            Optional<Redactor> redactor,
            RedactingBuffer target,
            Consumer<String> keyboard,
            Threads.Step<Boolean> isPrompting)
            throws IOException {
        this.isPrompting = isPrompting;
        screen = new ScreenText(
                redactor,
                text -> {
                    byte[] bytes = text.getBytes(UTF_8);
                    target.write(bytes, 0, bytes.length);
                },
                keyboard);
        decoder = WriterOutputStream.builder()
                .setWriter(decoded)
                .setCharsetDecoder(UTF_8.newDecoder().onMalformedInput(CodingErrorAction.REPLACE))
                .setWriteImmediately(true)
                .get();
        incoming = new RedactingBuffer(redactor, this::draw);
    }

    /** What is pressed to type this text: Enter for the end of a line, and Ctrl-D for no text at all. */
    static String keys(String text) {
        return text.isEmpty() ? "\004" : text.replace("\r\n", "\r").replace('\n', '\r');
    }

    private void draw(byte[] data, int offset, int length) {
        try {
            decoder.write(data, offset, length);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        screen.draw(decoded.getBuffer());
        decoded.getBuffer().setLength(0);
    }

    @Override
    public void write(int one) {
        write(new byte[] {(byte) one}, 0, 1);
    }

    @Override
    public synchronized void write(byte[] data, int offset, int length) {
        incoming.write(data, offset, length);
        incoming.pass(false);
        lastWrite = System.nanoTime();
        noteActivity();
    }

    synchronized void noteActivity() {
        lastActivity = System.nanoTime();
        prompting = CompletableFuture.completedFuture(false);
    }

    synchronized boolean hasNews() {
        incoming.pass(false);
        return screen.hasNews();
    }

    /** Whether the program has fallen silent and waits for keys. It never blocks, so the answer may come at a later call. */
    synchronized boolean awaitsInput() {
        long now = System.nanoTime();
        long quiet = now - lastActivity;
        if (quiet <= AFTER_NEWS || (!hasNews() && quiet < WITHOUT_NEWS)) {
            return false;
        }
        boolean asks = prompting.getNow(false);
        if (!asks && prompting.isDone() && now - askedAt > BETWEEN_QUESTIONS) {
            askedAt = now;
            prompting = Threads.submit("terminal-prompt", isPrompting).exceptionally(failure -> false);
        }
        return asks;
    }

    /** Whether the caller had better look at the screen now. */
    synchronized boolean needsAttention() {
        return awaitsInput()
                || (System.nanoTime() - lastActivity > AFTER_UNENDED_LINE && screen.isCursorInsideLine() && hasNews());
    }

    /** Passes on what is new. Unless that is {@code all}, a word that may not be whole is held back. */
    synchronized void report(boolean all) {
        boolean settled = all || System.nanoTime() - lastWrite > RedactingBuffer.QUIET_NANOS;
        incoming.pass(settled);
        screen.report(settled);
    }

    synchronized String save() {
        return screen.save();
    }

    synchronized void load(String saved) {
        screen.load(saved);
    }
}
