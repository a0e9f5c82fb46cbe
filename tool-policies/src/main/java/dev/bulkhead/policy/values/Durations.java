package dev.bulkhead.policy.values;

import java.math.BigDecimal;
import java.time.Duration;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Durations as a policy writes them: 90s, 10m, 1h30m. */
public final class Durations {
    private static final Pattern PART = Pattern.compile("([0-9]{1,9}(?:\\.[0-9]{1,3})?) ?([a-z]+) ?");

    private Durations() {}

    public static Duration parse(String text) {
        String rest = text.strip().toLowerCase(Locale.ROOT);
        Duration total = Duration.ZERO;
        do {
            Matcher part = PART.matcher(rest);
            long unit = part.lookingAt() ? millisOf(part.group(2)) : 0;
            if (unit == 0) {
                String cause = rest.matches("[0-9.]+") ? "' has no unit" : "' is not a duration";
                throw new IllegalArgumentException(
                        "'" + text + cause + ". Write a number and s, m, h or d, as in 90s or 1h30m");
            }
            total = total.plusMillis(new BigDecimal(part.group(1))
                    .multiply(BigDecimal.valueOf(unit))
                    .longValue());
            rest = rest.substring(part.end());
        } while (!rest.isEmpty());
        return total;
    }

    /** Exact to the millisecond, and read back by {@link #parse}. */
    public static String format(Duration duration) {
        String text = part(duration.toHours(), "h")
                + part(duration.toMinutesPart(), "m")
                + part(duration.toSecondsPart(), "s")
                + part(duration.toMillisPart(), "ms");
        return text.isEmpty() ? "0s" : text;
    }

    private static String part(long count, String unit) {
        return count == 0 ? "" : count + unit;
    }

    private static long millisOf(String unit) {
        return switch (unit) {
            case "ms" -> 1;
            case "s", "sec", "secs", "second", "seconds" -> 1000;
            case "m", "min", "mins", "minute", "minutes" -> 60_000;
            case "h", "hr", "hrs", "hour", "hours" -> 3_600_000;
            case "d", "day", "days" -> 86_400_000;
            default -> 0;
        };
    }
}
