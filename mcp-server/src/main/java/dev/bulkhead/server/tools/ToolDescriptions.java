package dev.bulkhead.server.tools;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.egress.Secret;
import dev.bulkhead.policy.mounts.Mount;
import dev.bulkhead.policy.packages.PackageManager;
import dev.bulkhead.policy.tools.Backend;
import dev.bulkhead.policy.tools.GuestUser;
import dev.bulkhead.policy.tools.HostedServer;
import dev.bulkhead.policy.tools.Limits;
import dev.bulkhead.policy.tools.ToolPolicy;
import dev.bulkhead.policy.values.Durations;
import dev.bulkhead.policy.values.GuestPath;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Tells the model what the policy gives a tool. Nothing here names a path on the host. */
final class ToolDescriptions {
    private ToolDescriptions() {}

    static String instructions(Policy policy) {
        return "Use these tools to run code and work with files apart from the user's machine."
                + " Bulkhead runs each tool in its own Linux "
                + policy.tools().values().stream()
                        .filter(ToolPolicy::enabled)
                        .map(ToolDescriptions::place)
                        .distinct()
                        .sorted(Comparator.reverseOrder())
                        .collect(Collectors.joining(" or "))
                + ". The tools of one sandbox share only the folders that"
                + " their descriptions name, and relative paths start at /workspace. The operator sets folders, network"
                + " and limits, and no call can widen them. A sandbox is deleted "
                + Durations.format(policy.lifecycle().expireAfter()) + " after its last use."
                + policy.servers().values().stream()
                        .map(server -> server(server, policy.tool(server.name())))
                        .collect(Collectors.joining());
    }

    private static String server(HostedServer server, ToolPolicy rights) {
        return rights.enabled()
                ? "\nThe tools " + server.prefix() + "* come from another MCP server, in a microVM of its own. "
                        + folders(rights) + " " + network(rights)
                : "";
    }

    static String place(ToolPolicy tool) {
        return tool.backend() == Backend.PROCESS ? "container" : "microVM";
    }

    static String folders(ToolPolicy tool) {
        Map<GuestPath, String> folders = new LinkedHashMap<>();
        if (tool.workspace().canRead()) {
            folders.put(GuestPath.WORKSPACE, tool.workspace().id());
            folders.put(GuestPath.TMP, tool.workspace().id());
        }
        for (Mount mount : tool.mounts()) {
            folders.put(
                    mount.at(),
                    mount.access().id()
                            + (mount.reviewed()
                                    ? ", the user's project under review: changes reach their files only by the sandbox tool's apply"
                                    : ", the user's own files"));
        }
        return folders.isEmpty()
                ? "It has no shared folders."
                : folders.entrySet().stream()
                        .map(folder -> folder.getKey() + " (" + folder.getValue() + ")")
                        .collect(Collectors.joining(", ", "Shared folders: ", "."));
    }

    static String network(ToolPolicy tool) {
        return tool.egress().allow().isEmpty()
                ? "It has no network" + (tool.packageCache() ? " but for packages." : ".")
                : "It can reach only " + join(tool.egress().allow())
                        + (tool.egress().deny().isEmpty()
                                ? ""
                                : ", but not " + join(tool.egress().deny())) + ".";
    }

    static String secrets(ToolPolicy tool) {
        return tool.secrets().stream().map(ToolDescriptions::secret).collect(Collectors.joining());
    }

    static String variables(ToolPolicy tool) {
        return tool.environment().isEmpty()
                ? ""
                : " The operator has set $"
                        + String.join(", $", tool.environment().keySet()) + ".";
    }

    private static String secret(Secret secret) {
        return " $" + secret.name()
                + switch (secret.inject()) {
                    case PLACEHOLDER ->
                        " is a placeholder that becomes the real secret in the headers " + join(secret.headers())
                                + (secret.query().isEmpty() ? "" : " and the query") + " of HTTPS requests to "
                                + join(secret.hosts()) + ".";
                    case ENV -> " holds a secret.";
                    case FILE -> " names a file that holds a secret.";
                };
    }

    static String limits(ToolPolicy tool) {
        Limits limits = tool.limits();
        return "Code runs as " + (tool.user() == GuestUser.ROOT ? "root" : "an ordinary user")
                + (tool.sudo() ? ", who can use sudo," : "") + " with "
                + limits.cpus() + " CPU, " + limits.memory() + " of memory, " + limits.disk() + " of disk and "
                + limits.processes() + " processes.";
    }

    private static String join(List<?> items) {
        return items.stream().map(Object::toString).collect(Collectors.joining(", "));
    }

    /** The build tools that the package cache serves besides pip and npm. */
    static String builds(Policy policy) {
        String tools = Stream.of(PackageManager.values())
                .filter(manager ->
                        !manager.isInstallable() && policy.packages(manager).isOn())
                .map(manager -> manager == PackageManager.MAVEN ? "mvn, gradle" : manager.id())
                .collect(Collectors.joining(", "));
        return tools.isEmpty() ? "" : " It also serves " + tools + ".";
    }
}
