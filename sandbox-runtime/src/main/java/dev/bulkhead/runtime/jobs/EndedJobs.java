package dev.bulkhead.runtime.jobs;

import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * The ended jobs that can still be asked about. A tenant at its bound loses its own oldest. When the server is at its
 * bound, the tenant that keeps the most loses one, so a busy tenant never pushes out a quiet one's results.
 */
final class EndedJobs {
    static final int MAX_FOR_TENANT = 1024;
    static final long MAX_BYTES_FOR_TENANT = 64L << 20;
    static final long MAX_BYTES = 512L << 20;

    /** What a job costs beside its report, which bounds their number in all. */
    private static final long BYTES_OF_JOB = 8 << 10;

    private static final class Kept {
        final Map<String, Long> bytesById = new LinkedHashMap<>();
        long bytes;
    }

    private final Map<String, Kept> byTenant = new HashMap<>();
    private long bytes;

    /** Returns the ids of those that had to go. */
    List<String> add(String tenant, String id, long reportBytes) {
        Kept own = byTenant.computeIfAbsent(tenant, unused -> new Kept());
        long size = reportBytes + BYTES_OF_JOB;
        own.bytesById.put(id, size);
        own.bytes += size;
        bytes += size;
        List<String> dropped = new ArrayList<>();
        while (own.bytesById.size() > MAX_FOR_TENANT
                || (own.bytes > MAX_BYTES_FOR_TENANT && own.bytesById.size() > 1)) {
            dropped.add(dropOldest(own));
        }
        while (bytes > MAX_BYTES) {
            dropped.add(dropOldest(Collections.max(byTenant.values(), Comparator.comparingLong(kept -> kept.bytes))));
        }
        return dropped;
    }

    void remove(String tenant, String id) {
        Kept own = byTenant.get(tenant);
        if (own != null) {
            drop(own, id);
        }
    }

    private String dropOldest(Kept kept) {
        String id = kept.bytesById.keySet().iterator().next();
        drop(kept, id);
        return id;
    }

    private void drop(Kept kept, String id) {
        long size = Objects.requireNonNullElse(kept.bytesById.remove(id), 0L);
        kept.bytes -= size;
        bytes -= size;
        if (kept.bytesById.isEmpty()) {
            byTenant.values().remove(kept);
        }
    }
}
