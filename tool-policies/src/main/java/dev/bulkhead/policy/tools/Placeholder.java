package dev.bulkhead.policy.tools;

import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * An item of {@code run} that stands for an argument: {@code {name}}, or {@code --option={name}}.
 *
 * @param flag empty, an option that goes before each value, or one that ends in = and is joined to each
 */
public record Placeholder(ToolArgument argument, String flag) {
    public static final Pattern FORM = Pattern.compile("(--?[A-Za-z0-9][\\w.-]*=)?\\{([A-Za-z][\\w-]*)}");

    public static Optional<Placeholder> in(String item, List<ToolArgument> arguments) {
        Matcher form = FORM.matcher(item);
        if (!form.matches()) {
            return Optional.empty();
        }
        return arguments.stream()
                .filter(argument -> argument.name().equals(form.group(2)))
                .findFirst()
                .map(argument -> new Placeholder(argument, form.group(1) == null ? argument.flag() : form.group(1)));
    }

    /** Whether leaving the argument out would move later items into its place. */
    public boolean leavesGap() {
        return flag.isEmpty()
                && !argument.required()
                && (argument.array() || argument.fallback().isEmpty());
    }

    List<String> expand(@Nullable Object value) {
        if (value == null) {
            return List.of();
        }
        boolean joined = flag.endsWith("=");
        if (value instanceof Boolean set && !flag.isEmpty() && !joined) {
            return set ? List.of(flag) : List.of();
        }
        List<String> items = new ArrayList<>();
        for (Object one : value instanceof List<?> list ? list : List.of(value)) {
            String text = one instanceof BigDecimal number ? number.toPlainString() : one.toString();
            if (!argument.isOperators(one)) {
                check(text, joined);
            }
            items.addAll(flag.isEmpty() || joined ? List.of(flag + text) : List.of(flag, text));
        }
        return items;
    }

    /** A "--" before the item is no excuse: a launcher may be the one that takes it. */
    private void check(String text, boolean joined) {
        String name = argument.name();
        if (text.isBlank()) {
            throw new IllegalArgumentException(name + " cannot be empty or blank. Give it a value"
                    + (argument.required() ? "." : ", or leave it out."));
        }
        if (text.indexOf('\0') >= 0) {
            throw new IllegalArgumentException(
                    name + " holds a NUL character, which no command line can carry. Remove it.");
        }
        char first = text.strip().charAt(0);
        if ((joined ? "@" : "-+@").indexOf(first) >= 0
                && argument.mayStartWith().indexOf(first) < 0) {
            throw new IllegalArgumentException(name + " cannot start with " + first + ": the program could take it for "
                    + (first == '@' ? "a file of arguments" : "an option") + ". Put ./ before a file's name."
                    + " The operator can lift this with the argument's may-start-with.");
        }
    }
}
