package dev.bulkhead.policy.packages;

import java.math.BigInteger;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A version under PEP 440. The order leaves out the local part, as version specifiers do.
 *
 * @param numbers the epoch, then the release's numbers
 * @param suffix numbers that order the versions of one release: phase, its number, post-release, and dev release
 */
record PythonVersion(List<BigInteger> numbers, List<BigInteger> suffix, boolean pre, boolean post, String local)
        implements Comparable<PythonVersion> {
    private static final Pattern FORM = Pattern.compile("v?(?:([0-9]+)!)?([0-9]+(?:\\.[0-9]+)*)"
            + "(?:[-_.]?(alpha|a|beta|b|preview|pre|c|rc)[-_.]?([0-9]*))?"
            + "(?:-([0-9]+)|[-_.]?(?:post|rev|r)[-_.]?([0-9]*))?"
            + "(?:[-_.]?dev[-_.]?([0-9]*))?(?:\\+([a-z0-9]+(?:[-_.][a-z0-9]+)*))?");

    static Optional<PythonVersion> parse(String text) {
        Matcher form = FORM.matcher(text.strip().toLowerCase(Locale.ROOT));
        if (text.length() > 256 || !form.matches()) {
            return Optional.empty();
        }
        String phase = form.group(3);
        String post = form.group(5) != null ? form.group(5) : form.group(6);
        String dev = form.group(7);
        // 1.0.dev1 comes before 1.0a1, and 1.0 after 1.0rc1.
        int rank = phase != null ? rank(phase) : dev != null && post == null ? -1 : 3;
        return Optional.of(new PythonVersion(
                Stream.concat(
                                Stream.of(number(form.group(1))),
                                Arrays.stream(form.group(2).split("\\.", -1)).map(BigInteger::new))
                        .toList(),
                List.of(
                        BigInteger.valueOf(rank),
                        number(form.group(4)),
                        post == null ? BigInteger.valueOf(-1) : number(post),
                        dev == null ? BigInteger.ONE : BigInteger.ZERO,
                        number(dev)),
                phase != null || dev != null,
                post != null,
                form.group(8) == null ? "" : form.group(8).replaceAll("[-_]", ".")));
    }

    private static int rank(String phase) {
        return phase.startsWith("a") ? 0 : phase.startsWith("b") ? 1 : 2;
    }

    private static BigInteger number(@Nullable String digits) {
        return digits == null || digits.isEmpty() ? BigInteger.ZERO : new BigInteger(digits);
    }

    boolean startsWith(List<BigInteger> prefix) {
        return compare(numbers.subList(0, Math.min(numbers.size(), prefix.size())), prefix) == 0;
    }

    boolean sameRelease(PythonVersion other) {
        return compare(numbers, other.numbers) == 0;
    }

    @Override
    public int compareTo(PythonVersion other) {
        return sameRelease(other) ? compare(suffix, other.suffix) : compare(numbers, other.numbers);
    }

    /** The shorter list is padded with zeros. */
    private static int compare(List<BigInteger> left, List<BigInteger> right) {
        int order = 0;
        for (int i = 0; order == 0 && i < Math.max(left.size(), right.size()); i++) {
            order = (i < left.size() ? left.get(i) : BigInteger.ZERO)
                    .compareTo(i < right.size() ? right.get(i) : BigInteger.ZERO);
        }
        return order;
    }
}
