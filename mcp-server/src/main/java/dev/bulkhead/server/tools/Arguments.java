package dev.bulkhead.server.tools;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JacksonException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.runtime.fault.Fault;
import java.math.BigDecimal;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;

/**
 * A call's arguments. Some clients send every value as a string, so numbers, flags and lists are taken
 * in that form too. A string that is meant as one is never parsed.
 */
final class Arguments {
    private static final int MAX_QUOTED = 80;

    private final Map<String, Object> values;

    private Arguments(Map<String, Object> values) {
        this.values = values;
    }

    Arguments(List<Parameter> parameters, Map<String, Object> values) {
        this(values);
        List<String> valid = parameters.stream().map(Parameter::name).toList();
        for (String name : values.keySet()) {
            if (!valid.contains(name)) {
                throw invalid("There is no argument " + quote(name) + ". The valid ones are " + String.join(", ", valid)
                        + ".");
            }
        }
        for (Parameter parameter : parameters) {
            if (parameter.required() && values.get(parameter.name()) == null) {
                throw invalid("The argument " + parameter.name() + " is missing. " + parameter.description());
            }
        }
    }

    static Arguments unchecked(Map<String, Object> values) {
        return new Arguments(values);
    }

    Map<String, Object> given() {
        return values;
    }

    Optional<String> text(Parameter parameter) {
        Object value = values.get(parameter.name());
        if (value != null && !(value instanceof String)) {
            throw invalid(parameter.name() + " must be a string, not " + quote(value) + ". Send it as a JSON string.");
        }
        if (value instanceof String text && !UTF_8.newEncoder().canEncode(text)) {
            throw invalid(
                    parameter.name() + " holds half of a UTF-16 surrogate pair, which is no character. Remove it.");
        }
        return Optional.ofNullable((String) value);
    }

    /** Models often fill an optional argument with an empty string. */
    Optional<String> word(Parameter parameter) {
        return values.get(parameter.name()) instanceof Number number
                ? Optional.of(number.toString())
                : text(parameter).filter(text -> parameter.required() || !text.isEmpty());
    }

    String choice(Parameter parameter) {
        String given = word(parameter).orElse(parameter.choices().get(0));
        String choice = given.strip().toLowerCase(Locale.ROOT);
        if (!parameter.choices().contains(choice)) {
            throw invalid(parameter.name() + " cannot be " + quote(given) + ". Use one of "
                    + String.join(", ", parameter.choices()) + ".");
        }
        return choice;
    }

    <E extends Enum<E>> E choice(Parameter parameter, Class<E> type) {
        return Enum.valueOf(type, choice(parameter).toUpperCase(Locale.ROOT));
    }

    Optional<Long> integer(Parameter parameter, long least, long most) {
        Object value = values.get(parameter.name());
        if (value == null || value.equals("")) {
            return Optional.empty();
        }
        try {
            String digits = value.toString().strip();
            long number = digits.length() > MAX_QUOTED ? Long.MIN_VALUE : new BigDecimal(digits).longValueExact();
            if (number >= least && number <= most) {
                return Optional.of(number);
            }
        } catch (NumberFormatException | ArithmeticException e) {
            // Refused below, with the range.
        }
        throw invalid(parameter.name() + " must be a whole number from " + least + " to " + most + ", not "
                + quote(value) + ".");
    }

    boolean flag(Parameter parameter) {
        Object value = values.get(parameter.name());
        return switch (value == null ? "" : value.toString().strip().toLowerCase(Locale.ROOT)) {
            case "true" -> true;
            case "false", "" -> false;
            default ->
                throw invalid(parameter.name() + " must be true or false, not " + quote(String.valueOf(value)) + ".");
        };
    }

    List<String> texts(Parameter parameter) {
        Object value = values.get(parameter.name());
        if (value instanceof String text) {
            try {
                value = text.strip().startsWith("[")
                        ? new ObjectMapper()
                                .enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
                                .readValue(text, List.class)
                        : List.of(text);
            } catch (JacksonException e) {
                // Refused below.
            }
        }
        if (value instanceof List<?> list && list.stream().allMatch(String.class::isInstance)) {
            return list.stream().map(String.class::cast).toList();
        }
        throw invalid(parameter.name() + " must be an array of strings, such as [\"a\", \"b\"], not "
                + quote(String.valueOf(value)) + ".");
    }

    Optional<GuestPath> path(Parameter parameter) {
        return word(parameter).map(text -> {
            if (text.matches("(?s)(~|[A-Za-z]:[\\\\/].*|~/.*|file://.*)")) {
                throw invalid(quote(text)
                        + " is not a path in the sandbox. Give one that starts with /, or one relative to /workspace.");
            }
            try {
                return GuestPath.resolve(text);
            } catch (IllegalArgumentException e) {
                throw invalid(parameter.name() + ": " + e.getMessage());
            }
        });
    }

    static Fault invalid(String message) {
        return new Fault(Fault.Code.INVALID_ARGUMENT, message);
    }

    private static String quote(Object value) {
        String text = value.toString();
        return '"' + (text.length() > MAX_QUOTED ? text.substring(0, MAX_QUOTED) + "..." : text) + '"';
    }
}
