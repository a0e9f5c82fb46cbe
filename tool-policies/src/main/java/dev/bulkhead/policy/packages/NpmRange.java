package dev.bulkhead.policy.packages;

import java.util.regex.Pattern;
import org.semver4j.Semver;
import org.semver4j.range.RangeList;
import org.semver4j.range.RangeListFactory;

/** An npm range, as in {@code @^1.2 || >=3 <4}. */
record NpmRange(RangeList asNpm, RangeList withPreReleases) implements VersionRange {
    private static final String PART = "(?:0|[1-9][0-9]{0,8}|[xX*])";
    private static final String VERSION = PART + "(?:\\." + PART + "(?:\\." + PART + "(?:-[0-9A-Za-z.-]+)?)?)?";
    private static final String COMPARISON = "(?:[<>]=?|[=~^])?" + VERSION;

    /** The library skips what it cannot read, which would turn a typing error into another rule. */
    private static final Pattern SET =
            Pattern.compile(VERSION + " - " + VERSION + "|" + COMPARISON + "(?: " + COMPARISON + ")*");

    static NpmRange parse(String text) {
        String range = text.substring(1).strip().replaceAll("\\s+", " ").replaceAll("([<>=~^]) ", "$1");
        for (String set : range.split("\\|\\|", -1)) {
            if (!text.startsWith("@")
                    || !SET.matcher(set.strip()).matches()
                    || RangeListFactory.create(set.strip()).get().isEmpty()) {
                throw new IllegalArgumentException("'" + text + "' is not @ and a range of versions");
            }
        }
        return new NpmRange(RangeListFactory.create(range, false), RangeListFactory.create(range, true));
    }

    @Override
    public Fit fit(String version) {
        Semver parsed = Semver.parse(version);
        if (parsed == null) {
            return Fit.DOUBTFUL;
        }
        if (asNpm.isSatisfiedBy(parsed)) {
            return Fit.INSIDE;
        }
        return !parsed.getPreRelease().isEmpty() && withPreReleases.isSatisfiedBy(parsed) ? Fit.DOUBTFUL : Fit.OUTSIDE;
    }
}
