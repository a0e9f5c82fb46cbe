package dev.bulkhead.runtime.sandbox;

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
final class Slots {
    private static final Duration SHARE_PATIENCE = Duration.ofSeconds(35);

    private final Map<Address, Slot> slots = new HashMap<>();

    private static final class Slot {
        final ReentrantLock opening = new ReentrantLock();
        volatile @Nullable Sandbox open;
        int interested;
        int sharers;
        boolean exclusive;
    }

    /** A claim on one address. */
    final class Hold implements AutoCloseable {
        final Address address;
        private final Slot slot;
        private boolean exclusive;
        private boolean sharing;
        private boolean released;

        private Hold(Address address) {
            this.address = address;
            slot = slots.computeIfAbsent(address, unused -> new Slot());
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

        @Override
        public void close() {
            synchronized (Slots.this) {
                if (released) {
                    return;
                }
                released = true;
                slot.sharers -= sharing ? 1 : 0;
                slot.exclusive &= !exclusive;
                if (--slot.interested == 0 && slot.open == null) {
                    slots.remove(address);
                }
                Slots.this.notifyAll();
            }
        }
    }

    synchronized Hold share(Address address) throws InterruptedException {
        Hold hold = new Hold(address);
        if (!await(hold, () -> !hold.slot.exclusive, SHARE_PATIENCE)) {
            throw new Fault(Fault.Code.BUSY, "This sandbox is being paused or copied. Try again shortly.");
        }
        hold.sharing = true;
        hold.slot.sharers++;
        return hold;
    }

    /** Empty if others still use the sandbox after {@code patience}. New calls wait meanwhile. */
    synchronized Optional<Hold> seize(Address address, Duration patience) throws InterruptedException {
        Hold hold = new Hold(address);
        if (!await(hold, () -> !hold.slot.exclusive, patience)) {
            return Optional.empty();
        }
        hold.exclusive = true;
        hold.slot.exclusive = true;
        return await(hold, () -> hold.slot.sharers == 0, patience) ? Optional.of(hold) : Optional.empty();
    }

    /** Gives the hold up unless the condition comes true. */
    private boolean await(Hold hold, BooleanSupplier condition, Duration patience) throws InterruptedException {
        long deadline = System.nanoTime() + patience.toNanos();
        try {
            while (!condition.getAsBoolean() && deadline - System.nanoTime() > 0) {
                TimeUnit.NANOSECONDS.timedWait(this, deadline - System.nanoTime());
            }
        } catch (InterruptedException e) {
            hold.close();
            throw e;
        }
        if (condition.getAsBoolean()) {
            return true;
        }
        hold.close();
        return false;
    }

    synchronized List<Sandbox> allOpen() {
        return slots.values().stream()
                .flatMap(slot -> Optional.ofNullable(slot.open).stream())
                .toList();
    }

    synchronized Optional<Sandbox> peek(Address address) {
        return Optional.ofNullable(slots.get(address)).map(slot -> slot.open);
    }
}
