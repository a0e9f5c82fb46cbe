package dev.bulkhead.runtime.mounts;

import dev.bulkhead.runtime.host.Errno;
import dev.bulkhead.runtime.host.TenantLimit;

/**
 * What one holder, such as a VM's file server, has of its tenant's allowance. The first of it is not counted, so that
 * ordinary work goes on even when others have taken all that there is.
 */
final class VmLimitShare implements AutoCloseable {
    private final TenantLimit shared;
    private final String tenant;
    private final long free;
    private long used;

    VmLimitShare(TenantLimit shared, String tenant, long free) {
        this.shared = shared;
        this.tenant = tenant;
        this.free = free;
    }

    /** For a VM that is nobody's. */
    static VmLimitShare unlimited() {
        return new VmLimitShare(new TenantLimit(0, 0), "", Long.MAX_VALUE);
    }

    static VmLimitShare none() {
        return new VmLimitShare(new TenantLimit(0, 0), "", 0);
    }

    /** Takes all of the amount, or nothing. */
    synchronized boolean take(long amount) {
        long more = counted(used + amount) - counted(used);
        if (more > 0 && shared.take(tenant, more).isPresent()) {
            return false;
        }
        used += amount;
        return true;
    }

    synchronized void giveBack(long amount) {
        long left = Math.max(0, used - amount);
        if (counted(used) > 0) {
            shared.giveBack(tenant, counted(used) - counted(left));
        }
        used = left;
    }

    /** For memory. Refuses the request if there is no room. */
    void requireBytes(long amount, String purpose) throws FileRefusal {
        if (!take(amount)) {
            throw new FileRefusal(
                    Errno.ENOMEM,
                    "The server has no memory left for your tenant to " + purpose
                            + ". Close files and folders, or pause a sandbox.");
        }
    }

    private long counted(long amount) {
        return Math.max(0, amount - free);
    }

    @Override
    public synchronized void close() {
        giveBack(used);
    }
}
