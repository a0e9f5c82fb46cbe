package dev.bulkhead.policy;

import java.util.Locale;

/** The kinds of package that install_package takes. */
public enum PackageManager {
    PIP,
    NPM,
    APT;

    public String id() {
        return name().toLowerCase(Locale.ROOT);
    }
}
