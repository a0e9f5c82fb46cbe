package dev.bulkhead.runtime.guest;

import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** A two-way sequence of messages with its own flow control, so that no stream holds up another. */
final class ChannelStream implements AutoCloseable {
    static final int WINDOW = 512 * 1024;
    static final int CHUNK = 64 * 1024;

    /** What a message costs beyond its payload, which bounds a flood of empty ones. */
    static final int MESSAGE_COST = 64;

    /** For waits that end when the stream does. */
    static final Duration UNTIL_CLOSED = Duration.ofDays(36500);

    private final Channel channel;
    private final int id;
    private final Deque<StreamMessage> inbox = new ArrayDeque<>();
    private int credit = WINDOW;
    private int guestCredit = WINDOW;
    private int consumed;
    private @Nullable String ended;

    ChannelStream(Channel channel, int id) {
        this.channel = channel;
        this.id = id;
    }

    void send(int tag, byte[] payload, Duration patience) throws IOException, InterruptedException {
        int cost = payload.length + MESSAGE_COST;
        long deadline = System.nanoTime() + patience.toNanos();
        synchronized (this) {
            while (credit < cost && ended == null) {
                await(deadline, patience);
            }
            if (ended != null) {
                throw failure(ended);
            }
            if (!channel.enqueue(new Frame(Frame.MESSAGE, tag, id, payload))) {
                throw failure(channel.ended().getNow(SuspendedException.REASON));
            }
            credit -= cost;
        }
    }

    void sendData(byte[] data, int offset, int length, Duration patience) throws IOException, InterruptedException {
        for (int at = offset; at < offset + length; at += CHUNK) {
            send(StreamMessage.DATA, Arrays.copyOfRange(data, at, Math.min(offset + length, at + CHUNK)), patience);
        }
    }

    /** Messages that came before the guest closed the stream are still returned. */
    synchronized StreamMessage receive(Duration patience) throws IOException, InterruptedException {
        long deadline = System.nanoTime() + patience.toNanos();
        while (inbox.isEmpty()) {
            if (ended != null) {
                throw failure(ended);
            }
            await(deadline, patience);
        }
        StreamMessage next = inbox.remove();
        consumed += next.payload().length + MESSAGE_COST;
        if (consumed >= WINDOW / 4 && ended == null) {
            channel.enqueue(new Frame(
                    Frame.CREDIT, 0, id, ByteBuffer.allocate(4).putInt(consumed).array()));
            guestCredit += consumed;
            consumed = 0;
        }
        return next;
    }

    private static IOException failure(String reason) {
        return reason.equals(SuspendedException.REASON) ? new SuspendedException() : new IOException(reason);
    }

    private void await(long deadline, Duration patience) throws GuestTimeoutException, InterruptedException {
        long left = deadline - System.nanoTime();
        if (left <= 0) {
            throw new GuestTimeoutException(patience);
        }
        TimeUnit.NANOSECONDS.timedWait(this, left);
    }

    synchronized void deliver(StreamMessage message) throws ProtocolException {
        guestCredit -= message.payload().length + MESSAGE_COST;
        if (guestCredit < 0) {
            throw new ProtocolException("more data than the stream's window");
        }
        if (ended == null) {
            inbox.add(message);
            notifyAll();
        }
    }

    synchronized void grant(int bytes) throws ProtocolException {
        if (bytes <= 0 || bytes > WINDOW - credit) {
            throw new ProtocolException("credit for data that was not sent");
        }
        credit += bytes;
        notifyAll();
    }

    /** Whether it is open, with nothing to receive. */
    synchronized boolean isSilent() {
        return ended == null && inbox.isEmpty();
    }

    /** For a stream that the guest is closing, and so need not be told about. */
    void leave() {
        end("the stream is closed");
        close();
    }

    /** Returns whether the stream was still open. */
    synchronized boolean end(String reason) {
        if (ended != null) {
            return false;
        }
        ended = reason;
        notifyAll();
        return true;
    }

    void reset() {
        close(1);
    }

    @Override
    public void close() {
        close(0);
    }

    private void close(int how) {
        synchronized (this) {
            inbox.clear();
            if (end("the stream is closed")) {
                channel.enqueue(new Frame(Frame.CLOSE, how, id, Frame.EMPTY));
            }
        }
        channel.forget(id, this);
    }
}
