package dev.bulkhead.server.support;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.Reader;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Keeps all that a stream says, and lets a test wait for some of it. */
public final class Transcript {
    private final StringBuilder text = new StringBuilder();
    private boolean ended;

    public Transcript(InputStream stream) {
        Thread reader = new Thread(() -> copy(stream), "transcript");
        reader.setDaemon(true);
        reader.start();
    }

    private void copy(InputStream stream) {
        char[] chunk = new char[8192];
        try (Reader in = new InputStreamReader(stream, UTF_8)) {
            for (int count = in.read(chunk); count >= 0; count = in.read(chunk)) {
                append(new String(chunk, 0, count), false);
            }
            append("", true);
        } catch (IOException e) {
            append("[" + e + "]", true);
        }
    }

    private synchronized void append(String more, boolean last) {
        text.append(more);
        ended = last;
        notifyAll();
    }

    /** What has come so far. */
    public synchronized String text() {
        return text.toString();
    }

    /** The whole text, once the stream has ended. */
    public synchronized String awaitEnd() throws InterruptedException {
        long deadline = System.nanoTime() + ServerProcess.PATIENCE.toNanos();
        while (!ended && deadline - System.nanoTime() > 0) {
            TimeUnit.NANOSECONDS.timedWait(this, deadline - System.nanoTime());
        }
        if (!ended) {
            throw new AssertionError("The stream did not end:\n" + text);
        }
        return text();
    }

    public MatchResult await(String regex) throws InterruptedException {
        return await(regex, ServerProcess.PATIENCE);
    }

    /** The first match. Fails if the stream ends or the time is up without one. */
    public synchronized MatchResult await(String regex, Duration limit) throws InterruptedException {
        Pattern pattern = Pattern.compile(regex);
        long deadline = System.nanoTime() + limit.toNanos();
        while (true) {
            Matcher matcher = pattern.matcher(text());
            if (matcher.find()) {
                return matcher.toMatchResult();
            }
            if (ended || deadline - System.nanoTime() <= 0) {
                throw new AssertionError("Nothing matched " + regex + " in:\n" + text);
            }
            TimeUnit.NANOSECONDS.timedWait(this, deadline - System.nanoTime());
        }
    }
}
