package dev.bulkhead.server.rpc;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;

/** How the server names itself. */
public final class ServerInfo {
    public static final String NAME = "bulkhead";
    public static final String VERSION = readVersion();

    private ServerInfo() {}

    private static String readVersion() {
        try (InputStream in = requireNonNull(ServerInfo.class.getResourceAsStream("version.txt"))) {
            return new String(in.readAllBytes(), UTF_8).strip();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
