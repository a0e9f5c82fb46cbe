package dev.bulkhead.server.console;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** One of the page's files. They hold no data, and are the same for everybody. */
public record ConsoleAsset(String type, String content) {
    private static final Pattern NAME = Pattern.compile("[a-z]{1,32}\\.(html|css|js|svg)");
    private static final Map<String, String> TYPES =
            Map.of("html", "text/html", "css", "text/css", "js", "text/javascript", "svg", "image/svg+xml");

    private static final String XTERM = "/META-INF/resources/webjars/xterm/4.9.0/";
    private static final Map<String, String> FROM_LIBRARIES =
            Map.of("xterm.js", XTERM + "lib/xterm.js", "xterm.css", XTERM + "css/xterm.css");

    public static Optional<ConsoleAsset> named(String name) throws IOException {
        Matcher parts = NAME.matcher(name);
        if (!parts.matches()) {
            return Optional.empty();
        }
        try (InputStream in = ConsoleAsset.class.getResourceAsStream(FROM_LIBRARIES.getOrDefault(name, name))) {
            return in == null
                    ? Optional.empty()
                    : Optional.of(new ConsoleAsset(
                            TYPES.get(parts.group(1)) + "; charset=utf-8", new String(in.readAllBytes(), UTF_8)));
        }
    }
}
