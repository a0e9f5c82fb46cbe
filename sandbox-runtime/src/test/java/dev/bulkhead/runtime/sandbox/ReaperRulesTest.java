package dev.bulkhead.runtime.sandbox;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.runtime.sandbox.ReaperRules.Due;
import dev.bulkhead.runtime.sandbox.ReaperRules.Use;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ReaperRulesTest {
    private static final Instant START = Instant.parse("2026-01-01T00:00:00Z");
    private static final Duration PAUSE_AFTER = Duration.ofMinutes(5);

    private Instant now = START;
    private final ReaperRules rules = new ReaperRules(() -> now);

    private static Use use(long usedAtSecond, boolean hasJobs, boolean losesMemory) {
        return new Use(START.plusSeconds(usedAtSecond), START.plusSeconds(3600), PAUSE_AFTER, hasJobs, losesMemory);
    }

    private List<Due> dueAtSeconds(Use use, long... seconds) {
        List<Due> due = new ArrayList<>();
        for (long second : seconds) {
            now = START.plusSeconds(second);
            due.add(rules.dueFor(use));
        }
        return due;
    }

    @Test
    void anUnusedSandboxIsHaltedThenPausedThenRemoved() {
        assertThat(dueAtSeconds(use(0, false, false), 3, 4, 300, 301, 3600, 3601))
                .containsExactly(Due.NOTHING, Due.HALT, Due.HALT, Due.PAUSE, Due.PAUSE, Due.EXPIRE);
    }

    @Test
    void aJobKeepsItRunningButNotPastItsExpiry() {
        assertThat(dueAtSeconds(use(0, true, false), 4, 301, 3601))
                .containsExactly(Due.NOTHING, Due.NOTHING, Due.EXPIRE);
    }

    @Test
    void roomIsMadeByTheOldestThatCanBeSavedAndOnlyThenByOneThatCannot() {
        List<Use> inOrder =
                List.of(use(20, false, false), use(30, false, false), use(1, false, true), use(2, false, true));

        assertThat(Stream.of(3, 1, 2, 0).map(inOrder::get).sorted(ReaperRules.PAUSE_ORDER))
                .containsExactlyElementsOf(inOrder);
    }

    @Test
    void shortSpansMakeShortRounds() {
        assertThat(ReaperRules.roundFor(Stream.of(PAUSE_AFTER))).hasSeconds(15);
        assertThat(ReaperRules.roundFor(Stream.of(PAUSE_AFTER, Duration.ofSeconds(2))))
                .hasMillis(500);
    }
}
