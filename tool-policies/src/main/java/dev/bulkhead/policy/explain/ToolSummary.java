package dev.bulkhead.policy.explain;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.egress.EgressRule;
import dev.bulkhead.policy.egress.HostPattern;
import dev.bulkhead.policy.egress.Secret;
import dev.bulkhead.policy.mounts.Mount;
import dev.bulkhead.policy.mounts.Protection;
import dev.bulkhead.policy.tools.Backend;
import dev.bulkhead.policy.tools.HostedServer;
import dev.bulkhead.policy.tools.Limits;
import dev.bulkhead.policy.tools.ToolPolicy;
import dev.bulkhead.policy.values.Durations;
import dev.bulkhead.policy.values.OrderedMaps;
import dev.bulkhead.policy.values.ToolName;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** One tool's part of an {@link Explanation}. */
record ToolSummary(Policy policy, ToolPolicy tool) {
    List<String> lines() {
        if (!tool.enabled()) {
            return List.of("disabled");
        }
        List<String> lines = new ArrayList<>();
        program().forEach((label, value) -> rows(lines, label, List.of(value.toString())));
        if (!approval().equals(false)) {
            rows(
                    lines,
                    "approve",
                    List.of(tool.approve() ? "each call" : approval().toString()));
        }
        rows(
                lines,
                "vm",
                List.of("template " + tool.template() + ", "
                        + (tool.backend() == Backend.PROCESS
                                ? "a process on the host's kernel"
                                : tool.backend().id() + ", accelerator "
                                        + tool.accelerator().id())
                        + ", user " + tool.user().id() + (tool.sudo() ? " with sudo" : "")));
        rows(
                lines,
                "limits",
                List.of(limits().entrySet().stream()
                        .map(limit -> limit.getKey().replace('_', '-') + " " + limit.getValue())
                        .collect(Collectors.joining(", "))));
        rows(
                lines,
                "files",
                Stream.concat(
                                tool.volumes().stream()
                                        .map(volume ->
                                                volume + " " + tool.workspace().id()),
                                tool.mounts().stream().map(ToolSummary::line))
                        .toList());
        if (!environment().isEmpty()) {
            rows(
                    lines,
                    "env",
                    environment().entrySet().stream()
                            .map(variable -> variable.getKey() + "="
                                    + variable.getValue().replace("\n", "\\n"))
                            .toList());
        }
        rows(lines, "secrets", tool.secrets().stream().map(ToolSummary::line).toList());
        rows(lines, "egress", egressLines());
        if (!tool.templates().isEmpty()) {
            rows(
                    lines,
                    "templates",
                    tool.templates().entrySet().stream()
                            .map(named -> named.getValue() + ", to E2B programs that ask for " + named.getKey())
                            .toList());
        }
        if (!tool.ports().isEmpty()) {
            rows(
                    lines,
                    "ports",
                    List.of(String.join(", ", texts(tool.ports())) + ", to browsers that are given a preview"));
        }
        return lines;
    }

    Map<String, Object> toMap() {
        if (!tool.enabled()) {
            return OrderedMaps.of("enabled", false);
        }
        Map<String, Object> egress = OrderedMaps.of(
                "allow",
                rules(tool.egress().allow()),
                "deny",
                rules(tool.egress().deny()));
        egress.putAll(caps());
        if (tool.name().equals(ToolName.INSTALL_PACKAGE) || tool.packageCache()) {
            egress.put("package_cache", new PackageSummary(policy).toMap());
        }
        Map<String, Object> map = OrderedMaps.of(
                "enabled",
                true,
                "key",
                tool.key(),
                "approve",
                approval(),
                "template",
                tool.template(),
                "isolation",
                tool.isolation().id(),
                "backend",
                tool.backend().id(),
                "accelerator",
                tool.accelerator().id(),
                "user",
                tool.user().id(),
                "sudo",
                tool.sudo(),
                "ports",
                tool.ports(),
                "templates",
                tool.templates(),
                "limits",
                limits(),
                "workspace",
                tool.workspace().id(),
                "mounts",
                tool.mounts().stream().map(ToolSummary::map).toList(),
                "secrets",
                tool.secrets().stream().map(ToolSummary::map).toList(),
                "egress",
                egress);
        map.putAll(program());
        map.put("env", environment());
        return map;
    }

    /** Of a custom tool or a hosted server only the names, since a client's settings often have a key among them. */
    private Map<String, String> environment() {
        Map<String, String> shown = new LinkedHashMap<>(tool.environment());
        policy.program(tool.name())
                .ifPresent(program -> program.environment().keySet().forEach(name -> shown.put(name, "...")));
        return shown;
    }

    /** True, false, or the patterns of a server's tools. */
    private Object approval() {
        HostedServer server = policy.servers().get(tool.name());
        return server == null || tool.approve() || server.approve().isEmpty() ? tool.approve() : server.approve();
    }

    private Map<String, Object> program() {
        Map<String, Object> facts = OrderedMaps.of();
        policy.program(tool.name()).ifPresent(program -> {
            facts.put("run", program.run());
            program.cwd().ifPresent(cwd -> facts.put("cwd", cwd.toString()));
            program.packages().forEach((manager, packages) -> facts.put(manager.id(), packages));
        });
        HostedServer server = policy.servers().get(tool.name());
        if (server != null) {
            facts.put("allow", server.allow());
            if (!server.deny().isEmpty()) {
                facts.put("deny", server.deny());
            }
            facts.put("instance", tool.workspace().canRead() ? "one for each sandbox" : "one for each tenant");
        }
        return facts;
    }

    private List<String> egressLines() {
        List<String> lines = new ArrayList<>();
        if (tool.name().equals(ToolName.INSTALL_PACKAGE) || tool.packageCache()) {
            lines.addAll(new PackageSummary(policy).lines());
        }
        if (!tool.egress().allow().isEmpty()) {
            tool.egress()
                    .allow()
                    .forEach(rule -> lines.add("allow " + rule
                            + (rule.host().ports().equals(HostPattern.Ports.WEB) ? " (ports 80 and 443)" : "")));
            tool.egress().deny().forEach(rule -> lines.add("deny " + rule));
            caps().forEach((key, cap) -> lines.add(key.replace('_', '-') + " " + cap));
        }
        return lines;
    }

    private Map<String, Object> caps() {
        Map<String, Object> caps =
                OrderedMaps.of("max_connections", tool.egress().maxConnections());
        tool.egress().maxUpload().ifPresent(size -> caps.put("max_upload", size.toString()));
        tool.egress().maxDownload().ifPresent(size -> caps.put("max_download", size.toString()));
        return caps;
    }

    private Map<String, Object> limits() {
        Limits limits = tool.limits();
        return OrderedMaps.of(
                "cpus",
                limits.cpus(),
                "memory",
                limits.memory().toString(),
                "disk",
                limits.disk().toString(),
                "files",
                limits.files(),
                "processes",
                limits.processes(),
                "timeout",
                Durations.format(limits.timeout()),
                "background_timeout",
                Durations.format(limits.backgroundTimeout()),
                "output",
                limits.output().toString());
    }

    private static List<Map<String, Object>> rules(List<EgressRule> rules) {
        return rules.stream()
                .map(rule -> OrderedMaps.of(
                        "host", rule.host().toString(), "methods", rule.methods(), "paths", texts(rule.paths())))
                .toList();
    }

    private static String line(Mount mount) {
        return mount.at() + " " + mount.accessId() + ", from " + mount.host()
                + (mount.hide().isEmpty() ? "" : ", hiding " + mount.hide())
                + (mount.unprotected().isEmpty() ? "" : ", not protecting " + unprotected(mount));
    }

    private static Map<String, Object> map(Mount mount) {
        return OrderedMaps.of(
                "host",
                mount.host().toString(),
                "at",
                mount.at().toString(),
                "access",
                mount.accessId(),
                "hide",
                texts(mount.hide()),
                "unprotect",
                unprotected(mount));
    }

    private static List<String> unprotected(Mount mount) {
        return mount.unprotected().stream().sorted().map(Protection::id).toList();
    }

    private static String line(Secret secret) {
        if (secret.inject() != Secret.Injection.PLACEHOLDER) {
            return secret.name() + ": the real value (inject: "
                    + secret.inject().id() + ")";
        }
        return secret.name() + ": a placeholder, replaced for " + secret.hosts() + " in the headers " + secret.headers()
                + (secret.query().isEmpty() ? "" : " and the query parameters " + secret.query());
    }

    private static Map<String, Object> map(Secret secret) {
        Map<String, Object> map =
                OrderedMaps.of("name", secret.name(), "inject", secret.inject().id());
        if (secret.inject() == Secret.Injection.PLACEHOLDER) {
            map.putAll(OrderedMaps.of(
                    "hosts", texts(secret.hosts()), "headers", secret.headers(), "query", secret.query()));
        }
        return map;
    }

    private static void rows(List<String> lines, String label, List<String> values) {
        String lead = label;
        for (String value : values.isEmpty() ? List.of("none") : values) {
            lines.add(String.format("%-8s %s", lead, value));
            lead = "";
        }
    }

    static List<String> texts(List<?> values) {
        return values.stream().map(String::valueOf).toList();
    }
}
