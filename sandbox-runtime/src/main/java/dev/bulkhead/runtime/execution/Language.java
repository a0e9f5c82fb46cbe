package dev.bulkhead.runtime.execution;

import java.util.Locale;

public enum Language {
    BASH,
    PYTHON,
    JAVASCRIPT;

    public String id() {
        return name().toLowerCase(Locale.ROOT);
    }
}
