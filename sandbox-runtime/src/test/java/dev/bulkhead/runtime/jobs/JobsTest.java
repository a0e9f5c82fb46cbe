package dev.bulkhead.runtime.jobs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.bulkhead.runtime.audit.AuditEvent;
import dev.bulkhead.runtime.audit.AuditScope;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;

class JobsTest {
    /** A home is a tenant's name, a slash and a sandbox's. */
    private final Jobs<String> jobs = new Jobs<>(home -> home.split("/", 2)[0], this::now);

    private final AtomicLong clock = new AtomicLong();

    private record Sized(long size) implements Task.Report {
        @Override
        public Optional<String> job() {
            return Optional.empty();
        }
    }

    private long now() {
        return clock.get();
    }

    private static Task task(long reportSize) {
        return (job, status) -> new Sized(reportSize);
    }

    private static Task.Work endless() {
        return progress -> new CountDownLatch(1).await();
    }

    private Job runToEnd(String home, long reportSize, Task.Work work) throws InterruptedException {
        Job job = jobs.start(Jobs.newId(), home, "", task(reportSize), work);
        job.await(Duration.ofMinutes(1), running -> false, Duration.ZERO, step -> {});
        return job;
    }

    @Test
    void aWaitEndsWithItsPatienceOrSoonAfterEnoughAndMeanwhileSaysThatTheJobRuns() throws Exception {
        Job job = jobs.start(Jobs.newId(), "red/a", "", task(0), endless());
        List<String> progress = new ArrayList<>();
        long step = Duration.ofSeconds(2).toNanos();

        job.await(Duration.ofSeconds(10), running -> clock.addAndGet(step) < 0, Duration.ZERO, progress::add);
        assertThat(Duration.ofNanos(now())).isBetween(Duration.ofSeconds(10), Duration.ofSeconds(12));
        assertThat(progress).containsExactly("Running");

        clock.set(0);
        job.await(Duration.ofHours(1), running -> clock.addAndGet(step) > 0, Duration.ofSeconds(4), progress::add);
        assertThat(Duration.ofNanos(now())).isBetween(Duration.ofSeconds(4), Duration.ofSeconds(6));
        assertThat(job.hasEnded()).isFalse();

        List<AuditEvent> events = new ArrayList<>();
        job.whenEnded(AuditScope.SERVER, events::add);
        clock.set(Duration.ofSeconds(90).toNanos());
        job.stop("");
        assertThat(events.get(0).data()).containsEntry("outcome", "cancelled").containsEntry("millis", 90_000L);
    }

    @Test
    void aJobBetweenMemoryAndDiskStillHasItsHome() {
        jobs.beginTransit("red/a", List.of("job-1"));
        assertThat(jobs.homeOf("job-1")).contains("red/a");
        assertThat(jobs.find("red/a", "job-1")).isEmpty();
        jobs.endTransit("red/a");
        assertThat(jobs.homeOf("job-1")).isEmpty();
    }

    @Test
    void aTenantsJobsPushOutOnlyItsOwnResults() throws Exception {
        Job quiet = runToEnd("blue/a", 0, progress -> {});
        Job first = runToEnd("red/a", 0, progress -> {});
        Job second = runToEnd("red/a", 0, progress -> {});
        for (int i = 1; i < EndedJobs.MAX_FOR_TENANT; i++) {
            runToEnd("red/b", 0, progress -> {});
        }
        assertThat(jobs.homeOf(first.id())).isEmpty();
        assertThat(jobs.homeOf(second.id())).contains("red/a");
        assertThat(jobs.find("blue/a", quiet.id())).contains(quiet);
        assertThat(jobs.find("red/a", quiet.id())).isEmpty();
    }

    @Test
    void largeResultsCostThoseWhoKeepTheMost() throws Exception {
        Job quiet = runToEnd("quiet/a", 100, progress -> {});
        long large = EndedJobs.MAX_BYTES_FOR_TENANT / 3;
        int tenants = (int) (2 * EndedJobs.MAX_BYTES / EndedJobs.MAX_BYTES_FOR_TENANT);
        long kept = 0;
        for (int i = 0; i < 5 * tenants; i++) {
            runToEnd("t" + i % tenants + "/a", large, progress -> {});
        }
        for (int i = 0; i < tenants; i++) {
            assertThat(jobs.ended("t" + i + "/a")).hasSizeBetween(1, 2);
            kept += large * jobs.ended("t" + i + "/a").size();
        }
        assertThat(kept).isLessThan(EndedJobs.MAX_BYTES);
        assertThat(jobs.ended("quiet/a")).containsExactly(quiet);
    }

    @Test
    void aJobThatEndsInAnErrorIsAuditedAndReportedAsAFailure() throws Exception {
        List<AuditEvent> events = new ArrayList<>();
        Job failed = runToEnd("red/a", 0, progress -> {
            throw new StackOverflowError();
        });
        failed.whenEnded(AuditScope.SERVER, events::add);
        runToEnd("red/a", 0, progress -> {}).whenEnded(AuditScope.SERVER, events::add);

        assertThat(events).extracting(event -> event.data().get("outcome")).containsExactly("error", "ok");
        assertThat(events.get(0).data()).containsEntry("error", "internal");
        assertThatThrownBy(failed::report).hasCauseInstanceOf(StackOverflowError.class);
    }

    @Test
    void aJobThatWasPausedComesBackOverTheLimitAndTheNewOneIsRefused() throws Exception {
        jobs.start(Jobs.newId(), "red/a", "", task(0), endless());
        for (int i = 1; i < Jobs.MAX_RUNNING_AT_HOME; i++) {
            jobs.resume(Jobs.newId(), "red/a", "", task(0), endless());
        }
        jobs.requireWithinLimit("red/a");
        assertThatThrownBy(() -> jobs.start(Jobs.newId(), "red/a", "", task(0), endless()))
                .hasMessageContaining("A sandbox runs 128");

        jobs.resume(Jobs.newId(), "red/a", "", task(0), endless());
        assertThatThrownBy(() -> jobs.requireWithinLimit("red/a")).hasMessageContaining("A sandbox runs 128");
        assertThatThrownBy(() -> jobs.requireRoom("red/b", Jobs.MAX_RUNNING_FOR_TENANT))
                .hasMessageContaining("A tenant runs 512");
        jobs.requireRoom("blue/a", Jobs.MAX_RUNNING_FOR_TENANT);

        jobs.stopAll("red/a", "the test is over");
        jobs.requireRoom("red/b", Jobs.MAX_RUNNING_FOR_TENANT);
        assertThatThrownBy(jobs.ended("red/a").get(0)::report).hasMessageEndingWith("because the test is over.");
    }
}
