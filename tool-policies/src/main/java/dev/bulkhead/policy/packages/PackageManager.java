package dev.bulkhead.policy.packages;

import java.util.Locale;

/** The kinds of package that install_package takes. */
public enum PackageManager {
    PIP(Dialect.PIP),
    NPM(Dialect.NPM),
    APT(Dialect.APT);

    private final Dialect dialect;

    PackageManager(Dialect dialect) {
        this.dialect = dialect;
    }

    public String id() {
        return name().toLowerCase(Locale.ROOT);
    }

    public Dialect dialect() {
        return dialect;
    }
}
