package dev.bulkhead.policy.packages;

import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.IntPredicate;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.maven.artifact.versioning.ComparableVersion;
import org.semver4j.Semver;

/** Comparisons joined by commas, as in {@code >=1.2,<2}, in the order in which a manager sorts its versions. */
record ComparisonRange<V extends Comparable<V>>(Function<String, Optional<V>> versions, List<Predicate<V>> clauses)
        implements VersionRange {
    private static final Pattern CLAUSE = Pattern.compile("\\s*(==?|!=|<=?|>=?)\\s*(v?[0-9][A-Za-z0-9._+-]*)\\s*");

    /** Maven gives every text a place in its order. */
    static VersionRange ofMaven(String text) {
        Function<String, Optional<ComparableVersion>> versions = it -> Optional.of(new ComparableVersion(it));
        return parse(text, versions, versions);
    }

    /** A bound may leave out its last parts, which are then 0. */
    static VersionRange ofSemver(String text) {
        return parse(
                text,
                ComparisonRange::semver,
                bound -> semver(bound).or(() -> semver(bound + ".0")).or(() -> semver(bound + ".0.0")));
    }

    private static Optional<Semver> semver(String text) {
        return Optional.ofNullable(Semver.parse(text.replaceFirst("^v", "")));
    }

    private static <V extends Comparable<V>> VersionRange parse(
            String text, Function<String, Optional<V>> versions, Function<String, Optional<V>> bounds) {
        return new ComparisonRange<>(
                versions,
                Stream.of(text.split(",", -1)).map(it -> clause(it, bounds)).toList());
    }

    private static <V extends Comparable<V>> Predicate<V> clause(String text, Function<String, Optional<V>> bounds) {
        Matcher form = CLAUSE.matcher(text);
        V bound = (form.matches() ? bounds.apply(form.group(2)) : Optional.<V>empty())
                .orElseThrow(() ->
                        new IllegalArgumentException("'" + text.strip() + "' is not a comparison with a version"));
        IntPredicate holds = operator(form.group(1));
        return version -> holds.test(version.compareTo(bound));
    }

    /** Tests the result of comparing a version with a bound. */
    static IntPredicate operator(String text) {
        return order -> switch (text) {
            case "=", "==" -> order == 0;
            case "!=" -> order != 0;
            case "<=" -> order <= 0;
            case ">=" -> order >= 0;
            case "<", "<<" -> order < 0;
            default -> order > 0;
        };
    }

    @Override
    public Fit fit(String version) {
        return versions.apply(version)
                .map(parsed -> Fit.of(clauses.stream().allMatch(clause -> clause.test(parsed))))
                .orElse(Fit.DOUBTFUL);
    }

    /** Lowest first, after those that cannot be read. */
    static Comparator<String> semverOrder() {
        return Comparator.comparing(text -> semver(text).orElse(Semver.ZERO));
    }
}
