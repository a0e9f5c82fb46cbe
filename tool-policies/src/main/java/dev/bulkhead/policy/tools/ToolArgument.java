package dev.bulkhead.policy.tools;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bulkhead.policy.values.BoundedMatch;
import dev.bulkhead.policy.values.OrderedMaps;
import java.math.BigDecimal;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * One argument of a custom tool. Values are strings, booleans, BigDecimals and lists of those.
 *
 * @param type of the value, or of each item if it is an {@code array}
 * @param fallback the {@code default}
 * @param pattern what a whole string has to match
 * @param flag empty, or the option that goes with the value on the command line
 * @param mayStartWith those of -, + and @ that may begin a value on the command line
 */
public record ToolArgument(
        String name,
        String description,
        Type type,
        boolean array,
        boolean required,
        Optional<Object> fallback,
        List<Object> choices,
        Optional<String> pattern,
        Optional<BigDecimal> minimum,
        Optional<BigDecimal> maximum,
        int maxLength,
        int maxItems,
        String flag,
        String mayStartWith) {

    public static final int DEFAULT_LENGTH = 65_536;
    public static final int DEFAULT_ITEMS = 100;
    private static final int MAX_DIGITS = 40;
    private static final int MAX_QUOTED = 80;

    /** JSON Schema's scalar types. */
    public enum Type {
        STRING,
        INTEGER,
        NUMBER,
        BOOLEAN;

        public String id() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    /** The argument's property in a tool's input schema. */
    public Map<String, Object> schema() {
        Map<String, Object> scalar = OrderedMaps.of("type", type.id());
        if (!choices.isEmpty()) {
            scalar.put("enum", choices);
        }
        pattern.ifPresent(regex -> scalar.put("pattern", "^(?:" + regex + ")$"));
        minimum.ifPresent(least -> scalar.put("minimum", least));
        maximum.ifPresent(most -> scalar.put("maximum", most));
        if (maxLength != DEFAULT_LENGTH) {
            scalar.put("maxLength", maxLength);
        }
        Map<String, Object> schema =
                array ? OrderedMaps.of("type", "array", "items", scalar, "maxItems", maxItems) : scalar;
        if (!description.isEmpty()) {
            schema.put("description", description);
        }
        fallback.ifPresent(value -> schema.put("default", value));
        return schema;
    }

    /** Whether the policy itself spells this value. */
    boolean isOperators(Object value) {
        return choices.contains(value)
                || fallback.filter(own -> own.equals(value) || (own instanceof List<?> list && list.contains(value)))
                        .isPresent();
    }

    /** Checks what a call gave. Some clients send numbers and booleans as strings, and models "" for "none". */
    public Optional<Object> valueOf(@Nullable Object given) {
        if (given == null || (!required && given.equals(""))) {
            if (required) {
                throw new IllegalArgumentException(("The argument " + name + " is missing. " + description).strip());
            }
            return fallback;
        }
        if (!array) {
            return Optional.of(scalar(given));
        }
        if (!(given instanceof List<?> items)) {
            throw refusal("must be an array", given);
        }
        if (items.size() > maxItems || (required && items.isEmpty())) {
            throw new IllegalArgumentException(
                    name + " takes " + (required ? 1 : 0) + " to " + maxItems + " items, not " + items.size() + ".");
        }
        return Optional.of(items.stream().map(this::scalar).toList());
    }

    private Object scalar(@Nullable Object given) {
        Object value = parse(type, given).orElseThrow(() -> refusal("must be of type " + type.id(), given));
        if (!choices.isEmpty() && !choices.contains(value)) {
            throw refusal("must be one of " + choices, given);
        }
        if (value instanceof BigDecimal number) {
            if (minimum.isPresent() && number.compareTo(minimum.get()) < 0) {
                throw refusal("must be at least " + minimum.get(), given);
            }
            if (maximum.isPresent() && number.compareTo(maximum.get()) > 0) {
                throw refusal("must be at most " + maximum.get(), given);
            }
        }
        if (value instanceof String text) {
            if (!UTF_8.newEncoder().canEncode(text)) {
                throw new IllegalArgumentException(
                        name + " holds half of a UTF-16 surrogate pair, which is no character. Remove it.");
            }
            if (text.codePointCount(0, text.length()) > maxLength) {
                throw refusal("must have at most " + maxLength + " characters", given);
            }
            if (pattern.isPresent() && !BoundedMatch.matches(pattern.get(), text)) {
                throw refusal("must match the pattern " + pattern.get(), given);
            }
        }
        return value;
    }

    public static Optional<Object> parse(Type type, @Nullable Object given) {
        String text = given instanceof String || given instanceof Number || given instanceof Boolean
                ? given.toString().strip().toLowerCase(Locale.ROOT)
                : "";
        return switch (type) {
            case STRING -> given instanceof String ? Optional.of(given) : Optional.empty();
            case BOOLEAN -> text.matches("true|false") ? Optional.of(text.equals("true")) : Optional.empty();
            case INTEGER, NUMBER ->
                number(text)
                        .filter(number -> type == Type.NUMBER || number.scale() == 0)
                        .map(Object.class::cast);
        };
    }

    /** Equal numbers come out equal, and none takes more than a line to write out. */
    private static Optional<BigDecimal> number(String text) {
        if (text.length() > 2 * MAX_DIGITS || !text.matches("-?[0-9]+(\\.[0-9]+)?(e[-+]?[0-9]{1,3})?")) {
            return Optional.empty();
        }
        BigDecimal number = new BigDecimal(text).stripTrailingZeros();
        return Optional.of(number.scale() < 0 ? number.setScale(0) : number)
                .filter(plain -> plain.precision() <= MAX_DIGITS && plain.scale() <= MAX_DIGITS);
    }

    private IllegalArgumentException refusal(String rule, @Nullable Object given) {
        String text = String.valueOf(given);
        String shown = text.length() > MAX_QUOTED ? text.substring(0, MAX_QUOTED) + "..." : text;
        return new IllegalArgumentException((array && !rule.endsWith("array") ? "Each item of " : "") + name + " "
                + rule + ", not " + (given instanceof String ? '"' + shown + '"' : shown) + ".");
    }
}
