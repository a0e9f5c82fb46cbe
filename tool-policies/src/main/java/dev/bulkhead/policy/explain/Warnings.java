package dev.bulkhead.policy.explain;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.egress.EgressPolicy;
import dev.bulkhead.policy.egress.EgressRule;
import dev.bulkhead.policy.egress.HostPattern;
import dev.bulkhead.policy.egress.Secret;
import dev.bulkhead.policy.loader.EnvironmentReader;
import dev.bulkhead.policy.packages.PackageManager;
import dev.bulkhead.policy.packages.PackageRules;
import dev.bulkhead.policy.packages.Specifier;
import dev.bulkhead.policy.tools.CustomTool;
import dev.bulkhead.policy.tools.Isolation;
import dev.bulkhead.policy.tools.Program;
import dev.bulkhead.policy.tools.ToolArgument;
import dev.bulkhead.policy.tools.ToolPolicy;
import dev.bulkhead.policy.values.Decision;
import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.policy.values.ToolName;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Settings that are valid, and weaker or less useful than they may look. */
final class Warnings {
    private final Policy policy;
    private final List<String> warnings = new ArrayList<>();

    private Warnings(Policy policy) {
        this.policy = policy;
    }

    static List<String> of(Policy policy) {
        Warnings all = new Warnings(policy);
        all.ofServer();
        for (ToolPolicy tool : policy.tools().values()) {
            if (tool.enabled()) {
                all.ofIsolation(tool);
                all.ofNetwork(tool);
                policy.program(tool.name()).ifPresent(program -> all.ofProgram(tool, program));
            }
        }
        all.warnings.addAll(SecretWarnings.unused(policy));
        return all.warnings;
    }

    private void ofServer() {
        if (policy.unsafe().noJail()) {
            warnings.add("unsafe.no-jail is set: QEMU may run outside its jail.");
        }
        if (policy.unsafe().broadMounts()) {
            warnings.add("unsafe.broad-mounts is set: /, a home folder or Bulkhead's state may be mounted.");
        }
        if (policy.tool(ToolName.EXECUTE).packageCache()
                && Stream.of(PackageManager.values())
                        .filter(manager -> manager != PackageManager.APT)
                        .map(policy::packages)
                        .anyMatch(rules -> rules.mode() == PackageRules.Mode.ONLINE
                                && rules.allow().isEmpty())) {
            warnings.add(
                    "tools.execute.packages is cache: code can put data in the package names that it asks a registry for. Allow lists under 'packages' close that.");
        }
        for (PackageManager manager : PackageManager.values()) {
            if (!manager.isInstallable()
                    && policy.packages(manager).isOn()
                    && !policy.tool(ToolName.EXECUTE).packageCache()) {
                warnings.add("packages." + manager.id()
                        + " serves a project's build only with 'packages: cache' under tools.execute.");
            }
        }
    }

    private void ofIsolation(ToolPolicy tool) {
        if (tool.isolation() == Isolation.PROCESS) {
            warnings.add(tool.name()
                    + " has 'isolation: process': it shares the host's kernel, so a fault in that lets its code out.");
        }
    }

    private void ofNetwork(ToolPolicy tool) {
        EgressPolicy egress = tool.egress();
        for (Secret secret : tool.secrets()) {
            if (secret.inject() != Secret.Injection.PLACEHOLDER) {
                warnings.add("Code in " + tool.name() + " can read the value of " + secret.name()
                        + ". Redaction prevents only accidents.");
            }
            for (HostPattern host : secret.hosts()) {
                if (egress.allow().stream().noneMatch(rule -> rule.host().overlaps(host))) {
                    warnings.add(
                            secret.name() + " is for " + host + ", which " + egress.key("allow") + " does not list.");
                }
            }
        }
        for (EgressRule rule : egress.allow()) {
            if (rule.host().hosts() instanceof HostPattern.AnyName) {
                warnings.add(egress.key("allow") + " has " + rule + ": whatever " + tool.name()
                        + " can read, it can send to anyone.");
            }
        }
    }

    private void ofProgram(ToolPolicy tool, Program program) {
        for (String name : program.environment().keySet()) {
            if (tool.secrets().stream().anyMatch(secret -> secret.name().equals(name))) {
                warnings.add(tool.key() + ".env." + name + " has no effect: the secret of that name takes its place.");
            } else if (EnvironmentReader.CERTIFICATE_VARIABLES.contains(name)) {
                warnings.add(tool.key() + ".env." + name + " gives way to Bulkhead's own value wherever the host reads"
                        + " requests. To trust one more authority, name its file in network.extra-ca.");
            }
        }
        program.packages().forEach((manager, packages) -> {
            for (String text : packages) {
                Decision decision = policy.packages(manager).decide(Specifier.parse(manager.dialect(), text));
                if (!decision.allowed()) {
                    warnings.add(tool.key() + ".packages." + manager.id() + " has '" + text
                            + "', which will not be installed: " + decision.reason() + ".");
                }
            }
        });
        program.cwd()
                .filter(cwd -> isWritten(tool, cwd))
                .ifPresent(cwd -> warnings.add(tool.key() + ".cwd is " + cwd + ", where the model can write."
                        + " Programs such as git run what the settings in their working folder name."));
        CustomTool custom = policy.customTools().get(tool.name());
        for (ToolArgument argument : custom == null ? List.<ToolArgument>of() : custom.arguments()) {
            if (!argument.mayStartWith().isEmpty()
                    && argument.type() == ToolArgument.Type.STRING
                    && argument.pattern().isEmpty()) {
                warnings.add(tool.key() + ".arguments." + argument.name() + " may start with " + argument.mayStartWith()
                        + ": only the program keeps its value from being an option or a file of arguments.");
            }
        }
    }

    private boolean isWritten(ToolPolicy tool, GuestPath path) {
        return tool.mountAt(path)
                .map(read -> policy.tools().values().stream()
                        .filter(ToolPolicy::enabled)
                        .flatMap(writer -> writer.mounts().stream())
                        .anyMatch(mount -> mount.access().canWrite()
                                && (read.host().startsWith(mount.host())
                                        || mount.host().startsWith(read.host()))))
                .orElseGet(() -> tool.volumes().stream().anyMatch(path::startsWith));
    }
}
