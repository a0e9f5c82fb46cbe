package dev.bulkhead.policy.values;

import java.nio.file.Path;

/** Paths on the host, as the operator writes them. */
public final class HostPaths {
    private HostPaths() {}

    /** Expands {@code ~} and starts a relative path at {@code base}. */
    public static Path resolve(String text, Path base) {
        if (text.isEmpty()) {
            throw new IllegalArgumentException("the host path is empty");
        }
        if (text.equals("~") || text.startsWith("~/")) {
            return Path.of(home(), text.substring(1)).toAbsolutePath().normalize();
        }
        if (text.startsWith("~") || text.startsWith("$") || text.contains("${")) {
            throw new IllegalArgumentException("'" + text + "': only a leading ~/ is expanded. Write the path out");
        }
        if (text.matches("[A-Za-z]:[\\\\/].*")) {
            throw new IllegalArgumentException("'" + text + "' is a Windows path. Write it as Linux sees it");
        }
        return base.resolve(text).toAbsolutePath().normalize();
    }

    /** The shell's idea of ~, which the JVM's user.home ignores. */
    private static String home() {
        String home = System.getenv("HOME");
        return home == null || home.isEmpty() ? System.getProperty("user.home", "/") : home;
    }
}
