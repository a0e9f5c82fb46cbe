package dev.bulkhead.runtime.editing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class TextEditTest {
    private static TextEdit.Edited edit(String text, String oldText, String newText, boolean all) throws IOException {
        return new TextEdit(oldText, newText, all, Optional.empty()).apply("f", text.getBytes(UTF_8), 16 << 10);
    }

    private static String edited(String text, String oldText, String newText) throws IOException {
        return new String(edit(text, oldText, newText, false).text(), UTF_8);
    }

    private static String numbered(int lines) {
        return IntStream.rangeClosed(1, lines)
                .mapToObj(n -> "value_" + n + " = " + n * n + "\n")
                .collect(Collectors.joining());
    }

    @Test
    void theDiffShowsOnlyTheLinesThatChanged() throws IOException {
        assertThat(edit("a\nb\nc\nd\ne\nf\ng\nh\ni\n", "d\ne\nf", "d\n\u00e9\nf", false)
                        .diff())
                .isEqualTo("--- f\n+++ f\n@@ -2,7 +2,7 @@\n b\n c\n d\n-e\n+\u00e9\n f\n g\n h\n");
    }

    @Test
    void eitherLineEndMatchesAndTheFilesOwnIsWritten() throws IOException {
        assertThat(edited("a\r\nb\r\nc", "a\nb", "x\ny\nz")).isEqualTo("x\r\ny\r\nz\r\nc");
        assertThat(edited("a\r\nb\r\nc", "c", "c\nd")).isEqualTo("a\r\nb\r\nc\r\nd");
        assertThat(edited("a\r\nb\r\nc", "\nb", "")).isEqualTo("a\r\nc");
        assertThat(edited("a\nb\n", "a\r\nb", "x\r\ny")).isEqualTo("x\ny\n");
        assertThat(edited("a\r\nb\nc\r\nd\n", "a\nb\nc\nd\n", "a\nb\nC\nC\nd\n"))
                .isEqualTo("a\r\nb\nC\r\nC\r\nd\n");
    }

    @Test
    void textThatStandsTwiceIsRefusedWithItsPlacesUnlessAllAreMeant() throws IOException {
        String text = "one\nx = 1\ntwo\nthree\nfour\nx = 1\n";
        assertThatThrownBy(() -> edited(text, "x = 1", "y"))
                .hasMessageContaining("matches 2 times")
                .hasMessageEndingWith("1|one\n2|x = 1\n3|two\n--\n5|four\n6|x = 1");
        assertThat(edit(text, "x = 1", "$0\\", true).replacements()).isEqualTo(2);
        assertThatThrownBy(() -> edited("aaa", "aa", "b")).hasMessageContaining("matches 2 times");
        assertThat(edit("aaaaa", "aa", "b", true).text()).asString().isEqualTo("bba");
    }

    @Test
    void textThatIsMissingIsRefusedWithTheNearestLinesAndTheCause() {
        String text = numbered(300) + "def total(items):\n\treturn sum(items)\n" + "caf\u00e9 = None\n";
        assertThatThrownBy(() -> edited(text, "def total(items):\n    return sum(items)", "x"))
                .hasMessageContainingAll("only in white space", "301|def total(items):\n302|\treturn sum(items)");
        assertThatThrownBy(() -> edited(text, "return sum(itmes)", "x"))
                .hasMessageContaining("302|\treturn sum(items)")
                .hasMessageNotContaining("white space");
        assertThatThrownBy(() -> edited(text, "cafe\u0301 = None", "x")).hasMessageContaining("Unicode form");
        assertThatThrownBy(() -> edited(text, numbered(100).replace("= 4900", "= 49"), "x"))
                .hasMessageContaining("70|value_70 = 4900");
        assertThatThrownBy(() -> edited(text, "quux", "x")).hasMessageContaining("No line is much like it");
        assertThatThrownBy(() -> edited("one\rtwo\r", "one\ntwo", "x")).hasMessageContaining("a bare \\r");
        assertThatThrownBy(() -> edited("", "a", "x")).hasMessageContaining("is empty");
    }

    @Test
    void aRequestThatCouldChangeNothingIsRefused() {
        assertThatThrownBy(() -> edited("a", "", "b")).hasMessageContaining("old_text is empty");
        assertThatThrownBy(() -> edited("a", "a", "a")).hasMessageContaining("are the same");
        assertThatThrownBy(() -> edited("a\r\n", "a\r\n", "a\n")).hasMessageContaining("only in their line ends");
    }

    @Test
    void largeEditsMeetTheirLimits() throws IOException {
        TextEdit.Edited many = edit(numbered(100_000), " = ", ": ", true);
        assertThat(many.replacements()).isEqualTo(100_000);
        assertThat(many.whole()).isFalse();
        assertThat(many.diff())
                .hasSizeLessThanOrEqualTo(16 << 10)
                .endsWith("\n")
                .contains("+value_1: 1");

        String run = "a".repeat(4 << 20);
        assertThatThrownBy(() -> edited(run, "a".repeat(1 << 20) + "b", "x")).hasMessageContaining("not found");
        assertThatThrownBy(() -> edit(run, "a", run, true)).hasMessageContaining("would have over 16 MiB");
    }

    @Test
    void anyEditEqualsAPlainReplacementAndItsDiffLeadsThere() throws IOException {
        Random random = new Random(1);
        for (int round = 0; round < 5000; round++) {
            String text = draw(random, 1 + random.nextInt(40));
            int start = random.nextInt(text.length());
            String oldText = text.substring(start, Math.min(text.length(), start + 1 + random.nextInt(5)));
            String newText = draw(random, random.nextInt(5));
            if (!oldText.equals(newText)) {
                String wanted = text.replace(oldText, newText);
                TextEdit.Edited edited = edit(text, oldText, newText, true);
                assertThat(edited.text()).asString(UTF_8).isEqualTo(wanted);
                assertThat(patched(text, edited.diff())).as(edited.diff()).isEqualTo(wanted);
                assertThat(edit("\r\n" + text.replace("\n", "\r\n"), oldText, newText, true)
                                .text())
                        .asString(UTF_8)
                        .isEqualTo(("\n" + text).replace(oldText, newText).replace("\n", "\r\n"));
            }
        }
    }

    private static String draw(Random random, int length) {
        return random.ints(length, 0, 4)
                .mapToObj(i -> "\n\u00e9\u00e8b".substring(i, i + 1))
                .collect(Collectors.joining());
    }

    private static String patched(String text, String diff) {
        List<String> lines = List.of(text.split("(?<=\n)"));
        StringBuilder out = new StringBuilder();
        int at = 0;
        for (String line :
                diff.replace("\n\\ No newline at end of file\n", "\0").split("(?<=[\n\0])", -1)) {
            if (line.startsWith("@@")) {
                for (int hunk = Integer.parseInt(line.split("[-, ]+", -1)[1]) - 1; at < hunk; at++) {
                    out.append(lines.get(at));
                }
            } else if (!line.isEmpty() && !line.startsWith("---") && !line.startsWith("+++")) {
                String content = line.substring(1).replace("\0", "");
                if (!line.startsWith("+")) {
                    assertThat(content).isEqualTo(lines.get(at++));
                }
                out.append(line.startsWith("-") ? "" : content);
            }
        }
        return out + String.join("", lines.subList(at, lines.size()));
    }
}
