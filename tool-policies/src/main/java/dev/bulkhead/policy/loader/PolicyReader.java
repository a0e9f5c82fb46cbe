package dev.bulkhead.policy.loader;

import dev.bulkhead.policy.CodePlaces;
import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.Unsafe;
import dev.bulkhead.policy.egress.Network;
import dev.bulkhead.policy.egress.SecretFiles;
import dev.bulkhead.policy.packages.Packages;
import dev.bulkhead.policy.templates.TemplateLoader;
import dev.bulkhead.policy.tools.ToolPolicy;
import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.policy.yaml.AllowedKeys;
import dev.bulkhead.policy.yaml.Section;
import dev.bulkhead.policy.yaml.YamlNode;
import java.nio.file.Path;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * Reads the top level of a policy. To add a key, list it in a {@link AllowedKeys} constant of the reader
 * of its section, read it there, and add it to policy.schema.json and docs/policy.md.
 */
final class PolicyReader {
    private static final AllowedKeys TOP = AllowedKeys.of(
            "version",
            "defaults",
            "tools",
            "network",
            "secrets",
            "packages",
            "unsafe",
            "lifecycle",
            "tenants",
            "quotas",
            "audit",
            "prices",
            "custom-tools",
            "servers");
    private static final AllowedKeys UNSAFE = AllowedKeys.of("no-jail", "broad-mounts");

    private PolicyReader() {}

    static Policy read(YamlNode document, String source, Optional<Path> file) {
        // A later version may have other keys, and then its version is the better error.
        YamlNode version = document.entries().get("version");
        if (version != null && !version.text().matches("1(\\.0)?")) {
            throw version.error("'" + version.text() + "' is not supported by this version. Write 'version: 1'");
        }
        Section top = document.section(TOP);
        Path folder = file.map(Path::getParent).orElseGet(() -> Path.of("").toAbsolutePath());
        SecretsReader secrets = new SecretsReader(top.get("secrets"), folder);
        Network network = NetworkReader.network(top.get("network"), folder, secrets);
        Section unsafe = top.get("unsafe").section(UNSAFE);

        Set<Path> named = new LinkedHashSet<>();
        file.ifPresent(named::add);
        network.extraCa().ifPresent(named::add);
        secrets.all().forEach(secret -> named.addAll(SecretFiles.of(secret.source())));
        ToolsReader reader = new ToolsReader(top.get("defaults"), folder, secrets);
        Map<ToolName, ToolPolicy> tools = new LinkedHashMap<>(reader.read(top.get("tools")));
        OwnToolsReader own = new OwnToolsReader(top, reader, secrets);
        tools.putAll(own.rights);
        tools.values().stream()
                .flatMap(ToolPolicy::everyTemplate)
                .distinct()
                .forEach(template -> named.addAll(TemplateLoader.namedFiles(template)));
        Packages packages = PackagesReader.read(top.get("packages"), secrets);
        Policy policy = new Policy(
                source,
                file,
                List.copyOf(named),
                Collections.unmodifiableMap(tools),
                Collections.unmodifiableMap(own.customTools),
                Collections.unmodifiableMap(own.servers),
                network,
                secrets.all(),
                secrets.usedByHost(),
                packages,
                new Unsafe(unsafe.flag("no-jail", false), unsafe.flag("broad-mounts", false)),
                LifecycleReader.read(
                        top.get("lifecycle"), top.get("tools").entries().getOrDefault("sandbox", YamlNode.empty())),
                OperationsReader.read(top, folder));
        return document.checked(() -> CodePlaces.checked(policy));
    }
}
