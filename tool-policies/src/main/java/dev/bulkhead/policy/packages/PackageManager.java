package dev.bulkhead.policy.packages;

import java.util.List;
import java.util.Locale;

/** The kinds of package that the cache serves. */
public enum PackageManager {
    PIP(Dialect.PIP),
    NPM(Dialect.NPM),
    APT(Dialect.APT),
    MAVEN(Dialect.MAVEN),
    GO(Dialect.GO),
    CARGO(Dialect.CARGO);

    private final Dialect dialect;

    PackageManager(Dialect dialect) {
        this.dialect = dialect;
    }

    /** Those that install_package and templates take. The rest serve a project's own build, and are off until named. */
    public static List<PackageManager> installable() {
        return List.of(PIP, NPM, APT);
    }

    public boolean isInstallable() {
        return installable().contains(this);
    }

    public String id() {
        return name().toLowerCase(Locale.ROOT);
    }

    public Dialect dialect() {
        return dialect;
    }
}
