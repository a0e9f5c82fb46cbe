package dev.bulkhead.runtime.audit.export;

import dev.bulkhead.policy.values.Durations;
import dev.bulkhead.runtime.audit.AuditCursor;
import dev.bulkhead.runtime.audit.AuditFilter;
import dev.bulkhead.runtime.audit.AuditReader;
import dev.bulkhead.runtime.audit.AuditRecord;
import dev.bulkhead.runtime.fault.Fault;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/** One run of an export: batches in order, and the bookmark moves only past what has been delivered. */
public final class AuditExport {
    private static final int RECORDS_IN_A_BATCH = 512;
    private static final int BYTES_IN_A_BATCH = 1 << 20;
    private static final Duration POLL = Duration.ofMillis(500);
    private static final Duration FIRST_WAIT = Duration.ofMillis(250);
    private static final Duration LONGEST_BACKOFF = Duration.ofSeconds(30);
    private static final Duration LONGEST_WAIT = Duration.ofHours(1);

    private final AuditReader log;
    private final AuditFilter filter;
    private final Optional<ExportCursor> bookmark;
    private final Consumer<String> warnings;
    private final CountDownLatch stopped = new CountDownLatch(1);
    private long delivered;

    public AuditExport(
            AuditReader log, AuditFilter filter, Optional<ExportCursor> bookmark, Consumer<String> warnings) {
        this.log = log;
        this.filter = filter;
        this.bookmark = bookmark;
        this.warnings = warnings;
    }

    /** Ends the run once the batch that is on its way has been answered and noted. */
    public void stop() {
        stopped.countDown();
    }

    /**
     * Returns how many records were delivered.
     *
     * @param patience for how long one batch is tried; when following, it is tried without end
     */
    public long run(ExportDestination destination, boolean follow, Duration patience)
            throws IOException, InterruptedException {
        long seq = bookmark.isPresent() ? bookmark.get().position(log) : 0;
        // Records that the filter leaves out move the bookmark too.
        AuditFilter read = bookmark.isPresent() ? AuditFilter.ALL.between(filter.since(), filter.until()) : filter;
        try (AuditCursor cursor = log.after(seq, read)) {
            while (stopped.getCount() > 0) {
                List<AuditRecord> batch = nextBatch(cursor);
                if (batch.isEmpty()) {
                    if (!follow) {
                        break;
                    }
                    pause(POLL);
                    continue;
                }
                if (bookmark.isPresent()) {
                    cursor.sync();
                    seq = noteHoles(seq, batch);
                }
                deliver(destination, batch, follow ? Optional.empty() : Optional.of(patience));
            }
        }
        return delivered;
    }

    private static List<AuditRecord> nextBatch(AuditCursor cursor) throws IOException {
        List<AuditRecord> batch = new ArrayList<>();
        for (long bytes = 0; batch.size() < RECORDS_IN_A_BATCH && bytes < BYTES_IN_A_BATCH; ) {
            Optional<AuditRecord> next = cursor.next();
            if (next.isEmpty()) {
                break;
            }
            batch.add(next.get());
            bytes += next.get().line().length();
        }
        return batch;
    }

    private long noteHoles(long before, List<AuditRecord> batch) {
        long last = before;
        for (AuditRecord record : batch) {
            if (last > 0 && record.seq() > last + 1) {
                warnings.accept("Records " + (last + 1) + " to " + (record.seq() - 1)
                        + " are not exported: they are out of the time range, or no longer in the log.");
            }
            last = record.seq();
        }
        return last;
    }

    private void deliver(ExportDestination destination, List<AuditRecord> batch, Optional<Duration> patience)
            throws IOException, InterruptedException {
        List<AuditRecord> left = batch.stream().filter(filter::matches).toList();
        Duration backoff = FIRST_WAIT;
        long start = System.nanoTime();
        while (!left.isEmpty()) {
            try {
                int count = destination.deliver(left);
                delivered += count;
                if (count < left.size()) {
                    mark(left.get(count - 1));
                }
                left = left.subList(count, left.size());
            } catch (ExportDestination.Retry retry) {
                Duration wait = waitFor(retry, backoff);
                if (patience.isPresent()
                        && wait.plusNanos(System.nanoTime() - start).compareTo(patience.get()) > 0) {
                    throw new Fault(
                            Fault.Code.BUSY,
                            retry.getMessage() + ". The export gave up, and the next run begins at record "
                                    + left.get(0).seq() + ".",
                            retry);
                }
                warnings.accept(retry.getMessage() + ". Trying again in " + Durations.format(wait) + ".");
                pause(wait);
                backoff = Collections.min(List.of(backoff.multipliedBy(2), LONGEST_BACKOFF));
            }
            if (!left.isEmpty() && stopped.getCount() == 0) {
                return;
            }
        }
        mark(batch.get(batch.size() - 1));
    }

    private static Duration waitFor(ExportDestination.Retry retry, Duration backoff) {
        long jittered = backoff.toMillis() + ThreadLocalRandom.current().nextLong(backoff.toMillis() / 2);
        return Duration.ofMillis(Math.min(
                LONGEST_WAIT.toMillis(), Math.max(jittered, retry.leastWait().toMillis())));
    }

    private void mark(AuditRecord record) throws IOException {
        if (bookmark.isPresent()) {
            bookmark.get().moveTo(record);
        }
    }

    private void pause(Duration time) throws InterruptedException {
        var unused = stopped.await(time.toMillis(), TimeUnit.MILLISECONDS);
    }
}
