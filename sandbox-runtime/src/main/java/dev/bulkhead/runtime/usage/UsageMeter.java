package dev.bulkhead.runtime.usage;

import static dev.bulkhead.runtime.usage.Amounts.HOUR;
import static java.math.BigInteger.ZERO;

import java.math.BigInteger;
import java.util.LinkedHashMap;
import java.util.Map;

/** Turns spans of running and changes of stored size into amounts by the hour. Times are epoch milliseconds. */
final class UsageMeter {
    /** Takes what was used in each of {@code hours} hours. An hour's number counts from the epoch. */
    interface Sink {
        void add(Account account, long firstHour, long hours, Amounts each);
    }

    /** What an account has stored since some time, and has not been charged for yet. */
    record Level(long since, long bytes) {}

    private final Sink sink;
    private final Map<Account, Level> levels = new LinkedHashMap<>();

    UsageMeter(Sink sink) {
        this.sink = sink;
    }

    void used(Account account, long firstHour, long hours, Amounts each) {
        sink.add(account, firstHour, hours, each);
    }

    /** Traffic counts in the hour in which the span ends. */
    void ran(Account account, long from, long to, long cpus, long memoryBytes, long sent, long received) {
        spread(account, from, to, new Amounts(big(cpus), big(memoryBytes), ZERO, ZERO, ZERO));
        if (sent > 0 || received > 0) {
            long hour = Math.floorDiv(Math.max(from, to - 1), HOUR);
            sink.add(account, hour, 1, new Amounts(ZERO, ZERO, ZERO, big(sent), big(received)));
        }
    }

    /** A change that is dated before the last one takes effect at that one's time, so no time is charged twice. */
    void stores(Account account, long since, long bytes) {
        Level old = levels.remove(account);
        if (old != null) {
            spread(account, old.since(), since, new Amounts(ZERO, ZERO, big(old.bytes()), ZERO, ZERO));
        }
        if (bytes > 0) {
            levels.put(account, new Level(old == null ? since : Math.max(since, old.since()), bytes));
        }
    }

    Map<Account, Level> levels() {
        return new LinkedHashMap<>(levels);
    }

    private void spread(Account account, long from, long to, Amounts perMillisecond) {
        for (long start = from; start < to; ) {
            long hour = Math.floorDiv(start, HOUR);
            long wholeHours = start == hour * HOUR ? (to - start) / HOUR : 0;
            if (wholeHours > 0) {
                sink.add(account, hour, wholeHours, perMillisecond.times(HOUR));
                start += wholeHours * HOUR;
            } else {
                long end = Math.min(to, (hour + 1) * HOUR);
                sink.add(account, hour, 1, perMillisecond.times(end - start));
                start = end;
            }
        }
    }

    private static BigInteger big(long number) {
        return BigInteger.valueOf(number);
    }
}
