package dev.bulkhead.policy.loader;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bulkhead.policy.packages.PackageManager;
import dev.bulkhead.policy.packages.Specifier;
import dev.bulkhead.policy.tools.Program;
import dev.bulkhead.policy.values.ByteSize;
import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.policy.yaml.AllowedKeys;
import dev.bulkhead.policy.yaml.Section;
import dev.bulkhead.policy.yaml.YamlNode;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Reads the keys that say what a custom tool or a hosted server runs. */
final class ProgramReader {
    private static final AllowedKeys PACKAGES = AllowedKeys.of("pip", "npm", "apt");
    private static final AllowedKeys FROM_SECRET = AllowedKeys.of("secret");
    static final int MOST = 100;
    private static final int MAX_ITEMS = 256;
    private static final int MAX_BYTES = 64 << 10;

    private ProgramReader() {}

    static Program read(Section entry, SecretsReader secrets) {
        Map<String, String> environment = new LinkedHashMap<>();
        Map<String, String> secretVariables = new LinkedHashMap<>();
        YamlNode env = entry.get("env");
        env.entries().forEach((name, value) -> {
            if (!name.matches(SecretsReader.VARIABLE)) {
                throw value.error("a variable's name has letters, digits and _, with no digit first");
            }
            if (value.isMap()) {
                secretVariables.put(
                        name,
                        secrets.named(value.section(FROM_SECRET).require("secret"))
                                .name());
            } else {
                environment.put(name, withoutNul(value));
            }
        });
        checkSize(env, environment.values(), env.entries().size(), MOST);
        Program program = new Program(
                run(entry.require("run")),
                packages(entry.get("packages")),
                Collections.unmodifiableMap(environment),
                Collections.unmodifiableMap(secretVariables),
                entry.find("cwd").map(node -> node.as(GuestPath::parse)));
        entry.get("run").checked(program::codePaths);
        return program;
    }

    private static List<String> run(YamlNode node) {
        if (node.isScalar()) {
            throw node.error("must be a list of the program and its arguments, as in [python3, /tools/report.py]."
                    + " No shell reads it");
        }
        List<String> run = new ArrayList<>();
        for (YamlNode item : NetworkReader.someOf(node)) {
            if (item.isMap()) {
                throw item.error("needs quotes, as in \"{name}\"");
            }
            run.add(run.isEmpty() ? item.text() : withoutNul(item));
        }
        checkSize(node, run, run.size(), MAX_ITEMS);
        return List.copyOf(run);
    }

    static String withoutNul(YamlNode node) {
        if (node.textOrEmpty().indexOf('\0') >= 0) {
            throw node.error("holds a NUL character, which no program can be given");
        }
        return node.textOrEmpty();
    }

    static void checkSize(YamlNode node, Collection<String> texts, int count, int most) {
        if (count > most
                || texts.stream().mapToInt(text -> text.getBytes(UTF_8).length).sum() > MAX_BYTES) {
            throw node.error("takes at most " + most + " items and " + ByteSize.ofBytes(MAX_BYTES)
                    + ". Put the rest in a file, and mount that");
        }
    }

    private static Map<PackageManager, List<String>> packages(YamlNode node) {
        if (node.isList() || node.isScalar()) {
            throw node.error("must be a map from pip, npm or apt to a list, as in {pip: [requests]}");
        }
        Section section = node.section(PACKAGES);
        Map<PackageManager, List<String>> packages = new LinkedHashMap<>();
        // What pip and npm build may need a system package.
        for (PackageManager manager : List.of(PackageManager.APT, PackageManager.PIP, PackageManager.NPM)) {
            List<String> wanted = section.list(
                    manager.id(),
                    item -> item.as(
                            text -> Specifier.parse(manager.dialect(), text).text()));
            if (wanted.size() > MOST) {
                throw section.get(manager.id()).error("has more than " + MOST + " packages");
            }
            if (!wanted.isEmpty()) {
                packages.put(manager, wanted);
            }
        }
        return Collections.unmodifiableMap(packages);
    }
}
