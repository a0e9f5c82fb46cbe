package dev.bulkhead.runtime.secrets;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.URLEncoder;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class RedactorTest {
    private static final String VALUE =
            "sk/9+f3 Zq=~?>\"\\%41&hunter2-0123456789-abcdefghijklmnopqrstuvwxyz-ABCDEFGHIJKLMNOP";

    private static Redactor of(boolean keepLength, String... values) {
        SecretEncodings spellings = new SecretEncodings(Arrays.stream(values)
                .flatMap(value -> SecretEncoding.allOf("KEY", value.getBytes(UTF_8)).stream())
                .toList());
        return new Redactor(() -> spellings, keepLength);
    }

    static Stream<String> forms() {
        String url = URLEncoder.encode(VALUE, UTF_8);
        String json = VALUE.replace("\\", "\\\\").replace("\"", "\\\"");
        return Stream.of(
                VALUE,
                url,
                url.replace("+", "%20").replace("%2F", "/"),
                url.replace("%2B", "%2b"),
                json,
                json.replace("/", "\\/").replace("&", "\\" + "u0026"));
    }

    @ParameterizedTest
    @MethodSource("forms")
    void aValueIsRedactedRawAndEscaped(String form) {
        assertThat(of(false, VALUE).redact("\u2603 " + form + ".")).isEqualTo("\u2603 [redacted KEY].");
        assertThat(of(true, VALUE).redact(form)).isEqualTo("*".repeat(form.length()));
    }

    @Property(seed = "1", tries = 300)
    void base64IsRedactedAtEveryAlignmentWrappedOrNot(
            @ForAll @IntRange(max = 70) int before, @ForAll @IntRange(max = 3) int after) {
        byte[] bytes = ("\0".repeat(before) + VALUE + "\0".repeat(after)).getBytes(UTF_8);
        for (Base64.Encoder encoder : List.of(Base64.getEncoder(), Base64.getUrlEncoder(), Base64.getMimeEncoder())) {
            String left = of(true, VALUE).redact(encoder.encodeToString(bytes)).replaceAll("[A*=\r\n]", "");
            assertThat(left.length()).isLessThanOrEqualTo(encoder.equals(Base64.getMimeEncoder()) ? 10 : 2);
        }
    }

    @Property(seed = "1", tries = 500)
    void aStreamGivesTheSameResultHoweverItIsSplit(@ForAll long seed, @ForAll boolean keepLength) throws IOException {
        Random random = new Random(seed);
        List<String> parts = Stream.concat(
                        forms(),
                        Stream.of(
                                "sk/9",
                                "%",
                                "\\",
                                "\n",
                                "abab",
                                "ab",
                                "c",
                                Base64.getMimeEncoder().encodeToString(VALUE.getBytes(UTF_8))))
                .toList();
        byte[] text = random.ints(8, 0, parts.size())
                .mapToObj(parts::get)
                .collect(Collectors.joining())
                .getBytes(UTF_8);
        Redactor redactor = of(keepLength, VALUE, "ababab", "abc");
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        try (OutputStream stream = redactor.redacting(out)) {
            int at = 0;
            while (at < text.length) {
                int length = Math.min(1 + random.nextInt(20), text.length - at);
                stream.write(text, at, length);
                at += length;
            }
        }
        assertThat(out.toByteArray()).isEqualTo(redactor.redact(text));
        assertThat(out.toString(UTF_8)).doesNotContain("hunter2", "ababab");
    }

    @Test
    void aStreamHoldsBackOnlyAPossibleStart() throws IOException {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        try (OutputStream stream = of(false, VALUE).redacting(out)) {
            stream.write("step c\nsk/9".getBytes(UTF_8));
            assertThat(out.toString(UTF_8)).isEqualTo("step c\n");
        }
        assertThat(out.toString(UTF_8)).isEqualTo("step c\nsk/9");
    }

    @Test
    void valuesThatOverlapLeaveNothingOfEither() {
        assertThat(of(true, "abcdef", "defghi", "abc").redact("<abcdefghi>")).isEqualTo("<*********>");
    }
}
