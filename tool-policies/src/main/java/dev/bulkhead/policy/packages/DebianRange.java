package dev.bulkhead.policy.packages;

import java.math.BigInteger;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntPredicate;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Comparisons with Debian versions, joined by commas, in the order of deb-version(7). */
record DebianRange(List<Predicate<String>> clauses) implements VersionRange {
    private static final String VERSION = "(?:[0-9]+:)?[0-9][A-Za-z0-9.+~-]{0,255}";
    private static final Pattern CLAUSE = Pattern.compile("\\s*(==?|!=|<=|>=|<<?|>>?)\\s*(" + VERSION + ")\\s*");
    private static final Pattern PARTS = Pattern.compile("(?:([0-9]+):)?(.*?)(?:-([^-]*))?");
    private static final Pattern RUN = Pattern.compile("([^0-9]*)([0-9]*)");

    static DebianRange parse(String text) {
        return new DebianRange(
                Arrays.stream(text.replaceFirst("^\\((.*)\\)$", "$1").split(",", -1))
                        .map(DebianRange::clause)
                        .toList());
    }

    private static Predicate<String> clause(String text) {
        Matcher form = CLAUSE.matcher(text);
        if (!form.matches()) {
            throw new IllegalArgumentException("'" + text.strip() + "' is not a comparison with a version");
        }
        IntPredicate holds = ComparisonRange.operator(form.group(1));
        String bound = form.group(2);
        return version -> holds.test(compare(version, bound));
    }

    @Override
    public Fit fit(String version) {
        return version.matches(VERSION)
                ? Fit.of(clauses.stream().allMatch(clause -> clause.test(version)))
                : Fit.DOUBTFUL;
    }

    /** By epoch, then upstream version, then revision. */
    static int compare(String left, String right) {
        int order = 0;
        for (int part = 1; order == 0 && part <= 3; part++) {
            order = comparePart(part(left, part), part(right, part));
        }
        return order;
    }

    private static String part(String version, int part) {
        Matcher parts = PARTS.matcher(version);
        return parts.matches() && parts.group(part) != null ? parts.group(part) : "";
    }

    private static int comparePart(String left, String right) {
        Matcher ours = RUN.matcher(left);
        Matcher theirs = RUN.matcher(right);
        int order = 0;
        for (int i = 0, j = 0;
                order == 0 && (i < left.length() || j < right.length());
                i = ours.end(), j = theirs.end()) {
            if (!ours.find(i) || !theirs.find(j)) {
                throw new IllegalStateException("a run may be empty, so there always is one");
            }
            order = compareLetters(ours.group(1), theirs.group(1));
            if (order == 0) {
                order = new BigInteger("0" + ours.group(2)).compareTo(new BigInteger("0" + theirs.group(2)));
            }
        }
        return order;
    }

    private static int compareLetters(String left, String right) {
        int order = 0;
        for (int i = 0; order == 0 && i < Math.max(left.length(), right.length()); i++) {
            order = Integer.compare(weight(left, i), weight(right, i));
        }
        return order;
    }

    /** A tilde comes first, then the end of the text, then letters, then the rest. */
    private static int weight(String text, int at) {
        if (at >= text.length()) {
            return 0;
        }
        char c = text.charAt(at);
        return c == '~' ? -1 : Character.isLetter(c) ? c : c + 256;
    }
}
