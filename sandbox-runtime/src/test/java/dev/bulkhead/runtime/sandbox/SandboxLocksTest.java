package dev.bulkhead.runtime.sandbox;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.runtime.sandbox.SandboxState.Move;
import dev.bulkhead.runtime.sandbox.store.Owner;
import dev.bulkhead.runtime.sandbox.store.SandboxAddress;
import dev.bulkhead.runtime.sandbox.store.SandboxName;
import dev.bulkhead.runtime.sandbox.store.SandboxOwnership;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;

class SandboxLocksTest {
    private static final SandboxAddress WORK = new SandboxAddress(new Owner("team", "user"), new SandboxName("work"));
    private static final SandboxAddress OTHER = new SandboxAddress(WORK.owner(), new SandboxName("other"));
    private static final Duration HOUR = Duration.ofHours(1);

    private final AtomicLong now = new AtomicLong();
    /** Released each time that a wait looks at the clock. */
    private final Semaphore looks = new Semaphore(0);

    private final SandboxLocks locks = new SandboxLocks(() -> {
        long time = now.get();
        looks.release();
        return time;
    });

    private static final class FakeClaim implements SandboxOwnership.Claim {
        boolean closed;

        @Override
        public long epoch() {
            return 1;
        }

        @Override
        public boolean isCurrent() {
            return !closed;
        }

        @Override
        public void close() {
            closed = true;
        }
    }

    /** Returns once the step waits. */
    private <T> CompletableFuture<T> waiting(Threads.Step<T> step) throws InterruptedException {
        looks.drainPermits();
        CompletableFuture<T> result = Threads.submit("test", step);
        assertThat(looks.tryAcquire(2, 1, TimeUnit.MINUTES)).isTrue();
        assertThat(result).isNotDone();
        return result;
    }

    @Test
    void anExclusiveLeaseWaitsForTheCallsUnderWayAndNewCallsWaitForIt() throws Exception {
        SandboxLease first = locks.share(WORK);
        SandboxLease second = locks.share(WORK);
        SandboxLease pause = locks.exclude(WORK, "paused", Duration.ZERO);
        locks.share(OTHER, Duration.ZERO).close();
        CompletableFuture<SandboxLease> late = waiting(() -> locks.share(WORK));

        first.close();
        first.close();
        assertThat(pause.awaitSoleUse(Duration.ZERO)).isFalse();
        second.close();
        assertThat(pause.awaitSoleUse(Duration.ZERO)).isTrue();
        assertThat(late).isNotDone();
        pause.close();
        assertThat(late.join().address).isEqualTo(WORK);
    }

    @Test
    void aWaitThatOutlastsItsPatienceSaysWhatIsBeingDone() throws Exception {
        SandboxLease copy = locks.exclude(WORK, "copied", Duration.ZERO);
        CompletableFuture<SandboxLease> call = waiting(() -> locks.share(WORK, HOUR));

        now.addAndGet(HOUR.toNanos());

        assertThatThrownBy(call::join).hasMessageContaining("This sandbox is being copied");
        copy.close();
        assertThat(locks.trySoleUse(WORK, "paused", Duration.ZERO)).isPresent();
    }

    @Test
    void aTryForSoleUseThatFailsKeepsNobodyOut() throws Exception {
        try (SandboxLease unused = locks.share(WORK)) {
            assertThat(locks.trySoleUse(WORK, "paused", Duration.ZERO)).isEmpty();
            assertThat(locks.share(WORK, Duration.ZERO).address).isEqualTo(WORK);
        }
    }

    @Test
    void ofTwoCallsOneOpensAndIfThatFailsTheOtherTries() throws Exception {
        SandboxLease first = locks.share(WORK);
        SandboxLease second = locks.share(WORK);
        FakeClaim claim = new FakeClaim();
        assertThat(first.beginOpening()).isTrue();
        first.own(claim);
        CompletableFuture<Boolean> opens = waiting(second::beginOpening);

        first.move(Move.OPEN_FAILED);

        assertThat(claim.closed).isTrue();
        assertThat(opens.join()).isTrue();
        second.move(Move.OPENED);
        assertThat(first.beginOpening()).isFalse();
    }

    @Test
    void otherProcessesAreKeptOutFromTheOpeningToTheEndOfTheLeaseThatPauses() throws Exception {
        FakeClaim claim = new FakeClaim();
        try (SandboxLease call = locks.share(WORK)) {
            assertThat(call.beginOpening()).isTrue();
            call.own(claim);
            call.move(Move.OPENED);
            assertThatThrownBy(() -> call.move(Move.PAUSE)).hasMessageContaining("while others may use it");
        }
        try (SandboxLease pause =
                locks.trySoleUse(WORK, "paused", Duration.ZERO).orElseThrow()) {
            pause.move(Move.PAUSE);
            pause.move(Move.PAUSE_FAILED);
        }
        try (SandboxLease copy = locks.trySoleUse(WORK, "copied", Duration.ZERO).orElseThrow()) {
            copy.move(Move.PAUSE);
            copy.move(Move.PAUSED);
            assertThat(claim.closed).isFalse();
        }
        assertThat(claim.closed).isTrue();
    }
}
