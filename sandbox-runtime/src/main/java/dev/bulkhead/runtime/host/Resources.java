package dev.bulkhead.runtime.host;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;

/** Files packed in the jar beside a class. */
public final class Resources {
    private Resources() {}

    public static byte[] bytes(Class<?> neighbour, String name) {
        try (InputStream content = neighbour.getResourceAsStream(name)) {
            if (content == null) {
                throw new IllegalStateException(name + " is missing from the build");
            }
            return content.readAllBytes();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public static String text(Class<?> neighbour, String name) {
        return new String(bytes(neighbour, name), UTF_8);
    }
}
