package dev.bulkhead.runtime.usage;

import static dev.bulkhead.runtime.usage.UsageQuery.ALL;
import static java.nio.file.StandardOpenOption.APPEND;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.bulkhead.policy.Prices;
import dev.bulkhead.runtime.fixtures.SetClock;
import dev.bulkhead.runtime.usage.UsageQuery.Grouping;
import dev.bulkhead.runtime.usage.UsageQuery.Period;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class UsageTest {
    private static final long GIB = 1L << 30;
    private static final Account BOX = new Account("acme", "u1", "box", false);
    private static final Account SNAPSHOT = new Account("acme", "u2", "box", true);
    private static final Account OTHER = new Account("other", "u1", "böx\n", false);
    private static final Instant START = Instant.parse("2026-01-31T22:00:00Z");

    @TempDir
    Path state;

    private final SetClock clock = new SetClock(START.toString());
    private UsageLog log;

    @BeforeEach
    void makeLog() {
        log = new UsageLog(state, clock);
    }

    private UsageReport report(UsageQuery query) throws IOException {
        return UsageReport.read(state, query, clock.instant());
    }

    private static Instant minute(long count) {
        return START.plusSeconds(60 * count);
    }

    private UsageFiles files() throws IOException {
        return UsageFiles.in(UsageFiles.folderIn(state));
    }

    @Test
    void anEmptyFolderHasAnEmptyReportAndStaysEmpty() throws IOException {
        assertThat(report(ALL).rows()).isEmpty();
        assertThat(state).isEmptyDirectory();
    }

    @Test
    void aSpanIsSharedAmongItsHoursAndAPauseCostsOnlyStorage() throws IOException {
        log.ran(BOX, minute(59), minute(62), 2, GIB / 2, 100, 7);
        log.stores(BOX, minute(30), 2 * GIB);
        clock.advance(Duration.ofMinutes(195));
        assertThat(report(ALL.by(Grouping.SANDBOX, Period.HOUR)).rows())
                .extracting(row -> row.start() + " " + row.amounts().vcpuSeconds() + " "
                        + row.amounts().memoryGibSeconds() + " " + row.amounts().storageGibHours() + " "
                        + row.amounts().sentBytes())
                .containsExactly(
                        "2026-01-31T22:00:00Z 120.000 30.000 1.000000 0",
                        "2026-01-31T23:00:00Z 240.000 60.000 2.000000 100",
                        "2026-02-01T00:00:00Z 0.000 0.000 2.000000 0",
                        "2026-02-01T01:00:00Z 0.000 0.000 0.500000 0");
        assertThat(report(ALL.by(Grouping.TOTAL, Period.MONTH)).rows())
                .extracting(row -> row.start() + " " + row.amounts().storageGibHours())
                .containsExactly("2026-01-01T00:00:00Z 3.000000", "2026-02-01T00:00:00Z 2.500000");
    }

    @Test
    void rowsAreGroupedAndFiltered() throws IOException {
        for (Account account : List.of(OTHER, SNAPSHOT, BOX)) {
            log.ran(account, minute(0), minute(1), 1, 0, 0, 0);
        }
        assertThat(report(ALL).rows()).extracting(UsageReport.Row::account).containsExactly(BOX, SNAPSHOT, OTHER);
        assertThat(report(ALL.by(Grouping.TENANT, Period.WHOLE)).rows())
                .extracting(row -> row.account().tenant() + " " + row.amounts().vcpuSeconds())
                .containsExactly("acme 120.000", "other 60.000");
        assertThat(report(ALL.only("acme", "u1", "")).rows())
                .extracting(UsageReport.Row::account)
                .containsExactly(BOX);
    }

    @Test
    void costIsExactWithOneRounding() throws IOException {
        log.ran(BOX, minute(0), minute(20), 1, 3 * GIB, 3 * GIB, 100 * GIB);
        log.stores(BOX, minute(0), 8192 * GIB);
        log.stores(BOX, minute(730 * 60), 0);
        clock.advance(Duration.ofDays(60));
        BigDecimal tenth = new BigDecimal("0.1");
        assertThat(report(ALL).total().cost(new Prices("USD", tenth, tenth, tenth, tenth)))
                .hasToString("819.633333");
    }

    @Test
    void foldingChangesNoFigureAndNeighbouringRangesAddUp() throws IOException {
        UsageLog unfolded = new UsageLog(state.resolve("twin"), new SetClock(START.toString()));
        Random random = new Random(6);
        for (int i = 0; i < 300; i++) {
            clock.advance(Duration.ofSeconds(random.nextInt(i % 50 == 0 ? 400_000 : 3000)));
            Account account = List.of(BOX, SNAPSHOT, OTHER).get(random.nextInt(3));
            Instant before = clock.instant().minusMillis(random.nextInt(900_000));
            long bytes = random.nextInt(4) * (GIB + 1);
            for (UsageLog each : List.of(log, unfolded)) {
                if (i % 3 == 0) {
                    each.stores(account, before, bytes);
                } else {
                    each.ran(account, before, clock.instant(), 2, GIB, bytes, 1);
                }
            }
        }
        assertThat(files().journals()).hasSize(1);
        assertThat(files().sums()).hasSizeGreaterThan(5);
        for (Period period : Period.values()) {
            Instant cut = minute(random.nextInt(20_000));
            UsageQuery later = ALL.by(Grouping.SANDBOX, period).between(cut, Instant.MAX);
            assertThat(report(later)).isEqualTo(UsageReport.read(state.resolve("twin"), later, clock.instant()));
            assertThat(report(later)
                            .total()
                            .plus(report(ALL.between(START, cut)).total()))
                    .isEqualTo(report(ALL.between(START, Instant.MAX)).total());
        }
    }

    @Test
    void aKillWhileFoldingCountsNothingTwice() throws IOException {
        log.ran(BOX, minute(0), minute(1), 1, 0, 0, 0);
        Path journal = files().journals().get(0);
        byte[] content = Files.readAllBytes(journal);
        clock.advance(Duration.ofDays(1));
        log.ran(BOX, minute(1), minute(2), 1, 0, 0, 0);
        assertThat(journal).doesNotExist();
        Files.write(journal, content);
        assertThat(report(ALL).total().vcpuSeconds()).isEqualByComparingTo("120");
    }

    @Test
    void aTornLineIsCountedAsSuchAndSpoilsNoOther() throws IOException {
        log.ran(BOX, minute(0), minute(1), 1, 0, 0, 0);
        Files.writeString(files().journals().get(0), "{\"v\":1,\"kind\":\"ran\",\"ten", APPEND);
        log.ran(BOX, minute(1), minute(2), 1, 0, 0, 0);
        clock.advance(Duration.ofDays(1));
        log.ran(BOX, minute(2), minute(3), 1, 0, 0, 0);
        assertThat(report(ALL).total().vcpuSeconds()).isEqualByComparingTo("180");
        assertThat(report(ALL).damagedLines()).isEqualTo(1);
    }

    @Test
    void aDamagedFileOfSumsIsCountedAndTheOtherDaysAreStillReported() throws IOException {
        for (int day = 0; day < 3; day++) {
            log.ran(BOX, minute(day), minute(day + 1), 1, 0, 0, 0);
            clock.advance(Duration.ofDays(1));
        }
        Files.writeString(files().sums().get(0), "");
        assertThat(report(ALL).total().vcpuSeconds()).isEqualByComparingTo("120");
        assertThat(report(ALL).damagedLines()).isEqualTo(1);
    }

    @Test
    void aNewerFormatIsRefused() throws IOException {
        log.stores(BOX, START, 1);
        Files.writeString(files().journals().get(0), "{\"v\":2}\n", APPEND);
        assertThatThrownBy(() -> report(ALL)).hasMessageContaining("Upgrade Bulkhead");
    }
}
