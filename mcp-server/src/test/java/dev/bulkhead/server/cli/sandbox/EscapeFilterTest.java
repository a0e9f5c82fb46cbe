package dev.bulkhead.server.cli.sandbox;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class EscapeFilterTest {
    private static String oneByOne(String output) {
        EscapeFilter filter = new EscapeFilter();
        return output.chars()
                .mapToObj(next -> filter.filter(Character.toString(next)))
                .collect(Collectors.joining());
    }

    @Test
    void whatDrawsPasses() {
        String drawing = "\033[?1049h\033[1;38;5;9msnö\033(B\033[m\r\n\t\b\0337\033[2J\033[6n\033M\033[2 q\007";
        assertThat(oneByOne(drawing)).isEqualTo(drawing);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "\033]52;c;aGk=\007",
                "\033]0;title\033\\",
                "\033P$qm\033\\",
                "\033_Gf=1\033\\",
                "\033[21t",
                "\033[5i",
                "\005",
                "\u009d",
                "\033%G",
                "\033\033]52;c;?\007",
                "\033[1;1;1;1;1;1*y"
            })
    void whatReachesBeyondTheScreenDoesNot(String sequence) {
        assertThat(oneByOne("a" + sequence + "b")).isEqualTo("ab");
    }
}
