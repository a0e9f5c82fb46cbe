package dev.bulkhead.runtime.review;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bulkhead.runtime.host.Errno;
import dev.bulkhead.runtime.host.FileName;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * How one path differs between the host and the sandbox.
 *
 * @param before the host's, as it is now
 * @param conflict whether the host's has changed since the sandbox first changed its own
 */
public record Change(
        List<FileName> route, Optional<FileVersion> before, Optional<FileVersion> after, boolean conflict) {
    public static String text(List<FileName> route) {
        return new String(FileName.join(route), UTF_8);
    }

    /** One character for each byte, so that no two routes have the same. */
    static String key(List<FileName> route) {
        return new String(FileName.join(route), ISO_8859_1);
    }

    static List<FileName> routeOf(String key) throws Errno {
        return FileName.split(key.getBytes(ISO_8859_1));
    }

    static List<FileName> below(List<FileName> folder, FileName name) {
        return Stream.concat(folder.stream(), Stream.of(name)).toList();
    }

    static boolean startsWith(List<FileName> route, List<FileName> folder) {
        return route.size() >= folder.size() && route.subList(0, folder.size()).equals(folder);
    }
}
