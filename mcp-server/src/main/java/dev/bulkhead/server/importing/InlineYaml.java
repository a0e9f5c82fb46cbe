package dev.bulkhead.server.importing;

import com.fasterxml.jackson.databind.node.TextNode;
import java.util.List;
import java.util.stream.Collectors;

/** Values as YAML on one line. The policy is written as text, since no emitter writes comments. */
final class InlineYaml {
    private InlineYaml() {}

    /** JSON's strings are YAML's too. */
    static String text(String value) {
        return value.matches("[A-Za-z_/][\\w./-]*") && !value.matches("(?i)null|true|false|yes|no|on|off|y|n")
                ? value
                : TextNode.valueOf(value).toString();
    }

    static String list(List<String> values) {
        return values.stream().map(InlineYaml::text).collect(Collectors.joining(", ", "[", "]"));
    }

    /** Text of the settings, made fit for a comment. */
    static String shown(String value) {
        return value.substring(0, Math.min(value.length(), 100)).replaceAll("[^ -~]", "?");
    }
}
