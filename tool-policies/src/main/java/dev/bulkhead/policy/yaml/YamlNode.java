package dev.bulkhead.policy.yaml;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Supplier;

/** One value of a document. Each accessor checks the type and throws {@link DocumentException}. */
public final class YamlNode {
    sealed interface Content {}

    record Empty() implements Content {}

    record Scalar(String text) implements Content {}

    record Sequence(List<YamlNode> items) implements Content {}

    record Mapping(Map<String, YamlNode> entries) implements Content {}

    private final String path;
    private final int line;
    private final Content content;

    YamlNode(String path, int line, Content content) {
        this.path = path;
        this.line = line;
        this.content = content;
    }

    /** A document with nothing in it. */
    public static YamlNode empty() {
        return new YamlNode("", 1, new Empty());
    }

    int line() {
        return line;
    }

    public boolean isScalar() {
        return content instanceof Scalar;
    }

    public boolean isList() {
        return content instanceof Sequence;
    }

    public boolean isMap() {
        return content instanceof Mapping;
    }

    /** As {@link #text}, for a place where an empty or blank value means itself. */
    public String textOrEmpty() {
        return content instanceof Scalar scalar ? scalar.text() : content instanceof Empty ? "" : text();
    }

    public DocumentException error(String problem) {
        return new DocumentException(line, path.isEmpty() ? problem : path + ": " + problem);
    }

    public String text() {
        if (content instanceof Scalar scalar && !scalar.text().isBlank()) {
            return scalar.text();
        }
        if (content instanceof Empty || content instanceof Scalar) {
            throw error("has no value. Give it one, or remove it (a bare ~ or null needs quotes)");
        }
        throw error("must be a single value, not " + kind());
    }

    /** Parses the text, and adds the key and line to the parser's IllegalArgumentException. */
    public <T> T as(Function<String, T> parser) {
        String text = text();
        return checked(() -> parser.apply(text));
    }

    /** Adds the key and line to an IllegalArgumentException of {@code step}. */
    public <T> T checked(Supplier<T> step) {
        try {
            return step.get();
        } catch (IllegalArgumentException e) {
            throw error(String.valueOf(e.getMessage()));
        }
    }

    public boolean flag() {
        return switch (text().toLowerCase(Locale.ROOT)) {
            case "true", "yes", "on" -> true;
            case "false", "no", "off" -> false;
            default -> throw error("must be true or false, not '" + text() + "'");
        };
    }

    public int integer(int least, int most) {
        String text = text();
        // No leading zero: YAML 1.1 reads 010 as eight and YAML 1.2 as ten.
        if (text.matches("(0|[1-9][0-9_]{0,12})(\\.0+)?")) {
            long value = Long.parseLong(text.replaceAll("_|\\.0+", ""));
            if (value >= least && value <= most) {
                return (int) value;
            }
        }
        throw error("must be a whole number from " + least + " to " + most + ", not '" + text + "'");
    }

    /** The constant whose name, in lower case and with hyphens, is this value. */
    public <E extends Enum<E>> E choice(Class<E> type) {
        List<String> valid = new ArrayList<>();
        for (E constant : type.getEnumConstants()) {
            String id = constant.name().toLowerCase(Locale.ROOT).replace('_', '-');
            if (id.equalsIgnoreCase(text())) {
                return constant;
            }
            valid.add(id);
        }
        throw error("'" + text() + "' is not valid." + NearestWord.hint(text(), valid) + " Valid values: "
                + String.join(", ", valid));
    }

    public List<YamlNode> items() {
        if (content instanceof Sequence sequence) {
            return sequence.items();
        }
        if (content instanceof Scalar scalar) {
            throw error("must be a list. Write [\"" + scalar.text() + "\"], with each item in its own quotes");
        }
        if (content instanceof Mapping) {
            throw error("must be a list, not a map. Start each item with '- '");
        }
        return List.of();
    }

    /** A map whose keys the author chooses. */
    public Map<String, YamlNode> entries() {
        if (content instanceof Mapping mapping) {
            return mapping.entries();
        }
        if (content instanceof Empty) {
            return Map.of();
        }
        throw error((path.isEmpty() ? "the file " : "") + "must be a map of 'key: value' lines, not " + kind());
    }

    /** A map that has only the given keys. */
    public Section section(AllowedKeys keys) {
        List<String> place = path.isEmpty()
                ? List.of()
                : List.of(path.replaceAll("\\[[0-9]+]", "[]").split("\\.", -1));
        entries().forEach((key, value) -> keys.check(place, key, value));
        return new Section(this, keys);
    }

    YamlNode absent(String key) {
        return new YamlNode(path.isEmpty() ? key : path + "." + key, line, new Empty());
    }

    private String kind() {
        if (content instanceof Scalar) {
            return "a single value";
        }
        return content instanceof Sequence ? "a list" : "a map";
    }
}
