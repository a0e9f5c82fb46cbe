package dev.bulkhead.policy.packages;

import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** An entry of an allow or deny list: a name, in which {@code *} stands for any text, and perhaps a range. */
public final class PackagePattern {
    private static final int LONGEST = 256;

    private final Dialect dialect;
    private final String text;
    private final String name;
    private final Optional<VersionRange> range;

    private PackagePattern(Dialect dialect, String text, String name, Optional<VersionRange> range) {
        this.dialect = dialect;
        this.text = text;
        this.name = name;
        this.range = range;
    }

    public static PackagePattern parse(Dialect dialect, String text) {
        Matcher form = Pattern.compile("(" + dialect.namePattern + ")\\s*(.*)").matcher(text.strip());
        String mend = ". Write a name, or a name and a range as in \"" + dialect.example + "\"";
        if (text.length() > LONGEST || !form.matches()) {
            throw new IllegalArgumentException("'" + text + "' is not a package" + mend);
        }
        try {
            return new PackagePattern(
                    dialect,
                    text.strip(),
                    dialect.normalise(form.group(1)),
                    Optional.of(form.group(2)).filter(range -> !range.isEmpty()).map(dialect::range));
        } catch (IllegalArgumentException e) {
            throw new IllegalArgumentException(e.getMessage() + mend, e);
        }
    }

    /** Whether, in an allow list, it lets in some version of the package. */
    public boolean allowsSome(String packageName) {
        return matches(name, dialect.normalise(packageName));
    }

    public boolean allows(String packageName, String version) {
        return allowsSome(packageName) && fit(version) == VersionRange.Fit.INSIDE;
    }

    /** Whether, in a deny list, it keeps out every version of the package. */
    public boolean deniesAll(String packageName) {
        return range.isEmpty() && denies(packageName, "");
    }

    /** Case is ignored even for npm, since some of its registries ignore it. */
    public boolean denies(String packageName, String version) {
        return matches(
                        name.toLowerCase(Locale.ROOT),
                        dialect.normalise(packageName).toLowerCase(Locale.ROOT))
                && fit(version) != VersionRange.Fit.OUTSIDE;
    }

    private VersionRange.Fit fit(String version) {
        return range.map(it -> it.fit(version)).orElse(VersionRange.Fit.INSIDE);
    }

    private static boolean matches(String pattern, String candidate) {
        List<String> pieces = List.of(pattern.split("\\*", -1));
        if (pieces.size() == 1) {
            return pattern.equals(candidate);
        }
        int at = candidate.startsWith(pieces.get(0)) ? pieces.get(0).length() : -1;
        for (String piece : pieces.subList(1, pieces.size() - 1)) {
            int found = at < 0 ? -1 : candidate.indexOf(piece, at);
            at = found < 0 ? -1 : found + piece.length();
        }
        return at >= 0 && candidate.substring(at).endsWith(pieces.get(pieces.size() - 1));
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof PackagePattern that && dialect == that.dialect && text.equals(that.text);
    }

    @Override
    public int hashCode() {
        return text.hashCode();
    }

    @Override
    public String toString() {
        return text;
    }
}
