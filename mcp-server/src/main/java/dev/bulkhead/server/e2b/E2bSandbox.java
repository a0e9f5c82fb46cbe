package dev.bulkhead.server.e2b;

import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.runtime.sandbox.SandboxLoad;
import java.io.IOException;
import java.time.Duration;
import java.util.Deque;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;

/** A sandbox of the E2B API in this server's memory: its record, and what ends with the server. */
final class E2bSandbox {
    private static final Duration TURN_PATIENCE = Duration.ofSeconds(45);

    final Map<String, FolderWatch> watches = new ConcurrentHashMap<>();
    final Map<String, CellQueue> cells = new ConcurrentHashMap<>();
    final Deque<SandboxLoad> samples = new ConcurrentLinkedDeque<>();

    /** Set while it is being killed or paused, so that the streams which that ends can say why. */
    volatile boolean ending;

    private final ReentrantLock changing = new ReentrantLock(true);
    private volatile E2bRecord record;
    private volatile boolean removed;

    E2bSandbox(E2bRecord record) {
        this.record = record;
    }

    E2bRecord record() {
        return record;
    }

    void setRecord(E2bRecord other) {
        record = other;
    }

    void markRemoved() {
        removed = true;
    }

    boolean isRemoved() {
        return removed;
    }

    boolean isRunning() {
        return !removed && !ending && !record.schedule().paused();
    }

    /** Changes of its state and of its record take turns. */
    <T> T change(Threads.Step<T> step) throws IOException, InterruptedException {
        if (!changing.tryLock(TURN_PATIENCE.toSeconds(), TimeUnit.SECONDS)) {
            throw new Fault(Fault.Code.BUSY, "Another request is changing the sandbox. Try again.");
        }
        try {
            return step.run();
        } finally {
            changing.unlock();
        }
    }
}
