package dev.bulkhead.runtime.guest;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.bulkhead.runtime.host.Threads;
import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** Carries many streams over one VM's serial port. A guest that breaks a rule loses the channel. */
final class Channel {
    static final int VERSION = 1;

    /** Windows bound what waits for a guest that reads. This bounds it for one that only writes. */
    private static final long MAX_UNSENT = 64L << 20;

    private static final Frame LAST = new Frame(0, 0, 0, Frame.EMPTY);

    /** Takes the streams that the guest opens. It runs on the reading thread and must not block. */
    interface Acceptor {
        void accept(String name, byte[] request, ChannelStream stream) throws ProtocolException;
    }

    private final Acceptor acceptor;
    private final Map<Integer, ChannelStream> streams = new ConcurrentHashMap<>();
    private final BlockingQueue<Frame> outbox = new LinkedBlockingQueue<>();
    private final AtomicLong unsent = new AtomicLong();
    private final AtomicInteger nextId = new AtomicInteger(1);
    private volatile CompletableFuture<Void> greeted = new CompletableFuture<>();
    private volatile CompletableFuture<Void> suspended = new CompletableFuture<>();
    private final CompletableFuture<String> ended = new CompletableFuture<>();
    private volatile boolean suspending;

    /** Held while the guest's processors are halted or woken. */
    private final Object waking = new Object();

    private volatile @Nullable GuestCpus halted;
    private volatile long haltedAt;
    private volatile long haltedFor;

    /** How many streams stay open in a guest that has nothing to do. */
    volatile int standingStreams = 1;

    Channel(Acceptor acceptor) {
        this.acceptor = acceptor;
    }

    /**
     * Callers never touch the socket themselves: cancelling a call interrupts its thread, and the JDK
     * closes a socket whose user is interrupted.
     */
    void start(InputStream in, OutputStream out) {
        greet();
        Threads.start("channel-reader", () -> readAll(in));
        Threads.start("channel-writer", () -> writeAll(out));
    }

    /** Begins a session: the first, or the next after a suspension that came to nothing. */
    void greet() {
        greeted = new CompletableFuture<>();
        suspended = new CompletableFuture<>();
        suspending = false;
        enqueue(new Frame(
                Frame.HELLO, 0, 0, ByteBuffer.allocate(4).putInt(VERSION).array()));
    }

    void awaitGreeting(Duration patience) throws IOException, InterruptedException {
        if (ended.isDone()) {
            throw new IOException(ended.join());
        }
        await(greeted, patience);
    }

    /** Ends all streams and returns once the guest has fallen silent, so that the VM can be saved. */
    void suspend(Duration patience) throws IOException, InterruptedException {
        synchronized (outbox) {
            suspending = true;
            enqueue(new Frame(Frame.SUSPEND, 0, 0, Frame.EMPTY));
        }
        await(suspended, patience);
    }

    /** Completes with the reason when the channel has ended. */
    CompletableFuture<String> ended() {
        return ended;
    }

    /** Grows with each stream that the host opens. */
    int streamsOpened() {
        return nextId.get() / 2;
    }

    /** Whether the guest is not halted, and no stream is open but FUSE's. */
    boolean isQuiet() {
        return halted == null && streams.size() <= standingStreams && !suspending && !ended.isDone();
    }

    /** Halts the guest until the next frame is sent, unless more than so many streams have been opened. */
    void halt(GuestCpus processors, int opened) throws IOException {
        synchronized (waking) {
            if (isQuiet() && streamsOpened() == opened && processors.halt()) {
                haltedAt = System.nanoTime();
                halted = processors;
            }
        }
    }

    boolean isHalted() {
        return halted != null;
    }

    long runningTime() {
        return (isHalted() ? haltedAt : System.nanoTime()) - haltedFor;
    }

    private void wake() throws IOException {
        synchronized (waking) {
            GuestCpus processors = halted;
            if (processors != null) {
                haltedFor += System.nanoTime() - haltedAt;
                halted = null;
                processors.proceed();
            }
        }
    }

    ChannelStream open(String name, byte[] request) throws IOException {
        byte[] head = (name + ' ').getBytes(US_ASCII);
        if (head.length + request.length > Frame.MAX_PAYLOAD) {
            throw new AgentFailure(0, "the request is larger than " + Frame.MAX_PAYLOAD + " bytes");
        }
        byte[] payload = ByteBuffer.allocate(head.length + request.length)
                .put(head)
                .put(request)
                .array();
        int id = nextId.getAndAdd(2);
        ChannelStream stream = new ChannelStream(this, id);
        streams.put(id, stream);
        if (suspending) {
            stream.end(SuspendedException.REASON);
        }
        if (ended.isDone()) {
            stream.end(ended.join());
        }
        enqueue(new Frame(Frame.OPEN, 0, id, payload));
        return stream;
    }

    /** Returns false if the frame is dropped. One that is taken reaches the guest before any suspension does. */
    boolean enqueue(Frame frame) {
        synchronized (outbox) {
            if (ended.isDone() || (suspending && frame.kind() != Frame.SUSPEND)) {
                return false;
            }
            outbox.add(frame);
        }
        if (unsent.addAndGet(cost(frame)) > MAX_UNSENT) {
            Threads.start("channel-end", () -> end("it stopped reading its channel"));
        }
        return true;
    }

    /** Lets the frames that a step sends share one write, and so one interrupt in the guest. The step must not wait. */
    <T> T together(Threads.Step<T> step) throws IOException, InterruptedException {
        synchronized (outbox) {
            return step.run();
        }
    }

    private boolean hasNoMoreToWrite() {
        synchronized (outbox) {
            return outbox.isEmpty();
        }
    }

    void forget(int id, ChannelStream stream) {
        streams.remove(id, stream);
    }

    void end(String reason) {
        if (ended.complete(reason)) {
            greeted.completeExceptionally(new IOException(reason));
            suspended.completeExceptionally(new IOException(reason));
            streams.values().forEach(stream -> stream.end(reason));
            outbox.clear();
            outbox.add(LAST);
        }
    }

    void readAll(InputStream source) {
        String reason = "its channel closed";
        try {
            DataInputStream in = new DataInputStream(new BufferedInputStream(source, ChannelStream.CHUNK));
            while (!ended.isDone()) {
                dispatch(Frame.read(in));
            }
        } catch (ProtocolException e) {
            reason = "it broke the channel's rules with " + e.getMessage();
        } catch (IOException e) {
            // The default reason says it.
        } finally {
            end(reason);
        }
    }

    private void dispatch(Frame frame) throws ProtocolException {
        if (frame.kind() == Frame.HELLO) {
            if (number(frame) != VERSION || !greeted.complete(null)) {
                throw new ProtocolException("a greeting for version " + number(frame) + " where none was due");
            }
        } else if (!greeted.isDone() || suspended.isDone()) {
            throw new ProtocolException("a frame outside a session");
        } else if (frame.kind() == Frame.SUSPEND) {
            if (!suspending) {
                throw new ProtocolException("a suspension that was not asked for");
            }
            streams.values().forEach(stream -> stream.end(SuspendedException.REASON));
            streams.clear();
            suspended.complete(null);
        } else if (frame.kind() == Frame.OPEN) {
            accept(frame);
        } else {
            deliver(frame);
        }
    }

    private void deliver(Frame frame) throws ProtocolException {
        ChannelStream stream = streams.get(frame.stream());
        if (stream == null) {
            return; // it crossed our close on the wire
        }
        switch (frame.kind()) {
            case Frame.MESSAGE -> stream.deliver(new StreamMessage(frame.tag(), frame.payload()));
            case Frame.CREDIT -> stream.grant(number(frame));
            default -> {
                stream.end("the guest closed the stream");
                streams.remove(frame.stream());
            }
        }
    }

    private void accept(Frame frame) throws ProtocolException {
        byte[] payload = frame.payload();
        int space = 0;
        while (space < payload.length && payload[space] != ' ') {
            space++;
        }
        ChannelStream stream = new ChannelStream(this, frame.stream());
        if (space == payload.length || frame.stream() % 2 != 0 || streams.putIfAbsent(frame.stream(), stream) != null) {
            throw new ProtocolException("a malformed new stream");
        }
        if (ended.isDone()) {
            stream.end(ended.join());
        }
        acceptor.accept(
                new String(payload, 0, space, US_ASCII),
                Arrays.copyOfRange(payload, space + 1, payload.length),
                stream);
    }

    private void writeAll(OutputStream target) {
        try {
            DataOutputStream out = new DataOutputStream(new BufferedOutputStream(target, 2 * Frame.MAX_PAYLOAD));
            for (Frame frame = outbox.take(); !ended.isDone(); frame = outbox.take()) {
                // The end of the stream that found the guest idle can wait for whatever wakes it.
                if (frame.kind() != Frame.CLOSE) {
                    wake();
                }
                frame.write(out);
                unsent.addAndGet(-cost(frame));
                if (hasNoMoreToWrite()) {
                    out.flush();
                }
            }
        } catch (IOException | InterruptedException e) {
            end("its channel closed");
        }
    }

    private static long cost(Frame frame) {
        return (long) frame.payload().length + ChannelStream.MESSAGE_COST;
    }

    private static int number(Frame frame) throws ProtocolException {
        if (frame.payload().length != 4) {
            throw new ProtocolException("a number of " + frame.payload().length + " bytes");
        }
        return ByteBuffer.wrap(frame.payload()).getInt();
    }

    private static void await(CompletableFuture<Void> event, Duration patience)
            throws IOException, InterruptedException {
        try {
            event.get(patience.toNanos(), TimeUnit.NANOSECONDS);
        } catch (ExecutionException e) {
            throw new IOException(
                    e.getCause() == null ? e.getMessage() : e.getCause().getMessage(), e);
        } catch (TimeoutException e) {
            throw new GuestTimeoutException(patience);
        }
    }
}
