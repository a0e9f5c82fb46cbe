package dev.bulkhead.policy.loader;

import dev.bulkhead.policy.tools.CommandLine;
import dev.bulkhead.policy.tools.Placeholder;
import dev.bulkhead.policy.tools.ToolArgument;
import dev.bulkhead.policy.yaml.AllowedKeys;
import dev.bulkhead.policy.yaml.NearestWord;
import dev.bulkhead.policy.yaml.Section;
import dev.bulkhead.policy.yaml.YamlNode;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads a custom tool's {@code arguments}, and checks their places in its {@code run}. */
final class ArgumentsReader {
    private static final AllowedKeys ARGUMENT = AllowedKeys.of(
            "type",
            "items",
            "description",
            "required",
            "default",
            "enum",
            "pattern",
            "minimum",
            "maximum",
            "max-length",
            "max-items",
            "flag",
            "may-start-with");
    private static final int MAX_ARGUMENTS = 64;

    private enum Declared {
        STRING,
        INTEGER,
        NUMBER,
        BOOLEAN,
        ARRAY
    }

    private ArgumentsReader() {}

    static List<ToolArgument> read(YamlNode node) {
        if (node.entries().size() > MAX_ARGUMENTS) {
            throw node.error("has more than " + MAX_ARGUMENTS + " arguments");
        }
        List<ToolArgument> arguments = new ArrayList<>();
        node.entries().forEach((name, value) -> arguments.add(argument(name, value)));
        return List.copyOf(arguments);
    }

    private static ToolArgument argument(String name, YamlNode node) {
        if (!name.matches("[A-Za-z][A-Za-z0-9_-]{0,63}")) {
            throw node.error("an argument's name is 1 to 64 letters, digits, _ and -, beginning with a letter");
        }
        if (name.equals("sandbox")) {
            throw node.error("every custom tool already has this argument. Choose another name");
        }
        if (node.isScalar()) {
            throw node.error("must be a map, as in {type: string, description: What it is for}");
        }
        Section section = node.section(ARGUMENT);
        Declared declared =
                section.find("type").map(it -> it.choice(Declared.class)).orElse(Declared.STRING);
        boolean array = declared == Declared.ARRAY;
        ToolArgument.Type type = array
                ? section.find("items")
                        .map(it -> it.choice(ToolArgument.Type.class))
                        .orElse(ToolArgument.Type.STRING)
                : ToolArgument.Type.valueOf(declared.name());
        boolean numeric = type == ToolArgument.Type.INTEGER || type == ToolArgument.Type.NUMBER;
        onlyIf(array, section, "an array", "items", "max-items");
        onlyIf(type == ToolArgument.Type.STRING, section, "strings", "pattern", "max-length");
        onlyIf(numeric, section, "numbers", "minimum", "maximum");
        Optional<YamlNode> fallback = section.find("default");
        boolean required = section.flag("required", fallback.isEmpty());
        onlyIf(!required, section, "an argument that is not required", "default");
        ToolArgument argument = new ToolArgument(
                name,
                section.find("description").map(it -> it.text().strip()).orElse(""),
                type,
                array,
                required,
                fallback.map(it -> array ? values(it.items(), type) : value(it, type)),
                values(section.find("enum").map(NetworkReader::someOf).orElse(List.of()), type),
                section.find("pattern")
                        .map(it -> it.as(text -> Pattern.compile(text).pattern())),
                section.find("minimum").map(it -> (BigDecimal) value(it, type)),
                section.find("maximum").map(it -> (BigDecimal) value(it, type)),
                section.find("max-length").map(it -> it.integer(1, 1 << 20)).orElse(ToolArgument.DEFAULT_LENGTH),
                section.find("max-items").map(it -> it.integer(1, 1000)).orElse(ToolArgument.DEFAULT_ITEMS),
                section.find("flag")
                        .map(it -> matching(it, "--?[A-Za-z0-9][\\w.-]*=?", "an option, as in --limit or --limit="))
                        .orElse(""),
                section.find("may-start-with")
                        .map(it -> matching(it, "[-+@]{1,3}", "some of -, + and @, in quotes"))
                        .orElse(""));
        if (argument.minimum()
                        .flatMap(least -> argument.maximum().map(least::compareTo))
                        .orElse(0)
                > 0) {
            throw section.get("maximum").error("is below the minimum");
        }
        fallback.ifPresent(
                it -> it.checked(() -> argument.valueOf(argument.fallback().orElseThrow())));
        return argument;
    }

    private static void onlyIf(boolean applies, Section section, String what, String... keys) {
        for (String key : keys) {
            if (!applies && section.find(key).isPresent()) {
                throw section.get(key).error("applies only to " + what + ". Remove it");
            }
        }
    }

    private static String matching(YamlNode node, String regex, String what) {
        if (!node.text().matches(regex)) {
            throw node.error("must be " + what + ", not '" + node.text() + "'");
        }
        return node.text();
    }

    private static List<Object> values(List<YamlNode> nodes, ToolArgument.Type type) {
        return nodes.stream().map(node -> value(node, type)).toList();
    }

    private static Object value(YamlNode node, ToolArgument.Type type) {
        return ToolArgument.parse(type, node.textOrEmpty())
                .orElseThrow(() -> node.error("must be of type " + type.id() + ", not '" + node.textOrEmpty() + "'"));
    }

    /** Refuses a {@code run} in which a value could become code, or could land in another's place. */
    static void checkPlaces(YamlNode run, YamlNode declarations, List<ToolArgument> arguments, boolean jsonInput) {
        List<YamlNode> items = run.items();
        List<String> names = arguments.stream().map(ToolArgument::name).toList();
        // An argument's flag is an option to whatever reads the line, just as if it stood there.
        int firstData = CommandLine.of(items.stream()
                        .map(YamlNode::textOrEmpty)
                        .map(text -> Placeholder.in(text, arguments)
                                .filter(placeholder -> !placeholder.flag().isEmpty())
                                .map(placeholder -> "--option=" + text)
                                .orElse(text))
                        .toList())
                .firstData();
        Set<String> used = new HashSet<>();
        for (int i = 0; i < items.size(); i++) {
            YamlNode item = items.get(i);
            Optional<Placeholder> placeholder = Placeholder.in(item.textOrEmpty(), arguments);
            if (placeholder.isEmpty()) {
                checkLiteral(item, names);
                continue;
            }
            used.add(placeholder.get().argument().name());
            if (i < firstData) {
                throw item.error(
                        "here the model's value would be the program, its code or an interpreter's option."
                                + " Write the code out and put the argument after it, as in [sh, -c, 'echo \"$1\"', sh, \"{name}\"]");
            }
            if (placeholder.get().leavesGap() && i < items.size() - 1) {
                throw item.error("may be left out, and the next item would then take its place."
                        + " Put it last, or give the argument a 'default' or a 'flag'");
            }
        }
        declarations.entries().forEach((name, node) -> {
            if (!jsonInput && !used.contains(name)) {
                throw node.error("never reaches the program. Put \"{" + name + "}\" in 'run', or set 'stdin: json'");
            }
        });
    }

    private static void checkLiteral(YamlNode item, List<String> names) {
        String text = item.textOrEmpty();
        Matcher form = Placeholder.FORM.matcher(text);
        if (form.matches()) {
            throw item.error("there is no argument '" + form.group(2) + "'." + NearestWord.hint(form.group(2), names)
                    + " Declare it under 'arguments'");
        }
        for (String name : names) {
            if (text.replace("${", "").contains("{" + name + "}")) {
                throw item.error("a value is never pasted into other text. Make \"{" + name + "}\" or \"--option={"
                        + name + "}\" an item of its own. If the braces are the program's own, write { " + name + " }");
            }
        }
    }
}
