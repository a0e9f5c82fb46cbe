package dev.bulkhead.policy.values;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A count of bytes. Every unit is a power of 1024, so 512MB, 512Mi and 512MiB are one size. */
public record ByteSize(long bytes) implements Comparable<ByteSize> {
    private static final Pattern FORM =
            Pattern.compile("([0-9]{1,19}(?:\\.[0-9]{1,9})?) ?(?:([kmgt])i?b?|b|bytes?)", Pattern.CASE_INSENSITIVE);
    private static final List<String> UNITS = List.of("B", "KiB", "MiB", "GiB", "TiB");

    public ByteSize {
        if (bytes < 0) {
            throw new IllegalArgumentException("a size cannot be negative: " + bytes);
        }
    }

    public static ByteSize ofBytes(long bytes) {
        return new ByteSize(bytes);
    }

    public static ByteSize parse(String text) {
        Matcher form = FORM.matcher(text.strip());
        if (!form.matches()) {
            String cause = text.strip().matches("[0-9.]+") ? "' has no unit" : "' is not a size";
            throw new IllegalArgumentException(
                    "'" + text + cause + ". Write a number and B, KiB, MiB, GiB or TiB, as in 512MiB");
        }
        int power = form.group(2) == null ? 0 : 1 + "kmgt".indexOf(form.group(2).toLowerCase(Locale.ROOT));
        BigInteger bytes = new BigDecimal(form.group(1))
                .multiply(BigDecimal.valueOf(1L << (10 * power)))
                .toBigInteger();
        if (bytes.bitLength() >= Long.SIZE) {
            throw new IllegalArgumentException("'" + text + "' is too large");
        }
        return new ByteSize(bytes.longValue());
    }

    @Override
    public int compareTo(ByteSize other) {
        return Long.compare(bytes, other.bytes);
    }

    /** Exact, in the largest unit that divides the size. */
    @Override
    public String toString() {
        int power = bytes == 0 ? 0 : Math.min(Long.numberOfTrailingZeros(bytes) / 10, UNITS.size() - 1);
        return (bytes >> (10 * power)) + UNITS.get(power);
    }
}
