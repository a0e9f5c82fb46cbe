package dev.bulkhead.runtime.usage;

import static dev.bulkhead.runtime.usage.Amounts.HOUR;

import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.usage.UsageReport.Row;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.time.LocalDate;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;

/** Adds up the store for one query. */
final class UsageTotals {
    private static final int MOST_ROWS = 500_000;
    private static final Comparator<Row> ORDER = Comparator.comparing(Row::start)
            .thenComparing(row -> row.account().tenant())
            .thenComparing(row -> row.account().user())
            .thenComparing(row -> row.account().name())
            .thenComparing(row -> row.account().snapshot());

    private record Key(long firstHour, Account group) {}

    private final UsageQuery query;
    private final Instant now;
    private final long firstHour;
    private final long endHour;
    private final Map<Key, Amounts> sums = new HashMap<>();

    UsageTotals(UsageQuery query, Instant now) {
        this.query = query;
        this.now = now;
        firstHour = hourOf(query.since());
        endHour = hourOf(query.until()) < hourOf(now) ? hourOf(query.until()) : hourOf(now) + 1;
    }

    UsageReport read(UsageFiles files) throws IOException {
        UsageMeter meter = new UsageMeter(this::add);
        long damaged = 0;
        for (Path file : files.sums()) {
            UsageLines.Header header = UsageLines.readHeader(file);
            if (header.firstHour() < endHour && header.endHour() > firstHour) {
                damaged += header.damaged() + UsageLines.replay(file, meter, "used"::equals);
            }
        }
        files.carryOver(meter);
        for (Path journal : files.journals()) {
            damaged += UsageLines.replay(journal, meter, kind -> true);
        }
        meter.levels().keySet().forEach(account -> meter.stores(account, now.toEpochMilli(), 0));
        return new UsageReport(
                startOf(firstHour),
                endHour > hourOf(now) ? Instant.ofEpochMilli(now.toEpochMilli()) : startOf(endHour),
                sums.entrySet().stream()
                        .map(sum -> new Row(
                                startOf(sum.getKey().firstHour()), sum.getKey().group(), sum.getValue()))
                        .sorted(ORDER)
                        .toList(),
                damaged);
    }

    private void add(Account account, long first, long hours, Amounts each) {
        if (!query.covers(account)) {
            return;
        }
        long end = Math.min(first + hours, endHour);
        for (long hour = Math.max(first, firstHour); hour < end; ) {
            UsageLines.Hours period = periodOf(hour);
            long next = Math.min(end, period.first() + period.count());
            sums.merge(
                    new Key(period.first(), query.groupOf(account)),
                    next - hour == 1 ? each : each.times(next - hour),
                    Amounts::plus);
            hour = next;
            if (sums.size() > MOST_ROWS) {
                throw new Fault(
                        Fault.Code.LIMIT_REACHED,
                        "The report would have over " + MOST_ROWS
                                + " rows. Ask for less time, longer periods or one tenant.");
            }
        }
    }

    private UsageLines.Hours periodOf(long hour) {
        return switch (query.period()) {
            case WHOLE -> new UsageLines.Hours(firstHour, endHour - firstHour);
            case HOUR -> new UsageLines.Hours(hour, 1);
            case DAY -> new UsageLines.Hours(hour / 24 * 24, 24);
            case MONTH -> {
                LocalDate first = LocalDate.ofEpochDay(hour / 24).withDayOfMonth(1);
                yield new UsageLines.Hours(first.toEpochDay() * 24, first.lengthOfMonth() * 24L);
            }
        };
    }

    private static long hourOf(Instant time) {
        return Math.max(0, time.getEpochSecond()) / (HOUR / 1000);
    }

    private static Instant startOf(long hour) {
        return Instant.ofEpochSecond(hour * (HOUR / 1000));
    }
}
