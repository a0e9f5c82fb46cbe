package dev.bulkhead.server.importing;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The policy's secrets: a name for each value that the settings hold, and the variable that is to hold it. */
final class ImportedSecrets {
    static final String VARIABLE = "[A-Za-z_]\\w{0,80}";
    private static final Pattern REFERENCE = Pattern.compile("\\$\\{(?:env:)?(" + VARIABLE + ")(?::-[^}]*)?}");

    /** {@code value} only tells secrets apart. {@code origin} says where the operator finds it. */
    private record Secret(String variable, String value, String origin) {}

    private final Map<String, Secret> byName = new LinkedHashMap<>();

    /** Two servers share a secret only if both its name and its value are the same. */
    String add(String wanted, String server, String value, String origin) {
        String name = wanted;
        for (int count = 1; ; count++) {
            Secret earlier = byName.get(name);
            if (earlier == null) {
                Matcher reference = REFERENCE.matcher(value);
                byName.put(
                        name,
                        reference.matches()
                                ? new Secret(reference.group(1), value, "as in the client")
                                : new Secret(
                                        name,
                                        value,
                                        value.contains("${input:")
                                                ? "what the client prompts for, for " + origin
                                                : origin));
                return name;
            }
            if (earlier.value().equals(value)) {
                return name;
            }
            name = variable(server + "_" + wanted + (count > 1 ? "_" + count : ""));
        }
    }

    static String variable(String text) {
        return text.toUpperCase(Locale.ROOT).replaceAll("[^A-Z0-9]+", "_");
    }

    List<String> variables() {
        return byName.values().stream().map(Secret::variable).distinct().toList();
    }

    String yaml() {
        StringBuilder text = new StringBuilder();
        byName.forEach((name, secret) -> text.append("  %s: {from-env: %s, inject: env}  # %s\n"
                .formatted(InlineYaml.text(name), InlineYaml.text(secret.variable()), secret.origin())));
        return text.isEmpty() ? "" : """

                # Set these variables where Bulkhead starts, or write from-file or from-command in place of from-env.
                # `inject: env` hands the server the real value. For a token that goes in an HTTPS header, write
                # `hosts: [api.example.org]` in its place, and the value never enters the VM.
                # Write a value that is no secret, such as a log level, under its server's env, and remove it here.
                secrets:
                """ + text;
    }
}
