package dev.bulkhead.policy.packages;

/** A set of versions. */
interface VersionRange {
    /** Where a version lies. An allow rule takes only INSIDE, and a deny rule all but OUTSIDE. */
    enum Fit {
        INSIDE,
        /** It cannot be read, or it sorts inside the range though the manager would not pick it, as pip would not pick 2.0rc1 for "below 2". */
        DOUBTFUL,
        OUTSIDE;

        static Fit of(boolean inside) {
            return inside ? INSIDE : OUTSIDE;
        }

        Fit and(Fit other) {
            return compareTo(other) >= 0 ? this : other;
        }
    }

    Fit fit(String version);
}
