package dev.bulkhead.server.importing;

import com.fasterxml.jackson.databind.JsonNode;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Writes one server's entry under {@code servers}. */
final class ServerEntry {
    private static final int MOST = 100;
    private static final Pattern ASSIGNMENT = Pattern.compile("(?s)(-{0,2}[A-Za-z][\\w.-]{0,40})=(.*)");
    private static final Pattern OPTION = Pattern.compile("--|-[A-Za-z]|--[a-z][A-Za-z0-9.-]{0,40}");
    /** These describe the host, and would mislead a program in a VM. */
    private static final Set<String> OF_HOST =
            Set.of("PATH", "HOME", "USER", "SHELL", "TMPDIR", "APPDATA", "NODE_PATH", "PYTHONPATH", "VIRTUAL_ENV");

    private final String name;
    private final JsonNode settings;
    private final Path project;
    private final ImportedSecrets secrets;
    private final Map<String, String> variables = new LinkedHashMap<>();
    private final Map<String, String> granted = new LinkedHashMap<>();
    private final Set<String> paths = new LinkedHashSet<>();
    private final List<String> lines = new ArrayList<>();

    ServerEntry(String name, SettingsFile.Server server, ImportedSecrets secrets) {
        this.name = name;
        this.settings = server.settings();
        this.project = server.project();
        this.secrets = secrets;
    }

    String yaml() throws UnsupportedServer {
        ClientCommandLine launch = ClientCommandLine.of(commandLine());
        if (launch.arguments().size() + variables.size() > MOST) {
            throw new UnsupportedServer("it has more than " + MOST + " arguments and variables");
        }
        boolean local = launch.packages().isEmpty();
        if (local) {
            lines.add("enabled: false  # until its code is mounted, and what that imports is there or under packages");
        } else if (settings.path("disabled").asBoolean()
                || !settings.path("enabled").asBoolean(true)) {
            lines.add("enabled: false  # as in the client");
        }
        if (!local) {
            lines.add("packages: {" + launch.manager().id() + ": " + InlineYaml.list(launch.packages()) + "}"
                    + (launch.guessed()
                            ? "  # guessed from the module's name: check that it is the right package"
                            : ""));
        }
        addRun(launch);
        addVariables();
        addTools("allow", "enabled_tools", "includeTools");
        addTools("deny", "disabled_tools", "disabledTools", "excludeTools");
        addHints(local);
        return "  " + InlineYaml.text(name) + ":\n    " + String.join("\n    ", lines) + "\n";
    }

    private List<String> commandLine() throws UnsupportedServer {
        if (!settings.path("command").isTextual()) {
            throw new UnsupportedServer(
                    Stream.of("url", "serverUrl", "httpUrl").anyMatch(settings::has)
                            ? ClientCommandLine.REMOTE
                            : "it has no command");
        }
        String command = settings.path("command").asText().strip();
        // Some clients take a whole line as the command.
        List<String> line =
                new ArrayList<>(command.matches("\\w+( +[^ '\"]+)+") ? List.of(command.split(" +")) : List.of(command));
        settings.path("args").forEach(word -> line.add(word.isValueNode() ? word.asText() : word.toString()));
        settings.path("env_vars").forEach(each -> variables.put(each.asText(), "${" + each.asText() + "}"));
        settings.path("env")
                .properties()
                .forEach(each -> variables.put(each.getKey(), each.getValue().asText("")));
        if (line.get(0).matches("(.*/)?env")) {
            line.remove(0);
            while (!line.isEmpty() && line.get(0).matches("(?s)" + ImportedSecrets.VARIABLE + "=.*")) {
                String[] pair = line.remove(0).split("=", 2);
                variables.put(pair[0], pair[1]);
            }
        }
        return line;
    }

    /** A secret can reach a command line only from a variable, and so only through a shell. */
    private void addRun(ClientCommandLine launch) {
        List<String> plain = new ArrayList<>(launch.program());
        List<String> forShell =
                new ArrayList<>(plain.stream().map(ServerEntry::quoted).toList());
        String option = "";
        for (int i = 0; i < launch.arguments().size(); i++) {
            String word = launch.arguments().get(i);
            if (OPTION.matcher(word).matches()) {
                plain.add(word);
                forShell.add(word);
                option = word;
                continue;
            }
            Matcher assignment = ASSIGNMENT.matcher(word);
            // Base64 ends in "=", and is no assignment.
            boolean joined = assignment.matches()
                    && assignment.group(2).matches("(?s)[^=].*")
                    && !SecretDetector.of(word.startsWith("-") ? "" : option, assignment.group(1), List.of());
            String prefix = joined ? assignment.group(1) + "=" : "";
            String label = joined ? assignment.group(1) : option;
            String given = word.substring(prefix.length());
            String value = placed(given);
            // The folder that stands in for a variable is no secret, however odd its name.
            String judged = value.equals(given) ? given : "/" + given.replaceFirst("^\\$\\{[\\w:]+}", "");
            if (SecretDetector.of(label, judged, variables.values())) {
                String wanted =
                        ImportedSecrets.variable(name + "_" + (label.isEmpty() ? "argument_" + (i + 1) : label));
                String secret = secrets.add(wanted, name, value, "argument " + (i + 1) + " of " + name);
                granted.put(secret, secret);
                forShell.add(prefix + "\"$" + secret + "\"");
            } else {
                if (value.startsWith("/")) {
                    paths.add(value);
                }
                plain.add(prefix + value);
                forShell.add(quoted(prefix + value));
            }
            option = "";
        }
        lines.add("run: "
                + InlineYaml.list(
                        granted.isEmpty() ? plain : List.of("sh", "-c", "exec " + String.join(" ", forShell))));
    }

    /** Makes a host's path absolute, so that a mount at the same place gives it its meaning. */
    private String placed(String value) {
        String text = value.replaceFirst(
                        "^(~|\\$\\{(userHome|HOME|env:HOME)})(?=/|$)",
                        Matcher.quoteReplacement(System.getProperty("user.home")))
                .replaceFirst("^\\$\\{workspaceFolder}", ".");
        return text.matches("\\.\\.?(/[ -~]*)?")
                ? project.resolve(text).normalize().toString()
                : text;
    }

    private static String quoted(String word) {
        return word.matches("[\\w./:,@=+-]+") ? word : "'" + word.replace("'", "'\\''") + "'";
    }

    private void addVariables() {
        List<String> env = new ArrayList<>();
        variables.forEach((variable, value) -> {
            if (!variable.matches(ImportedSecrets.VARIABLE)) {
                lines.add("# A variable was left out, since its name is not one that a program can be given.");
            } else if (OF_HOST.contains(variable)) {
                lines.add("# " + variable + " was left out, since the VM has its own.");
            } else if (value.isEmpty()) {
                env.add("  " + InlineYaml.text(variable) + ": \"\"");
            } else {
                granted.put(variable, secrets.add(variable, name, value, "env." + variable + " of " + name));
            }
        });
        granted.forEach((variable, secret) ->
                env.add("  " + InlineYaml.text(variable) + ": {secret: " + InlineYaml.text(secret) + "}"));
        if (!env.isEmpty()) {
            lines.add("env:");
            lines.addAll(env);
        }
    }

    private void addTools(String key, String... inClients) {
        Stream.of(inClients)
                .map(settings::path)
                .filter(JsonNode::isArray)
                .findFirst()
                .ifPresent(listed -> lines.add(key + ": "
                        + InlineYaml.list(listed.valueStream()
                                .map(JsonNode::asText)
                                .filter(tool -> tool.matches("[\\w./-]{1,128}"))
                                .toList())));
    }

    private void addHints(boolean local) {
        if (settings.has("envFile")) {
            lines.add("# Its envFile was not read. Add a secret for each variable in that file.");
        }
        if (settings.has("cwd")) {
            lines.add("# It had a working folder on the host. If it needs one, mount that and set cwd.");
        }
        if (!paths.isEmpty()) {
            lines.add("# It sees no files. For those that it names, add:");
            lines.add("# mounts:");
            boolean script = local;
            for (String path : paths) {
                String place = InlineYaml.text(
                        script ? Path.of(path).resolveSibling("").toString() : path);
                lines.add("#   - {host: " + place + ", at: " + place + ", access: read-only}");
                script = false;
            }
        }
        lines.add("# It has no network. For the hosts that it needs, add:");
        lines.add("# egress: {allow: [api.example.org]}");
    }
}
