package dev.bulkhead.policy.loader;

import dev.bulkhead.policy.egress.Secret;
import dev.bulkhead.policy.tools.CustomTool;
import dev.bulkhead.policy.tools.HostedServer;
import dev.bulkhead.policy.tools.Program;
import dev.bulkhead.policy.tools.ToolArgument;
import dev.bulkhead.policy.tools.ToolPolicy;
import dev.bulkhead.policy.values.ToolKind;
import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.policy.yaml.AllowedKeys;
import dev.bulkhead.policy.yaml.Section;
import dev.bulkhead.policy.yaml.YamlNode;
import java.time.Duration;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Reads {@code custom-tools} and {@code servers}: the operator's own tools. */
final class OwnToolsReader {
    private static final AllowedKeys SHARED = AllowedKeys.of(
            "run",
            "packages",
            "env",
            "cwd",
            "enabled",
            "approve",
            "template",
            "isolation",
            "vmm",
            "accelerator",
            "user",
            "limits",
            "workspace",
            "mounts",
            "hide",
            "secrets",
            "egress");
    private static final AllowedKeys CUSTOM = SHARED.and("description", "arguments", "stdin", "read-only")
            .refusing("each call of a custom tool has a fresh VM anyway. Remove this key", "ephemeral");
    private static final AllowedKeys SERVER = SHARED.and("allow", "deny", "start-timeout", "stop-after")
            .refusing("a server keeps its VM between calls. Remove this key, or shorten 'stop-after'", "ephemeral")
            .refusing("write the program and its arguments as one list under 'run'", "command", "args");
    private static final List<String> TAKEN =
            List.of("execute", "read_file", "write_file", "install_package", "job", "sandbox");
    private static final int MAX_CUSTOM_TOOLS = 200;
    private static final int MAX_SERVERS = 50;
    private static final int MAX_DESCRIPTION = 8192;

    private enum Input {
        NONE,
        JSON
    }

    final Map<ToolName, ToolPolicy> rights = new LinkedHashMap<>();
    final Map<ToolName, CustomTool> customTools = new LinkedHashMap<>();
    final Map<ToolName, HostedServer> servers = new LinkedHashMap<>();

    private final ToolsReader tools;
    private final SecretsReader secrets;

    OwnToolsReader(Section top, ToolsReader tools, SecretsReader secrets) {
        this.tools = tools;
        this.secrets = secrets;
        Map<String, YamlNode> custom = entries(top.get("custom-tools"), MAX_CUSTOM_TOOLS, 64);
        Map<String, YamlNode> hosted = entries(top.get("servers"), MAX_SERVERS, 32);
        hosted.forEach((name, node) -> {
            Stream.of(TAKEN, custom.keySet(), hosted.keySet())
                    .flatMap(Collection::stream)
                    .filter(other -> other.startsWith(name + "_"))
                    .findFirst()
                    .ifPresent(other -> {
                        throw node.error("its tools are offered as " + name + "_TOOL, which could be mistaken for "
                                + other + ". Rename one of them");
                    });
            if (custom.containsKey(name)) {
                throw node.error("a custom tool has this name too. Rename one of them");
            }
        });
        custom.forEach((name, node) -> readCustom(new ToolName(name), node.section(CUSTOM)));
        hosted.forEach((name, node) -> readServer(new ToolName(name), node.section(SERVER)));
    }

    private static Map<String, YamlNode> entries(YamlNode node, int most, int longest) {
        if (node.entries().size() > most) {
            throw node.error("has more than " + most + " entries");
        }
        node.entries().forEach((name, entry) -> {
            if (!name.matches("[A-Za-z][A-Za-z0-9_-]*") || name.length() > longest) {
                throw entry.error("a name is 1 to " + longest + " letters, digits, _ and -, beginning with a letter");
            }
            if (TAKEN.contains(name)) {
                throw entry.error("a built-in tool has this name. Choose another");
            }
        });
        return node.entries();
    }

    private void readCustom(ToolName name, Section entry) {
        YamlNode description = entry.require("description");
        if (description.text().length() > MAX_DESCRIPTION) {
            throw description.error("has more than " + MAX_DESCRIPTION + " characters");
        }
        Program program = ProgramReader.read(entry, secrets);
        List<ToolArgument> arguments = ArgumentsReader.read(entry.get("arguments"));
        boolean json = entry.find("stdin").map(node -> node.choice(Input.class)).equals(Optional.of(Input.JSON));
        ArgumentsReader.checkPlaces(entry.get("run"), entry.get("arguments"), arguments, json);
        customTools.put(
                name,
                new CustomTool(
                        name, description.text().strip(), entry.flag("read-only", false), arguments, json, program));
        rights.put(name, tools.own(name, ToolKind.CUSTOM, entry, entry.flag("approve", false), secretsOf(program)));
    }

    private void readServer(ToolName name, Section entry) {
        Program program = ProgramReader.read(entry, secrets);
        boolean listed = entry.get("approve").isList();
        boolean approveAll = !listed && entry.flag("approve", false);
        servers.put(
                name,
                new HostedServer(
                        name,
                        program,
                        entry.find("allow").isPresent() ? patterns(entry, "allow") : List.of("*"),
                        patterns(entry, "deny"),
                        listed ? patterns(entry, "approve") : approveAll ? List.of("*") : List.of(),
                        entry.find("start-timeout").map(LimitsReader::duration).orElse(Duration.ofMinutes(2)),
                        entry.find("stop-after").map(LimitsReader::duration).orElse(Duration.ofMinutes(5))));
        rights.put(name, tools.own(name, ToolKind.SERVER, entry, approveAll, secretsOf(program)));
    }

    private List<Secret> secretsOf(Program program) {
        return secrets.all().stream()
                .filter(secret -> program.secretVariables().containsValue(secret.name()))
                .toList();
    }

    private static List<String> patterns(Section entry, String key) {
        return entry.list(key, node -> {
            if (!node.text().matches("[A-Za-z0-9_./*?-]{1,128}")) {
                throw node.error("must be the name of one of the server's tools, in which * stands for any text");
            }
            return node.text();
        });
    }
}
