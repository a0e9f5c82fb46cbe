package dev.bulkhead.runtime.host;

import java.util.HexFormat;
import java.util.concurrent.ThreadLocalRandom;
import java.util.regex.Pattern;

/**
 * Each stdio server has a {@code default} sandbox of its own, which is stored and recorded under a generated name. Its
 * user knows it only as {@code default}, so that word stands for these names wherever an operator looks one up.
 */
public final class StdioSandboxNames {
    public static final String DEFAULT = "default";

    private static final Pattern GENERATED = Pattern.compile("stdio-[0-9a-f]{12}");

    private StdioSandboxNames() {}

    public static String generate() {
        return "stdio-" + HexFormat.of().toHexDigits(ThreadLocalRandom.current().nextLong(), 12);
    }

    /** Whether someone who asks for one name means the sandbox that is stored under the other. */
    public static boolean means(String asked, String stored) {
        return asked.equals(stored)
                || (asked.equals(DEFAULT) && GENERATED.matcher(stored).matches());
    }
}
