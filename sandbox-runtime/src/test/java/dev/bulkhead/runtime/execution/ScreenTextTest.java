package dev.bulkhead.runtime.execution;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class ScreenTextTest {
    private final StringBuilder text = new StringBuilder();
    private final List<String> answers = new ArrayList<>();
    private ScreenText screen = new ScreenText(Optional.empty(), text::append, answers::add);

    private String after(String output) {
        text.setLength(0);
        screen.draw(output);
        screen.report(true);
        return text.toString();
    }

    @Test
    void controlCodesLeaveOnlyWhatTheyDrew() {
        assertThat(after("\033]0;title\007\033[1;31mred\033[0m\r\n10%\r100%\r\nab\bc\td\r\nold\r\n\033[A\033[Knew\r\n"))
                .isEqualTo("red\n100%\nac      d\nnew\n");
        assertThat(after("日本 e\u0301 \uD83D\uDE00\r\n")).isEqualTo("日本 e\u0301 \uD83D\uDE00\n");
    }

    @Test
    void aReportBeginsAtTheFirstLineThatHasChanged() {
        assertThat(after("Hello\r\n>>> ")).isEqualTo("Hello\n>>> ");
        assertThat(screen.hasNews()).isFalse();
        assertThat(after("1+1\r\n2\r\n>>> ")).isEqualTo(">>> 1+1\n2\n>>> ");
        assertThat(after("\r\n\r\ndone\r\n")).isEqualTo("\ndone\n");
        assertThat(after("")).isEmpty();
    }

    @Test
    void linesThatScrollOffComeOnceAndLongLinesComeWhole() {
        String wide = "x".repeat(119) + " " + "y".repeat(200) + "\n" + "=".repeat(120) + "\n";
        for (int round = 0; round < 3; round++) {
            String lines =
                    IntStream.range(0, 30).mapToObj(line -> line + "\n" + wide).collect(Collectors.joining());
            assertThat(after(lines.replace("\n", "\r\n"))).isEqualTo(lines);
            assertThat(after("one\r\n")).isEqualTo("one\n");
        }
    }

    @Test
    void aFullScreenProgramIsShownWholeAndLeavesNothingBehind() {
        assertThat(after("before\r\n\033[?1049h\033[Htop\033[3;1Hbottom")).isEqualTo("before\ntop\n\nbottom");
        assertThat(after("\033[3;1HB")).isEqualTo("top\n\nBottom");
        assertThat(after("\033[?1049lafter\r\n")).isEqualTo("after\n");
    }

    @Test
    void aSavedScreenGoesOnWhereItWas() {
        after("\033[?1049h\033[Hone\r\ntwo\033[1;2H");
        String saved = screen.save();
        screen = new ScreenText(Optional.empty(), text::append, answers::add);
        screen.load(saved);
        assertThat(screen.hasNews()).isFalse();
        assertThat(after("N")).isEqualTo("oNe\ntwo");
    }

    @Test
    void aProgramThatAsksWhereTheCursorIsGetsAnAnswer() {
        after("ab\033[6n");
        assertThat(answers).containsExactly("\033[1;3R");
    }

    @Test
    void noOutputBreaksIt() {
        List<String> pieces = List.of(
                "\033[",
                "\033",
                "2147483647",
                "0",
                "99",
                ";",
                "\033[?1049h",
                "\033[?1049l",
                "\033[?40h\033[?3h",
                "\033[?3l",
                "\n",
                "日",
                "\u0301",
                "\t",
                "\0",
                "\u009b");
        Random random = new Random(1);
        for (int report = 0; report < 100; report++) {
            StringBuilder output = new StringBuilder();
            for (int piece = 0; piece < 500; piece++) {
                output.append(
                        random.nextInt(4) == 0
                                ? Character.toString(' ' + random.nextInt(96))
                                : pieces.get(random.nextInt(pieces.size())));
            }
            assertThat(after(output.toString())).doesNotContainPattern("[\\p{Cc}&&[^\\n]]");
        }
    }
}
