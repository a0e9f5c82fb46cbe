package dev.bulkhead.runtime.sandbox;

import dev.bulkhead.policy.Quotas;
import dev.bulkhead.policy.values.ByteSize;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.sandbox.store.SandboxStore;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;

/** Holds each tenant's sandboxes and snapshots to {@code quotas.disk}. It is asked at every write that adds bytes. */
final class DiskQuota {
    /** How long another process's changes may go unseen. */
    private static final long TRUST_NANOS = Duration.ofSeconds(15).toNanos();

    private record Survey(long changes, long time, Map<Path, Long> bytesByFolder) {}

    private final Function<String, Quotas> quotasOfTenant;
    private final SandboxStore store;
    private final SandboxLocks locks;
    private final Map<String, Survey> surveys = new ConcurrentHashMap<>();

    DiskQuota(Function<String, Quotas> quotasOfTenant, SandboxStore store, SandboxLocks locks) {
        this.quotasOfTenant = quotasOfTenant;
        this.store = store;
        this.locks = locks;
    }

    void require(String tenant, long moreBytes) {
        Optional<String> obstacle = obstacle(tenant, moreBytes);
        if (obstacle.isPresent()) {
            throw new Fault(Fault.Code.LIMIT_REACHED, obstacle.get());
        }
    }

    Optional<String> obstacle(String tenant, long moreBytes) {
        Optional<ByteSize> quota = quotasOfTenant.apply(tenant).disk();
        try {
            return quota.isPresent() && moreBytes > quota.get().bytes() - used(tenant)
                    ? Optional.of(
                            "Your tenant's sandboxes and snapshots may take " + quota.get()
                                    + " in all (quotas.disk), and there is no room for this. Delete files, a sandbox or a snapshot.")
                    : Optional.empty();
        } catch (IOException e) {
            return Optional.of(
                    "Your tenant's use of disk could not be measured. The operator should check the state folder.");
        }
    }

    private long used(String tenant) throws IOException {
        Map<Path, Long> stored = survey(tenant).bytesByFolder();
        long used = stored.values().stream().mapToLong(Long::longValue).sum();
        for (Sandbox open : locks.allOpen()) {
            if (open.address.owner().tenant().equals(tenant)) {
                used += open.bytes() - stored.getOrDefault(open.layout.folder(), 0L);
            }
        }
        return used;
    }

    private Survey survey(String tenant) throws IOException {
        long changes = store.events.changes();
        Survey last = surveys.get(tenant);
        if (last != null && last.changes() == changes && System.nanoTime() - last.time() < TRUST_NANOS) {
            return last;
        }
        Map<Path, Long> bytes = new HashMap<>();
        for (SandboxStore.Kind kind : SandboxStore.Kind.values()) {
            store.ofTenant(kind, tenant).forEach((folder, manifest) -> bytes.put(folder, manifest.bytes));
        }
        Survey fresh = new Survey(changes, System.nanoTime(), bytes);
        surveys.put(tenant, fresh);
        return fresh;
    }
}
