package dev.bulkhead.runtime.session;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.values.ByteSize;
import dev.bulkhead.runtime.fault.Fault;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.function.Supplier;

/** Bounds the sum of the memory limits of the running VMs, for the server and for each tenant. */
public final class MemoryBudget {
    /** Makes room by ending idle VMs. */
    public interface Reclaimer {
        /** Ends some of one tenant's, or of anyone's. Returns false when there are none left that it may end. */
        boolean freeMemory(Optional<String> tenant);
    }

    /** What ending a VM costs its user, least first. */
    public enum Loss {
        NOTHING,
        /** A hosted server is expected to be started again. */
        SERVER_MEMORY,
        PROCESSES_AND_VARIABLES
    }

    private final Supplier<Policy> server;
    private final Map<Loss, Reclaimer> reclaimers = new ConcurrentSkipListMap<>();
    private final Map<String, Long> byTenant = new HashMap<>();
    private long reserved;

    MemoryBudget(Supplier<Policy> server) {
        this.server = server;
    }

    /** They are asked in the order of their losses. */
    public void setReclaimer(Loss loss, Reclaimer reclaimer) {
        reclaimers.put(loss, reclaimer);
    }

    private boolean reclaim(Optional<String> tenant) {
        return reclaimers.values().stream().anyMatch(reclaimer -> reclaimer.freeMemory(tenant));
    }

    void reserve(String tenant, ByteSize memory) {
        while (!tryReserve(tenant, memory.bytes())) {
            boolean overQuota = isOverQuota(tenant, memory.bytes());
            if (!reclaim(overQuota ? Optional.of(tenant) : Optional.empty())) {
                String bound = overQuota
                        ? "your tenant's VMs may have " + quota(tenant).orElse(memory) + " in all (quotas.memory)"
                        : "this server's VMs may have " + total() + " in all (lifecycle.max-memory)";
                throw new Fault(
                        Fault.Code.LIMIT_REACHED,
                        "There is no room for another VM of " + memory + ": " + bound
                                + ", and the running ones are in use. Try again when a job has ended, or pause a sandbox.");
            }
        }
    }

    /** Ends idle VMs until the bounds hold again, as they may not after a change of policy. */
    public void enforce() {
        for (String tenant : tenants()) {
            for (boolean freed = true; freed && isOverQuota(tenant, 0); ) {
                freed = reclaim(Optional.of(tenant));
            }
        }
        for (boolean freed = true; freed && isOverTotal(0); ) {
            freed = reclaim(Optional.empty());
        }
    }

    private synchronized List<String> tenants() {
        return List.copyOf(byTenant.keySet());
    }

    private synchronized boolean tryReserve(String tenant, long bytes) {
        boolean fits = !isOverQuota(tenant, bytes) && !isOverTotal(bytes);
        add(tenant, fits ? bytes : 0);
        return fits;
    }

    private synchronized boolean isOverTotal(long more) {
        return reserved + more > total().bytes();
    }

    private synchronized boolean isOverQuota(String tenant, long more) {
        return quota(tenant)
                .filter(most -> byTenant.getOrDefault(tenant, 0L) + more > most.bytes())
                .isPresent();
    }

    private ByteSize total() {
        return server.get().lifecycle().maxMemory();
    }

    /** The server's own trial VM is no tenant's. */
    private Optional<ByteSize> quota(String tenant) {
        return tenant.isEmpty()
                ? Optional.empty()
                : server.get().operations().quotasOf(tenant).memory();
    }

    void release(String tenant, ByteSize memory) {
        add(tenant, -memory.bytes());
    }

    private synchronized void add(String tenant, long bytes) {
        reserved += bytes;
        byTenant.merge(tenant, bytes, Long::sum);
        byTenant.remove(tenant, 0L);
    }
}
