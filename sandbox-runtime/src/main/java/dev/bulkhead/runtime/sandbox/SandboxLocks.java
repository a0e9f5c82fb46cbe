package dev.bulkhead.runtime.sandbox;

import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.sandbox.store.SandboxAddress;
import dev.bulkhead.runtime.sandbox.store.SandboxOwnership;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.LongSupplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Who, in this process, has a lease on which sandbox, and the state that each of those sandboxes is in. */
final class SandboxLocks {
    private static final Duration SHARE_PATIENCE = Duration.ofSeconds(35);
    /** A wait looks at the clock at least this often. */
    private static final long TICK = Duration.ofMillis(100).toNanos();

    /** It is there while the sandbox is open or has a lease. The locks' monitor guards it. */
    static final class Entry {
        SandboxState state = SandboxState.STORED;

        @Nullable
        Sandbox sandbox;
        /** Keeps other processes out. */
        SandboxOwnership.@Nullable Claim claim;
        /** What the holder of the exclusive lease is doing, as in "it is being paused". */
        @Nullable
        String activity;

        int leases;
        int sharers;
    }

    private final Map<SandboxAddress, Entry> entries = new HashMap<>();
    private final LongSupplier nanoTime;

    SandboxLocks(LongSupplier nanoTime) {
        this.nanoTime = nanoTime;
    }

    SandboxLease share(SandboxAddress address) throws InterruptedException {
        return share(address, SHARE_PATIENCE);
    }

    /** Throws a {@link Fault} that says what is being done to the sandbox, if that outlasts the patience. */
    synchronized SandboxLease share(SandboxAddress address, Duration patience) throws InterruptedException {
        Entry entry = enter(address, patience);
        entry.sharers++;
        return new SandboxLease(this, address, entry, false);
    }

    /** As {@link #share}, but from now on new calls wait. Those under way go on: see {@link SandboxLease#awaitSoleUse}. */
    synchronized SandboxLease exclude(SandboxAddress address, String activity, Duration patience)
            throws InterruptedException {
        Entry entry = enter(address, patience);
        entry.activity = activity;
        return new SandboxLease(this, address, entry, true);
    }

    /** Empty if others still use the sandbox after {@code patience}. */
    synchronized Optional<SandboxLease> trySoleUse(SandboxAddress address, String activity, Duration patience)
            throws InterruptedException {
        if (!await(() -> isUnclaimed(address), patience)) {
            return Optional.empty();
        }
        SandboxLease lease = exclude(address, activity, Duration.ZERO);
        if (lease.awaitSoleUse(patience)) {
            return Optional.of(lease);
        }
        lease.close();
        return Optional.empty();
    }

    private boolean isUnclaimed(SandboxAddress address) {
        Entry entry = entries.get(address);
        return entry == null || entry.activity == null;
    }

    private Entry enter(SandboxAddress address, Duration patience) throws InterruptedException {
        boolean free = await(() -> isUnclaimed(address), patience);
        Entry entry = entries.computeIfAbsent(address, unused -> new Entry());
        if (!free) {
            throw new Fault(
                    Fault.Code.BUSY,
                    "This sandbox is being " + entry.activity + ". Nothing was done. Try again shortly.");
        }
        entry.leases++;
        return entry;
    }

    synchronized void leave(SandboxAddress address, Entry entry, boolean exclusive) {
        if (exclusive) {
            entry.activity = null;
            disownIfStored(entry);
        } else {
            entry.sharers--;
        }
        if (--entry.leases == 0 && entry.state == SandboxState.STORED) {
            entries.remove(address);
        }
        notifyAll();
    }

    /** A sandbox that is not open is nobody's. */
    synchronized void disownIfStored(Entry entry) {
        if (entry.state == SandboxState.STORED && entry.claim != null) {
            entry.claim.close();
            entry.claim = null;
        }
    }

    /** Returns whether the condition has come true. It is tested under the monitor. */
    synchronized boolean await(BooleanSupplier condition, Duration patience) throws InterruptedException {
        long start = nanoTime.getAsLong();
        for (long left = patience.toNanos(); !condition.getAsBoolean() && left > 0; ) {
            TimeUnit.NANOSECONDS.timedWait(this, Math.min(left, TICK));
            left = patience.toNanos() - (nanoTime.getAsLong() - start);
        }
        return condition.getAsBoolean();
    }

    synchronized List<Sandbox> allOpen() {
        return entries.values().stream()
                .flatMap(entry -> Stream.ofNullable(entry.sandbox))
                .toList();
    }

    /** Without a lease, the sandbox may be paused at any moment. */
    synchronized Optional<Sandbox> peek(SandboxAddress address) {
        return Optional.ofNullable(entries.get(address)).map(entry -> entry.sandbox);
    }
}
