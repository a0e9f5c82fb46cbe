package dev.bulkhead.policy.yaml;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.dataformat.yaml.YAMLFactory;
import com.fasterxml.jackson.dataformat.yaml.YAMLParser;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.yaml.snakeyaml.error.MarkedYAMLException;

/** Builds {@link YamlNode}s with Jackson's streaming parser, which starts much sooner than data binding. */
public final class YamlReader {
    private static final int DEEPEST = 16;
    private static final String QUOTE_WILDCARD =
            "a value that starts with * needs quotes, as in \"*.example.org\"." + " YAML aliases are not supported";

    /** Values that are prose or a program's data, which no rule is matched against. */
    private static final Pattern FREE_TEXT =
            Pattern.compile(".*\\.description|(tools\\.execute|(custom-tools|servers)\\.[^.]+)\\.env\\.[^.]+");

    /** No-break and wide spaces, and the joiners that emoji and Persian need. */
    private static final String TYPOGRAPHY = "\u00A0\u202F\u3000\u200C\u200D";

    private final YAMLParser parser;

    private YamlReader(YAMLParser parser) {
        this.parser = parser;
    }

    public static YamlNode read(byte[] bytes) {
        String text = TextDecoder.decode(bytes);
        // White space after the last visible character means nothing, but the parser refuses a tab there.
        List<String> lines = text.lines().map(String::stripTrailing).toList();
        checkIndentation(lines);
        try (YAMLParser parser = new YAMLFactory().createParser(String.join("\n", lines))) {
            return new YamlReader(parser).document();
        } catch (JsonProcessingException e) {
            throw syntaxError(e, lines);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static void checkIndentation(List<String> lines) {
        for (int i = 0; i < lines.size(); i++) {
            String line = lines.get(i);
            if (line.startsWith("```")) {
                throw new DocumentException(i + 1, "is the fence of a Markdown code block. Remove the lines with ```");
            }
            int end = 0;
            while (end < line.length() && line.charAt(end) == ' ') {
                end++;
            }
            if (end < line.length() && (line.charAt(end) == '\t' || Character.isSpaceChar(line.charAt(end)))) {
                String found = line.charAt(end) == '\t' ? "a tab" : "a no-break or wide space";
                throw new DocumentException(i + 1, "is indented with " + found + ". YAML needs plain spaces");
            }
        }
    }

    private static DocumentException syntaxError(JsonProcessingException e, List<String> lines) {
        if (!(e.getCause() instanceof MarkedYAMLException marked) || marked.getProblemMark() == null) {
            int line = e.getLocation() == null ? 1 : Math.max(1, e.getLocation().getLineNr());
            return new DocumentException(
                    line,
                    "is not valid YAML: "
                            + e.getOriginalMessage().lines().findFirst().orElse(""));
        }
        int line = Math.min(marked.getProblemMark().getLine() + 1, lines.size());
        String context = String.valueOf(marked.getContext());
        if (context.contains("alias")) {
            return new DocumentException(line, QUOTE_WILDCARD);
        }
        if (marked.getProblem().contains("TAB")) {
            return new DocumentException(line, "has a tab. YAML needs plain spaces");
        }
        String start = marked.getContextMark() == null
                ? ""
                : " (" + context + " that starts at line "
                        + (marked.getContextMark().getLine() + 1) + ")";
        return new DocumentException(
                line,
                "is not valid YAML: " + marked.getProblem() + start + ". Check the indentation, brackets and quotes");
    }

    private YamlNode document() throws IOException {
        if (parser.nextToken() == null) {
            throw new DocumentException(1, "the file has no settings. The shortest policy is 'version: 1'");
        }
        YamlNode root = value("", line(), 0);
        while (parser.nextToken() != null) {
            if (parser.currentToken().isStructStart() || !isEmptyScalar()) {
                throw new DocumentException(line(), "a second YAML document starts here. Remove the '---' above it");
            }
        }
        return root;
    }

    private YamlNode value(String path, int line, int depth) throws IOException {
        YamlNode place = new YamlNode(path, line, new YamlNode.Empty());
        if (depth > DEEPEST) {
            throw place.error("is nested more than " + DEEPEST + " levels deep");
        }
        if (parser.isCurrentAlias()) {
            throw place.error(QUOTE_WILDCARD);
        }
        if (parser.getTypeId() != null) {
            throw place.error("a value that starts with ! needs quotes. YAML tags are not supported");
        }
        if (parser.currentToken() == JsonToken.START_OBJECT) {
            return new YamlNode(path, line, mapping(path, depth));
        }
        if (parser.currentToken() == JsonToken.START_ARRAY) {
            List<YamlNode> items = new ArrayList<>();
            while (parser.nextToken() != JsonToken.END_ARRAY) {
                items.add(value(path + "[" + items.size() + "]", line(), depth + 1));
            }
            return new YamlNode(path, line, new YamlNode.Sequence(List.copyOf(items)));
        }
        return isEmptyScalar()
                ? place
                : new YamlNode(
                        path,
                        line,
                        new YamlNode.Scalar(plain(
                                parser.getText(), place, FREE_TEXT.matcher(path).matches() ? TYPOGRAPHY : "")));
    }

    private boolean isEmptyScalar() throws IOException {
        return parser.currentToken() == JsonToken.VALUE_NULL || parser.getText().isEmpty();
    }

    private YamlNode.Mapping mapping(String path, int depth) throws IOException {
        Map<String, YamlNode> entries = new LinkedHashMap<>();
        while (parser.nextToken() != JsonToken.END_OBJECT) {
            String key = parser.currentName();
            int line = line();
            parser.nextToken();
            YamlNode value = value(path.isEmpty() ? key : path + "." + key, line, depth + 1);
            YamlNode earlier = entries.put(plain(key, value, ""), value);
            if (earlier != null) {
                throw value.error("is set twice, first at line " + earlier.line() + ". Merge the two");
            }
        }
        return new YamlNode.Mapping(Collections.unmodifiableMap(entries));
    }

    /** Text pasted from a page can look right and match nothing, which would void a deny or hide rule. */
    private static String plain(String text, YamlNode place, String allowed) {
        if (!text.isEmpty() && "\u2018\u2019\u201C\u201D\u201E".indexOf(text.charAt(0)) >= 0) {
            throw place.error("has curly quotes. Use straight ones (\")");
        }
        for (int i = 0; i < text.length(); i++) {
            char c = text.charAt(i);
            if (c != ' '
                    && allowed.indexOf(c) < 0
                    && (Character.isSpaceChar(c) || Character.getType(c) == Character.FORMAT)) {
                throw place.error(String.format("has the invisible character U+%04X. Remove it", (int) c));
            }
        }
        return text;
    }

    private int line() {
        return parser.currentTokenLocation().getLineNr();
    }
}
