package dev.bulkhead.runtime.jobs;

import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.TenantLimit;
import java.security.SecureRandom;
import java.util.Collection;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.LongSupplier;
import java.util.function.Predicate;

/**
 * A server's jobs.
 *
 * @param <H> says where a job is at home, and so whose it is
 */
public final class Jobs<H> {
    static final int MAX_RUNNING_AT_HOME = 128;
    static final int MAX_RUNNING_FOR_TENANT = 512;
    private static final int MAX_RUNNING = 2048;
    private static final SecureRandom RANDOM = new SecureRandom();

    private record Entry<H>(H home, Job job) {}

    private final Map<String, Entry<H>> entries = new LinkedHashMap<>();
    /** The jobs of sandboxes that are being paused or resumed, which are neither here nor on disk for a moment. */
    private final Map<String, H> inTransit = new HashMap<>();

    private final EndedJobs ended = new EndedJobs();
    private final TenantLimit running = new TenantLimit(MAX_RUNNING_FOR_TENANT, MAX_RUNNING);
    private final Function<H, String> tenantOf;

    private final LongSupplier nanoTime;

    public Jobs(Function<H, String> tenantOf, LongSupplier nanoTime) {
        this.nanoTime = nanoTime;
        this.tenantOf = tenantOf;
    }

    public static String newId() {
        return "job-" + HexFormat.of().toHexDigits(RANDOM.nextLong());
    }

    /** {@code token} is the id of the stored token that asks, or empty.  */
    public synchronized Job start(String id, H home, String token, Task task, Task.Work work) {
        try {
            requireAtMost(home, MAX_RUNNING_AT_HOME - 1);
            requireRoom(home, 1);
        } catch (Fault full) {
            task.release();
            throw full;
        }
        return resume(id, home, token, task, work);
    }

    /** Takes back a job that was paused. It is never refused, since that would lose it: ask {@link #requireRoom} first. */
    public synchronized Job resume(String id, H home, String token, Task task, Task.Work work) {
        running.takeRegardless(tenantOf.apply(home), 1);
        Entry<H> entry = new Entry<>(home, new Job(id, token, task, nanoTime));
        entries.put(id, entry);
        entry.job().start(work, () -> retire(entry));
        return entry.job();
    }

    /** Throws unless the tenant and the server have room for so many more. */
    public synchronized void requireRoom(H home, int count) {
        Optional<TenantLimit.Bound> bound = count == 0 ? Optional.empty() : running.take(tenantOf.apply(home), count);
        if (bound.isPresent()) {
            throw full(
                    bound.get() == TenantLimit.Bound.TENANT
                            ? "A tenant runs " + MAX_RUNNING_FOR_TENANT
                            : "This server runs " + MAX_RUNNING);
        }
        running.giveBack(tenantOf.apply(home), count);
    }

    /** For a job that has been started, and has then woken its sandbox with the jobs that were paused there. */
    public void requireWithinLimit(H home) {
        requireAtMost(home, MAX_RUNNING_AT_HOME);
    }

    private void requireAtMost(H home, int most) {
        if (running(home).size() > most) {
            throw full("A sandbox runs " + MAX_RUNNING_AT_HOME);
        }
    }

    private static Fault full(String bound) {
        return new Fault(
                Fault.Code.LIMIT_REACHED, bound + " calls and jobs at once at most. Wait for one, or kill one.");
    }

    private synchronized void retire(Entry<H> entry) {
        running.giveBack(tenantOf.apply(entry.home()), 1);
        // A paused job is stored with its sandbox, and comes back under the same id.
        if (entry.job().task().isPaused()) {
            entries.remove(entry.job().id(), entry);
        } else {
            keep(entry);
        }
    }

    private void keep(Entry<H> entry) {
        long size = entry.job().result().orElseThrow() instanceof JobResult.Reported last
                ? last.report().size()
                : 0;
        ended.add(tenantOf.apply(entry.home()), entry.job().id(), size).forEach(entries::remove);
    }

    /** Takes in the result of a job that was stored with its sandbox, unless the job is still known. */
    public synchronized void addEnded(String id, H home, JobResult result) {
        Entry<H> entry = new Entry<>(home, Job.endedEarlier(id, result));
        if (entries.putIfAbsent(id, entry) == null) {
            keep(entry);
        }
    }

    /** Drops a job that ended within the call that started it, so that nobody knows its id. */
    public synchronized void forget(Job job) {
        Entry<H> entry = entries.remove(job.id());
        if (entry != null) {
            ended.remove(tenantOf.apply(entry.home()), job.id());
        }
    }

    /** Lets {@link #homeOf} find these jobs until {@link #endTransit}. */
    public synchronized void beginTransit(H home, Collection<String> ids) {
        ids.forEach(id -> inTransit.put(id, home));
    }

    public synchronized void endTransit(H home) {
        inTransit.values().removeIf(home::equals);
    }

    public synchronized Optional<H> homeOf(String id) {
        return Optional.ofNullable(entries.get(id)).map(Entry::home).or(() -> Optional.ofNullable(inTransit.get(id)));
    }

    /** Empty for a job that is paused. */
    public synchronized Optional<Job> find(H home, String id) {
        return Optional.ofNullable(entries.get(id))
                .filter(entry -> entry.home().equals(home))
                .map(Entry::job)
                .filter(job -> !job.task().isPaused());
    }

    public List<Job> running(H home) {
        return select(entry -> entry.home().equals(home) && entry.job().result().isEmpty());
    }

    public List<Job> allRunning() {
        return select(entry -> entry.job().result().isEmpty());
    }

    /** In the order in which they began. */
    public List<Job> ended(H home) {
        return select(entry -> entry.home().equals(home) && entry.job().result().isPresent());
    }

    private synchronized List<Job> select(Predicate<Entry<H>> wanted) {
        return entries.values().stream()
                .filter(wanted)
                .map(Entry::job)
                .filter(job -> !job.task().isPaused())
                .toList();
    }

    /** Kills some of a home's jobs, and waits for them to end. {@code cause} ends "... because". */
    public void stop(H home, Predicate<Task> which, String cause) throws InterruptedException {
        List<Job> all =
                running(home).stream().filter(job -> which.test(job.task())).toList();
        all.forEach(job -> job.requestStop(cause));
        for (Job job : all) {
            job.stop(cause);
        }
    }

    public void stopAll(H home, String cause) throws InterruptedException {
        stop(home, task -> true, cause);
    }
}
