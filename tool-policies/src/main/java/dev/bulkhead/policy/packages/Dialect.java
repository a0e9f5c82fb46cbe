package dev.bulkhead.policy.packages;

import java.util.Comparator;
import java.util.Locale;

/** How one package manager spells names and ranges. */
public enum Dialect {
    PIP("[A-Za-z0-9*][A-Za-z0-9._*-]*", "requests>=2.31,<3"),
    NPM("(?:@[A-Za-z0-9_~*-][A-Za-z0-9._~*-]*/)?[A-Za-z0-9_~*][A-Za-z0-9._~*-]*", "lodash@^4.17.21"),
    APT("[A-Za-z0-9*][A-Za-z0-9.+*-]*", "openssl>=3.5"),
    MAVEN("[A-Za-z0-9._*-]+:[A-Za-z0-9._*-]+|\\*", "com.google.guava:guava>=33,<34"),
    GO("[A-Za-z0-9*][A-Za-z0-9._~/*-]*", "example.org/team/module>=v1.2.0"),
    CARGO("[A-Za-z0-9_*][A-Za-z0-9_*-]*", "serde>=1.0.200,<2");

    final String namePattern;
    final String example;

    Dialect(String namePattern, String example) {
        this.namePattern = namePattern;
        this.example = example;
    }

    /** The one spelling of a name. npm's registry tells case apart: JSONStream is not jsonstream. */
    public String normalise(String name) {
        return switch (this) {
            case PIP -> name.replaceAll("[-_.]+", "-").toLowerCase(Locale.ROOT);
            case NPM, MAVEN, GO -> name;
            case CARGO -> name.replace('_', '-').toLowerCase(Locale.ROOT);
            case APT -> name.toLowerCase(Locale.ROOT);
        };
    }

    /** Whether two texts are one version, as a file's name and its metadata may spell it in two ways. */
    public boolean sameVersion(String one, String other) {
        return one.equals(other)
                || (this == PIP
                        && PythonVersion.parse(one)
                                .flatMap(first -> PythonVersion.parse(other).map(first::compareTo))
                                .filter(order -> order == 0)
                                .isPresent());
    }

    /** Go's versions, lowest first. Its proxies list them in any order. */
    public static Comparator<String> goOrder() {
        return ComparisonRange.semverOrder();
    }

    VersionRange range(String text) {
        return switch (this) {
            case PIP -> PythonRange.parse(text);
            case NPM -> NpmRange.parse(text);
            case APT -> DebianRange.parse(text);
            case MAVEN -> ComparisonRange.ofMaven(text);
            case GO, CARGO -> ComparisonRange.ofSemver(text);
        };
    }
}
