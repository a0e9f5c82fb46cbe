package dev.bulkhead.policy.packages;

import java.util.Locale;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A shipped template with a compiler, and the packages that its builds need. */
public enum Toolchain {
    C,
    GO,
    JAVA,
    RUST;

    /** Throws IllegalArgumentException for any other name. */
    public static Toolchain named(String name) {
        return Stream.of(values())
                .filter(toolchain -> toolchain.template().equalsIgnoreCase(name))
                .findFirst()
                .orElseThrow(() -> new IllegalArgumentException("'" + name + "' is not a toolchain. Use "
                        + Stream.of(values()).map(Toolchain::template).collect(Collectors.joining(", "))
                        + ". Python and Node need none"));
    }

    public String template() {
        return name().toLowerCase(Locale.ROOT);
    }

    public Optional<PackageManager> manager() {
        return switch (this) {
            case C -> Optional.empty();
            case GO -> Optional.of(PackageManager.GO);
            case JAVA -> Optional.of(PackageManager.MAVEN);
            case RUST -> Optional.of(PackageManager.CARGO);
        };
    }
}
