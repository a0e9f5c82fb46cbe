package dev.bulkhead.runtime.session;

import dev.bulkhead.policy.ByteSize;
import dev.bulkhead.runtime.fault.Fault;
import java.util.function.BooleanSupplier;

/** Bounds the sum of the memory limits of a server's running VMs. */
final class MemoryBudget {
    private final ByteSize total;
    private final BooleanSupplier freeSome;
    private long reserved;

    /** {@code freeSome} ends some VMs, and returns false when there are none left that it may end. */
    MemoryBudget(ByteSize total, BooleanSupplier freeSome) {
        this.total = total;
        this.freeSome = freeSome;
    }

    void reserve(ByteSize memory) {
        while (!tryReserve(memory.bytes())) {
            if (!freeSome.getAsBoolean()) {
                throw new Fault(
                        Fault.Code.LIMIT_REACHED,
                        "There is no room for another VM of " + memory + ": this server's VMs may have " + total
                                + " in all (lifecycle.max-memory), and the running ones are in use. Try again when a"
                                + " job has ended, or pause a sandbox.");
            }
        }
    }

    private synchronized boolean tryReserve(long bytes) {
        boolean fits = reserved + bytes <= total.bytes();
        reserved += fits ? bytes : 0;
        return fits;
    }

    synchronized void release(ByteSize memory) {
        reserved -= memory.bytes();
    }
}
