package dev.bulkhead.policy.tools;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.core.type.TypeReference;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.bulkhead.policy.Policies;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CustomToolTest {
    private static final CustomTool TOOL =
            Policies.load("""
            custom-tools:
              t:
                description: d
                stdin: json
                arguments:
                  path: {description: A file.}
                  title: {required: false, max-length: 8}
                  count: {type: integer, default: 10, minimum: -5, maximum: 100, flag: -n}
                  shift: {type: number, required: false, flag: --shift, may-start-with: "-"}
                  all: {type: boolean, default: false, flag: --all}
                  order: {enum: [-r, name], required: false, flag: --order}
                  labels: {type: array, required: false, max-items: 2, flag: --label=}
                  body: {required: false, pattern: "(.*a){12}|-.*"}
                  more: {type: array, required: false}
                run: [p, "--title={title}", "{count}", "{shift}", "{all}", "{order}", "{labels}", "", "{path}", "{more}"]
            """).customTools().values().iterator().next();

    private static CustomTool.Invocation invoke(String json) throws IOException {
        Map<String, Object> given = new HashMap<>(Map.of("path", "f"));
        given.putAll(new ObjectMapper().readValue(json, new TypeReference<Map<String, Object>>() {}));
        return TOOL.invoke(given);
    }

    @Test
    void whatIsLeftOutTakesItsFlagWithIt() throws IOException {
        assertThat(invoke("{\"title\": \"\"}").argv()).containsExactly("p", "-n", "10", "", "f");
    }

    @Test
    void eachValueIsOneWholeItem() throws IOException {
        CustomTool.Invocation call = invoke("""
                {"path": "a b; $(c) {title}", "title": "--x y", "count": "1e1", "shift": -0.50, "all": "true",
                 "order": "-r", "labels": ["a", "-b"], "more": ["x\\ny", "*"], "body": "-\\u0000"}""");
        assertThat(call.argv())
                .containsExactly(
                        "p",
                        "--title=--x y",
                        "-n",
                        "10",
                        "--shift",
                        "-0.5",
                        "--all",
                        "--order",
                        "-r",
                        "--label=a",
                        "--label=-b",
                        "",
                        "a b; $(c) {title}",
                        "x\ny",
                        "*");
        assertThat(call.values()).containsEntry("body", "-\0").containsEntry("all", true);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            path   | "./-rf"  | "-rf"          | cannot start with -
            path   | "a -x"   | " -x"          | cannot start with -
            path   | "a+"     | "+cmd"         | cannot start with +
            path   | "a@b"    | "@args"        | a file of arguments
            title  | "-a"     | "@file"        | a file of arguments
            path   | "a"      | ""             | cannot be empty
            path   | "a"      | "a\\u0000b"    | NUL
            path   | "a"      | "\\ud800"      | surrogate
            path   | "a"      | null           | path is missing. A file.
            path   | "1"      | 1              | must be of type string
            more   | ["a"]    | ["a", "--b"]   | cannot start with -
            more   | ["a"]    | [["a"]]        | Each item of more must be of type string
            more   | []       | {"a": 1}       | must be an array
            labels | ["a"]    | ["a","b","c"]  | 0 to 2 items
            count  | 0        | -1             | cannot start with -
            count  | 100      | 101            | at most 100
            count  | 2.0      | 2.5            | of type integer
            shift  | "1e30"   | "1e999"        | of type number
            all    | false    | "yes"          | of type boolean
            order  | "name"   | "size"         | one of [-r, name]
            title  | "12345678" | "123456789"  | at most 8 characters
            body   | "aaaaaaaaaaaa" | "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaab" | must match
            """)
    void aBadValueIsRefusedAndItsTwinPasses(String name, String good, String bad, String reason) throws IOException {
        assertThat(invoke("{\"" + name + "\": " + good + "}").values()).containsKey(name);
        assertThatThrownBy(() -> invoke("{\"" + name + "\": " + bad + "}"))
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageContaining(reason);
    }

    @Test
    void theCommandLineIsBounded() {
        String large = "x".repeat(60_000);
        assertThat(TOOL.invoke(Map.of("path", large)).argv()).contains(large);
        assertThatThrownBy(() -> TOOL.invoke(Map.of("path", large, "more", List.of(large))))
                .hasMessageContaining("the limit is 102400");
    }

    @Test
    void schemasAreFlat() {
        assertThat(TOOL.arguments().get(2).schema()).hasToString("{type=integer, minimum=-5, maximum=100, default=10}");
        assertThat(TOOL.arguments().get(6).schema()).hasToString("{type=array, items={type=string}, maxItems=2}");
    }
}
