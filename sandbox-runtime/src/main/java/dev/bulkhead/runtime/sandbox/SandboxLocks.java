package dev.bulkhead.runtime.sandbox;

import dev.bulkhead.runtime.sandbox.store.SandboxAddress;

import dev.bulkhead.runtime.fault.Fault;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Who, in this process, is using which sandbox. Many calls can share one. Pausing, copying or deleting it
 * needs it alone. A hold is no thread's, so a job can carry it.
 */
final class SandboxLocks {
    private static final Duration SHARE_PATIENCE = Duration.ofSeconds(35);

    private final Map<SandboxAddress, Slot> locks = new HashMap<>();

    private static final class Slot {
        final ReentrantLock opening = new ReentrantLock();
        volatile @Nullable Sandbox open;
        int interested;
        int sharers;
        /** What is being done to it by the one who claims it alone, as in "it is being paused". */
        @Nullable
        String activity;
    }

    /** A claim on one address. */
    final class Hold implements AutoCloseable {
        final SandboxAddress address;
        private final Slot slot;
        private boolean exclusive;
        private boolean sharing;
        private boolean released;

        private Hold(SandboxAddress address) {
            this.address = address;
            slot = locks.computeIfAbsent(address, unused -> new Slot());
            slot.interested++;
        }

        Optional<Sandbox> open() {
            return Optional.ofNullable(slot.open);
        }

        void set(@Nullable Sandbox sandbox) {
            slot.open = sandbox;
        }

        /** Keeps two sharers from both opening the sandbox. */
        ReentrantLock opening() {
            return slot.opening;
        }

        /** For a {@linkplain #claim claim}. Returns whether those who were sharing the sandbox have left. */
        boolean awaitAlone(Duration patience) throws InterruptedException {
            return await(this, () -> slot.sharers == 0, patience);
        }

        @Override
        public void close() {
            synchronized (SandboxLocks.this) {
                if (released) {
                    return;
                }
                released = true;
                slot.sharers -= sharing ? 1 : 0;
                slot.activity = exclusive ? null : slot.activity;
                if (--slot.interested == 0 && slot.open == null) {
                    locks.remove(address);
                }
                SandboxLocks.this.notifyAll();
            }
        }
    }

    Hold share(SandboxAddress address) throws InterruptedException {
        return share(address, SHARE_PATIENCE);
    }

    /** Throws a {@link Fault} that says what is being done to the sandbox, if that outlasts the patience. */
    synchronized Hold share(SandboxAddress address, Duration patience) throws InterruptedException {
        Hold hold = awaitUnclaimed(address, patience);
        hold.sharing = true;
        hold.slot.sharers++;
        return hold;
    }

    /** As {@link #share}, but from now on new calls wait. Those under way may go on: see {@link Hold#awaitAlone}. */
    synchronized Hold claim(SandboxAddress address, String activity, Duration patience) throws InterruptedException {
        Hold hold = awaitUnclaimed(address, patience);
        hold.exclusive = true;
        hold.slot.activity = activity;
        return hold;
    }

    /** Empty if others still use the sandbox after {@code patience}. */
    synchronized Optional<Hold> trySeize(SandboxAddress address, String activity, Duration patience)
            throws InterruptedException {
        Hold hold = new Hold(address);
        if (await(hold, () -> hold.slot.activity == null, patience)) {
            hold.exclusive = true;
            hold.slot.activity = activity;
            if (hold.awaitAlone(patience)) {
                return Optional.of(hold);
            }
        }
        hold.close();
        return Optional.empty();
    }

    private Hold awaitUnclaimed(SandboxAddress address, Duration patience) throws InterruptedException {
        Hold hold = new Hold(address);
        if (!await(hold, () -> hold.slot.activity == null, patience)) {
            hold.close();
            throw new Fault(
                    Fault.Code.BUSY,
                    "This sandbox is being " + hold.slot.activity + ". Nothing was done. Try again shortly.");
        }
        return hold;
    }

    /** An interrupt gives the hold up. */
    private synchronized boolean await(Hold hold, BooleanSupplier condition, Duration patience)
            throws InterruptedException {
        long deadline = System.nanoTime() + patience.toNanos();
        try {
            while (!condition.getAsBoolean() && deadline - System.nanoTime() > 0) {
                TimeUnit.NANOSECONDS.timedWait(this, deadline - System.nanoTime());
            }
        } catch (InterruptedException e) {
            hold.close();
            throw e;
        }
        return condition.getAsBoolean();
    }

    synchronized List<Sandbox> allOpen() {
        return locks.values().stream()
                .flatMap(slot -> Optional.ofNullable(slot.open).stream())
                .toList();
    }

    synchronized Optional<Sandbox> peek(SandboxAddress address) {
        return Optional.ofNullable(locks.get(address)).map(slot -> slot.open);
    }
}
