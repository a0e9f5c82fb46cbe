package dev.bulkhead.server.stdio;

import dev.bulkhead.server.rpc.JsonRpcCodec;
import dev.bulkhead.server.rpc.Responder;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.TimeUnit;

/** Messages on their way to stdout. One thread writes them, so a client that reads slowly blocks no tool. */
final class StdoutWriter implements Responder {
    private static final long DROP_NOTIFICATIONS_AT_BYTES = 1 << 20;
    private static final long FULL_AT_BYTES = 64 << 20;

    private final OutputStream out;
    private final Queue<byte[]> waiting = new ArrayDeque<>();
    private long unwritten;

    StdoutWriter(OutputStream out) {
        this.out = new BufferedOutputStream(out, 64 << 10);
    }

    @Override
    public void notification(Object message) {
        add(JsonRpcCodec.encode(message), DROP_NOTIFICATIONS_AT_BYTES);
    }

    @Override
    public boolean send(Object message) {
        return add(JsonRpcCodec.encode(message), FULL_AT_BYTES);
    }

    @Override
    public void reply(Object message) {
        add(JsonRpcCodec.encode(message), Long.MAX_VALUE);
    }

    @Override
    public void accepted() {}

    @Override
    public void cancelled() {}

    private synchronized boolean add(byte[] message, long dropAt) {
        if (unwritten >= dropAt) {
            return false;
        }
        waiting.add(message);
        unwritten += message.length;
        notifyAll();
        return true;
    }

    /** Writes messages until the stream breaks. */
    void pump() throws IOException, InterruptedException {
        while (true) {
            byte[] message = take();
            out.write(message);
            out.write('\n');
            out.flush();
            written(message);
        }
    }

    private synchronized byte[] take() throws InterruptedException {
        while (waiting.isEmpty()) {
            wait();
        }
        return waiting.remove();
    }

    private synchronized void written(byte[] message) {
        unwritten -= message.length;
        notifyAll();
    }

    /** Replies are never dropped, so their total is bounded by taking no more requests while many wait. */
    synchronized void awaitRoom() throws InterruptedException {
        while (unwritten >= FULL_AT_BYTES) {
            wait();
        }
    }

    synchronized void awaitEmpty(Duration limit) throws InterruptedException {
        long deadline = System.nanoTime() + limit.toNanos();
        while (unwritten > 0 && deadline - System.nanoTime() > 0) {
            TimeUnit.NANOSECONDS.timedWait(this, deadline - System.nanoTime());
        }
    }
}
