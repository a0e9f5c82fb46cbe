package dev.bulkhead.policy.egress;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/**
 * The path of an HTTP request, read in the ways that servers read it. An allow rule has to match
 * every reading and a deny rule only one, so a server's quirks cannot widen a rule.
 *
 * @param strict split at slashes, then decoded once, as RFC 3986 has it
 * @param decoded decoded once, then split
 * @param loose decoded to the end, split at backslashes too, with no path parameters
 */
public record RequestPath(List<String> strict, List<String> decoded, List<String> loose) {
    private static final int MOST_DECODINGS = 4;

    /** Empty if some server could take the path to climb out of a folder, or to end early. */
    public static Optional<RequestPath> parse(String target) {
        String path = target.split("\\?", 2)[0];
        String plain = path;
        for (int i = 0; i < MOST_DECODINGS; i++) {
            plain = decode(plain);
        }
        if (!path.startsWith("/")
                || path.contains("#")
                || !decode(plain).equals(plain)
                || plain.chars().anyMatch(c -> c < ' ')) {
            return Optional.empty();
        }
        List<String> loose = names(plain.replace('\\', '/'), name -> name.split(";", 2)[0].strip());
        return loose.contains("..")
                ? Optional.empty()
                : Optional.of(
                        new RequestPath(names(path, RequestPath::decode), names(decode(path), name -> name), loose));
    }

    Stream<List<String>> readings() {
        return Stream.of(strict, decoded, loose);
    }

    static List<String> names(String path, UnaryOperator<String> reading) {
        return Arrays.stream(path.split("/", -1))
                .map(reading)
                .filter(name -> !name.isEmpty() && !name.equals("."))
                .toList();
    }

    /** Unlike URLDecoder, this keeps a plus sign and a stray percent sign. */
    public static String decode(String text) {
        byte[] bytes = text.getBytes(UTF_8);
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        int i = 0;
        while (i < bytes.length) {
            boolean escape = bytes[i] == '%'
                    && i + 2 < bytes.length
                    && HexFormat.isHexDigit(bytes[i + 1])
                    && HexFormat.isHexDigit(bytes[i + 2]);
            out.write(
                    escape
                            ? HexFormat.fromHexDigit(bytes[i + 1]) * 16 + HexFormat.fromHexDigit(bytes[i + 2])
                            : bytes[i]);
            i += escape ? 3 : 1;
        }
        return out.toString(UTF_8);
    }
}
