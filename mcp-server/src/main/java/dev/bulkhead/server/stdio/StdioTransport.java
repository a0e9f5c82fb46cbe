package dev.bulkhead.server.stdio;

import dev.bulkhead.server.rpc.ClientSession;
import dev.bulkhead.server.rpc.IncomingMessage;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.logging.Level;
import java.util.logging.Logger;

/** Carries one client's session over a pair of streams. */
public final class StdioTransport {
    private static final Duration LAST_WRITES = Duration.ofSeconds(2);
    private static final Logger LOG = Logger.getLogger(StdioTransport.class.getName());

    private StdioTransport() {}

    /** Returns when the input ends or the output breaks, with the calls in flight cancelled. */
    public static void run(ClientSession clientSession, InputStream in, OutputStream out) throws InterruptedException {
        StdoutWriter outbox = new StdoutWriter(out);
        clientSession.announceOn(outbox);
        CountDownLatch ended = new CountDownLatch(1);
        Thread writer = start("stdio-writer", ended, outbox::pump);
        Thread reader = start("stdio-reader", ended, () -> {
            LineReader lines = new LineReader(in);
            for (IncomingMessage message = lines.next(); message != null; message = lines.next()) {
                clientSession.receive(message, outbox);
                outbox.awaitRoom();
            }
        });
        try {
            try (clientSession) {
                ended.await();
            }
            outbox.awaitEmpty(LAST_WRITES);
        } finally {
            reader.interrupt();
            writer.interrupt();
        }
    }

    private interface Loop {
        void run() throws IOException, InterruptedException;
    }

    private static Thread start(String name, CountDownLatch ended, Loop loop) {
        Thread thread = new Thread(
                () -> {
                    try {
                        loop.run();
                    } catch (IOException | InterruptedException e) {
                        LOG.log(Level.FINE, "The client has gone", e);
                    } finally {
                        ended.countDown();
                    }
                },
                name);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }
}
