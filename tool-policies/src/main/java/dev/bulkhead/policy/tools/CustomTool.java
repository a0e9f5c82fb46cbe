package dev.bulkhead.policy.tools;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bulkhead.policy.values.ToolName;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * An entry of {@code custom-tools}. Its rights are in the {@link ToolPolicy} of the same name.
 *
 * @param readOnly what clients are told. It enforces nothing
 * @param jsonInput whether the program gets the arguments as a JSON object on its standard input
 */
public record CustomTool(
        ToolName name,
        String description,
        boolean readOnly,
        List<ToolArgument> arguments,
        boolean jsonInput,
        Program program) {

    /** Linux takes at most 128 KiB in one item, and the guest's whole request has to stay small. */
    private static final int MAX_ARGV_BYTES = 100 << 10;

    /** One call's command line, and its checked arguments with their defaults. */
    public record Invocation(List<String> argv, Map<String, Object> values) {}

    /**
     * Checks a call's arguments and puts them in their places.
     *
     * @throws IllegalArgumentException with a sentence for the caller
     */
    public Invocation invoke(Map<String, Object> given) {
        Map<String, Object> values = new LinkedHashMap<>();
        for (ToolArgument argument : arguments) {
            argument.valueOf(given.get(argument.name())).ifPresent(value -> values.put(argument.name(), value));
        }
        List<String> argv = new ArrayList<>();
        for (String item : program.run()) {
            Placeholder.in(item, arguments)
                    .ifPresentOrElse(
                            placeholder -> argv.addAll(placeholder.expand(
                                    values.get(placeholder.argument().name()))),
                            () -> argv.add(item));
        }
        long size =
                argv.stream().mapToLong(item -> item.getBytes(UTF_8).length + 1).sum();
        if (size > MAX_ARGV_BYTES) {
            throw new IllegalArgumentException("The arguments take " + size
                    + " bytes on the program's command line, and the limit is " + MAX_ARGV_BYTES + ". Send less.");
        }
        return new Invocation(List.copyOf(argv), Collections.unmodifiableMap(values));
    }
}
