package dev.bulkhead.runtime.jobs;

import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Allowance;
import java.security.SecureRandom;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;

/**
 * A server's jobs.
 *
 * @param <H> says where a job is at home, and so whose it is
 */
public final class Jobs<H> {
    private static final int MAX_RUNNING_AT_HOME = 128;
    private static final int MAX_RUNNING_FOR_TENANT = 512;
    private static final int MAX_RUNNING = 2048;

    /** How many ended jobs can still be asked about. Only those whose id was given out are kept. */
    private static final int MAX_ENDED = 1024;

    private static final SecureRandom RANDOM = new SecureRandom();

    /** A job and its home. */
    public record Entry<H>(H home, Job job) {}

    private final Map<String, Entry<H>> entries = new HashMap<>();
    private final Deque<Entry<H>> ended = new ArrayDeque<>();
    private final Allowance running = new Allowance(MAX_RUNNING_FOR_TENANT, MAX_RUNNING);
    private final Function<H, String> tenantOf;

    public Jobs(Function<H, String> tenantOf) {
        this.tenantOf = tenantOf;
    }

    public static String newId() {
        return "job-" + HexFormat.of().toHexDigits(RANDOM.nextLong());
    }

    public synchronized Job start(String id, H home, Task task) {
        Optional<String> full = running(home).size() >= MAX_RUNNING_AT_HOME
                ? Optional.of("A sandbox runs " + MAX_RUNNING_AT_HOME)
                : running.take(tenantOf.apply(home), 1)
                        .map(bound -> bound == Allowance.Bound.TENANT
                                ? "A tenant runs " + MAX_RUNNING_FOR_TENANT
                                : "This server runs " + MAX_RUNNING);
        if (full.isPresent()) {
            throw new Fault(
                    Fault.Code.LIMIT_REACHED,
                    full.get() + " calls and jobs at once at most. Wait for one, or kill one.");
        }
        Entry<H> entry = new Entry<>(home, new Job(id, task));
        entries.put(id, entry);
        entry.job().start(() -> retire(entry));
        return entry.job();
    }

    private synchronized void retire(Entry<H> entry) {
        running.giveBack(tenantOf.apply(entry.home()), 1);
        // A paused job is stored with its sandbox, and comes back under the same id.
        if (entry.job().task().isPaused()) {
            entries.remove(entry.job().id(), entry);
            return;
        }
        ended.add(entry);
        if (ended.size() > MAX_ENDED) {
            Entry<H> oldest = ended.remove();
            entries.remove(oldest.job().id(), oldest);
        }
    }

    /** Drops a job that ended within the call that started it, so that nobody knows its id. */
    public synchronized void forget(Job job) {
        ended.remove(entries.remove(job.id()));
    }

    public synchronized Optional<Entry<H>> find(String id) {
        return Optional.ofNullable(entries.get(id))
                .filter(entry -> !entry.job().task().isPaused());
    }

    public synchronized List<Job> running(H home) {
        return entries.values().stream()
                .filter(entry -> entry.home().equals(home) && !entry.job().hasEnded())
                .map(Entry::job)
                .toList();
    }

    /** Kills the jobs at one home, and waits for them to end. */
    public void stopAll(H home) throws InterruptedException {
        List<Job> all = running(home);
        all.forEach(Job::requestStop);
        for (Job job : all) {
            job.stop();
        }
    }
}
