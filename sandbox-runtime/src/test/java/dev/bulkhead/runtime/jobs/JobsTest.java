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
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;

class JobsTest {
    /** A home is a tenant's name, a slash and a sandbox's. */
    private final Jobs<String> jobs = new Jobs<>(home -> home.split("/", 2)[0]);

    private record Sized(long size) implements Task.Report {
        @Override
        public Optional<String> job() {
            return Optional.empty();
        }
    }

    private interface Work {
        void run() throws InterruptedException;
    }

    private static Task task(long reportSize, Work work) {
        return new Task() {
            @Override
            public void run(Consumer<String> progress) throws InterruptedException {
                work.run();
            }

            @Override
            public Report report(Optional<String> job, String status) {
                return new Sized(reportSize);
            }
        };
    }

    private static Task endless() {
        return task(0, () -> new CountDownLatch(1).await());
    }

    private Job runToEnd(String home, Task task) throws InterruptedException {
        Job job = jobs.start(Jobs.newId(), home, "", task);
        job.await(Duration.ofMinutes(1), running -> false, Duration.ZERO, step -> {});
        return job;
    }

    @Test
    void aTenantsJobsPushOutOnlyItsOwnResults() throws Exception {
        Job quiet = runToEnd("blue/a", task(0, () -> {}));
        Job first = runToEnd("red/a", task(0, () -> {}));
        Job second = runToEnd("red/a", task(0, () -> {}));
        for (int i = 1; i < EndedJobs.MAX_FOR_TENANT; i++) {
            runToEnd("red/b", task(0, () -> {}));
        }
        assertThat(jobs.homeOf(first.id())).isEmpty();
        assertThat(jobs.homeOf(second.id())).contains("red/a");
        assertThat(jobs.find("blue/a", quiet.id())).contains(quiet);
        assertThat(jobs.find("red/a", quiet.id())).isEmpty();
    }

    @Test
    void largeResultsCostThoseWhoKeepTheMost() throws Exception {
        Job quiet = runToEnd("quiet/a", task(100, () -> {}));
        long large = EndedJobs.MAX_BYTES_FOR_TENANT / 3;
        int tenants = (int) (2 * EndedJobs.MAX_BYTES / EndedJobs.MAX_BYTES_FOR_TENANT);
        long kept = 0;
        for (int i = 0; i < 5 * tenants; i++) {
            runToEnd("t" + i % tenants + "/a", task(large, () -> {}));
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
        Job failed = runToEnd("red/a", task(0, () -> {
            throw new StackOverflowError();
        }));
        failed.whenEnded(AuditScope.SERVER, events::add);
        runToEnd("red/a", task(0, () -> {})).whenEnded(AuditScope.SERVER, events::add);

        assertThat(events).extracting(event -> event.data().get("outcome")).containsExactly("error", "ok");
        assertThat(events.get(0).data()).containsEntry("error", "internal");
        assertThatThrownBy(failed::report).hasCauseInstanceOf(StackOverflowError.class);
    }

    @Test
    void aJobThatWasPausedComesBackOverTheLimitAndTheNewOneIsRefused() throws Exception {
        jobs.start(Jobs.newId(), "red/a", "", endless());
        for (int i = 1; i < Jobs.MAX_RUNNING_AT_HOME; i++) {
            jobs.resume(Jobs.newId(), "red/a", "", endless());
        }
        jobs.requireWithinLimit("red/a");
        assertThatThrownBy(() -> jobs.start(Jobs.newId(), "red/a", "", endless()))
                .hasMessageContaining("A sandbox runs 128");

        jobs.resume(Jobs.newId(), "red/a", "", endless());
        assertThatThrownBy(() -> jobs.requireWithinLimit("red/a")).hasMessageContaining("A sandbox runs 128");
        assertThatThrownBy(() -> jobs.requireRoom("red/b", Jobs.MAX_RUNNING_FOR_TENANT))
                .hasMessageContaining("A tenant runs 512");
        jobs.requireRoom("blue/a", Jobs.MAX_RUNNING_FOR_TENANT);

        jobs.stopAll("red/a", "the test is over");
        jobs.requireRoom("red/b", Jobs.MAX_RUNNING_FOR_TENANT);
        assertThatThrownBy(jobs.ended("red/a").get(0)::report).hasMessageEndingWith("because the test is over.");
    }
}
