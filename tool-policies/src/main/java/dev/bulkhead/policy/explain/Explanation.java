package dev.bulkhead.policy.explain;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.egress.AddressRange;
import dev.bulkhead.policy.egress.EgressPolicy;
import dev.bulkhead.policy.egress.Endpoint;
import dev.bulkhead.policy.egress.GuestLoopback;
import dev.bulkhead.policy.egress.Host;
import dev.bulkhead.policy.egress.Network;
import dev.bulkhead.policy.mounts.Mount;
import dev.bulkhead.policy.tools.ToolPolicy;
import dev.bulkhead.policy.values.Decision;
import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.policy.values.OrderedMaps;
import dev.bulkhead.policy.values.ToolName;
import java.net.InetAddress;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;

/** What a policy lets each tool reach, for people and for JSON. It reads no file, resolver or secret. */
public final class Explanation {
    /** The answer to "may this tool do that?". */
    public record Answer(ToolName tool, String action, String target, Decision decision) {
        public boolean allowed() {
            return decision.allowed();
        }

        public String text() {
            return (allowed() ? "Yes, " + tool.id() + " may " : "No, " + tool.id() + " may not ") + action + " "
                    + target + ": " + decision.reason() + ".";
        }

        public Map<String, Object> toMap() {
            return OrderedMaps.of(
                    "tool",
                    tool.id(),
                    "action",
                    action,
                    "target",
                    target,
                    "allowed",
                    allowed(),
                    "reason",
                    decision.reason());
        }
    }

    private final Policy policy;

    private final List<String> hostWarnings;

    private Explanation(Policy policy, List<String> hostWarnings) {
        this.policy = policy;
        this.hostWarnings = hostWarnings;
    }

    /** Adds warnings that depend on the host. */
    public Explanation warningOf(List<String> more) {
        return new Explanation(policy, more);
    }

    public static Explanation of(Policy policy) {
        return new Explanation(policy, List.of());
    }

    /** Lines for a terminal, each ended by a newline. */
    public String text() {
        List<String> lines = new ArrayList<>(List.of("Policy: " + policy.source()));
        for (ToolPolicy tool : policy.tools().values()) {
            section(
                    lines,
                    tool.name().isBuiltIn() ? tool.name().id() : tool.key(),
                    new ToolSummary(policy, tool).lines());
        }
        section(
                lines,
                "Data can pass",
                DataFlow.in(policy).stream().map(DataFlow::text).toList());
        section(lines, "Host network", networkLines());
        section(lines, "Warnings", warnings());
        return String.join("\n", lines) + "\n";
    }

    /** The same facts in maps, lists, strings, numbers and booleans. */
    public Map<String, Object> toMap() {
        Map<String, Object> tools = new LinkedHashMap<>();
        policy.tools().forEach((name, tool) -> tools.put(name.id(), new ToolSummary(policy, tool).toMap()));
        return OrderedMaps.of(
                "policy",
                policy.source(),
                "tools",
                tools,
                "data_flows",
                DataFlow.in(policy).stream().map(DataFlow::toMap).toList(),
                "network",
                networkMap(),
                "warnings",
                warnings());
    }

    /**
     * Takes {@code host}, {@code host:port} or a URL; the port is 443 unless given. With a URL's path it asks about GET.
     *
     * @throws IllegalArgumentException if the target is none of those
     */
    public Answer mayReach(ToolName tool, String target) {
        return reach(tool, Optional.empty(), target);
    }

    /** As {@link #mayReach}, for one HTTP request. */
    public Answer mayRequest(ToolName tool, String method, String url) {
        return reach(tool, Optional.of(method.toUpperCase(Locale.ROOT)), url);
    }

    public Answer mayRead(ToolName tool, GuestPath path) {
        return answer(tool, "read", path.toString(), () -> decidePath(policy.tool(tool), path, false));
    }

    public Answer mayWrite(ToolName tool, GuestPath path) {
        return answer(tool, "write", path.toString(), () -> decidePath(policy.tool(tool), path, true));
    }

    private Answer answer(ToolName tool, String action, String target, Supplier<Decision> decision) {
        return new Answer(
                tool,
                action,
                target,
                policy.tool(tool).enabled()
                        ? decision.get()
                        : Decision.deny(policy.tool(tool).key() + ".enabled is false"));
    }

    private Answer reach(ToolName tool, Optional<String> method, String target) {
        String[] parts = target.replaceFirst("(?i)^https?://", "").split("/", 2);
        Endpoint endpoint =
                Endpoint.parse(parts[0], target.toLowerCase(Locale.ROOT).startsWith("http://") ? 80 : 443);
        EgressPolicy egress = policy.tool(tool).egress();
        if (method.isEmpty() && parts.length == 1) {
            return answer(
                    tool,
                    "reach",
                    endpoint.toString(),
                    () -> withAddress(egress, endpoint, connection(egress, endpoint)));
        }
        String path = parts.length == 1 ? "/" : "/" + parts[1];
        String verb = method.orElse("GET");
        return answer(
                tool,
                verb,
                endpoint + path,
                () -> withAddress(egress, endpoint, egress.decideRequest(endpoint, verb, path)));
    }

    private static Decision connection(EgressPolicy egress, Endpoint endpoint) {
        Decision decision = egress.decideConnection(endpoint);
        return decision.allowed() && egress.hasRequestRules(endpoint)
                ? Decision.allow(decision.reason() + "; each request must pass the method and path rules")
                : decision;
    }

    private Decision withAddress(EgressPolicy egress, Endpoint endpoint, Decision byName) {
        if (GuestLoopback.has(endpoint.host()) && egress.canHaveRules()) {
            return Decision.deny(GuestLoopback.explain(egress, ":" + endpoint.port()));
        }
        if (!byName.allowed()) {
            return byName;
        }
        List<InetAddress> known = endpoint.host() instanceof Host.Address address
                ? List.of(address.value())
                : policy.network().pinned(endpoint.host());
        if (known.isEmpty()) {
            return Decision.allow(byName.reason() + "; the address is checked when the name is resolved");
        }
        List<Decision> decisions = known.stream()
                .map(address -> egress.decideAddress(endpoint, address, policy.network()))
                .toList();
        return decisions.stream()
                .filter(Decision::allowed)
                .findFirst()
                .map(byAddress ->
                        byAddress.equals(byName) ? byName : Decision.allow(byName.reason() + "; " + byAddress.reason()))
                .orElse(decisions.get(0));
    }

    private Decision decidePath(ToolPolicy tool, GuestPath path, boolean write) {
        Optional<Mount> mount = tool.mountAt(path);
        if (mount.isPresent()) {
            return decideInMount(mount.get(), path.namesBelow(mount.get().at()), write);
        }
        if (path.startsWith(GuestPath.WORKSPACE) || path.startsWith(GuestPath.TMP)) {
            return new Decision(
                    write ? tool.workspace().canWrite() : tool.workspace().canRead(),
                    "its 'workspace' setting, which covers /workspace and /tmp, is "
                            + tool.workspace().id());
        }
        return Decision.deny(
                "no mount or shared volume covers it. At most it is a file of the tool's own VM, and not of the host");
    }

    private Decision decideInMount(Mount mount, List<String> below, boolean write) {
        String described = "the mount of " + mount.host() + " at " + mount.at();
        Optional<String> hidden = mount.hiddenBy(below);
        if (hidden.isPresent()) {
            return Decision.deny(described + " hides '" + hidden.get() + "'");
        }
        if (!write || !mount.access().canWrite()) {
            return new Decision(!write, described + " is " + mount.access().id());
        }
        Path onHost = mount.host().resolve(String.join("/", below));
        if (policy.namedFiles().contains(onHost)) {
            return Decision.deny("the policy depends on " + onHost + ", so it is read-only in every mount");
        }
        if (policy.codeOnHost().stream().anyMatch(onHost::startsWith)) {
            return Decision.deny(onHost
                    + " is among the code of a custom tool or a hosted server, so it is read-only in every mount");
        }
        return Decision.allow(described
                + (mount.reviewed()
                        ? " is under review, so writes stay in the sandbox until they are applied"
                        : " is read-write")
                + ", except for protected files such as git's hooks and MCP clients' settings");
    }

    private List<String> networkLines() {
        Network network = policy.network();
        List<String> lines = new ArrayList<>();
        network.hosts().forEach((name, addresses) -> lines.add(name + " is " + String.join(", ", texts(addresses))));
        network.proxy()
                .ifPresent(proxy -> lines.add("proxy " + proxy.endpoint()
                        + (proxy.bypass().isEmpty() ? "" : ", except for " + proxy.bypass())
                        + proxy.credentials()
                                .map(secret -> ", with the secret " + secret.name())
                                .orElse("")));
        network.extraCa().ifPresent(file -> lines.add("also trusts " + file));
        return lines;
    }

    private Map<String, Object> networkMap() {
        Network network = policy.network();
        Map<String, Object> hosts = new LinkedHashMap<>();
        network.hosts().forEach((name, addresses) -> hosts.put(name.value(), texts(addresses)));
        Map<String, Object> map = OrderedMaps.of("hosts", hosts);
        network.proxy().ifPresent(proxy -> {
            map.put("proxy", proxy.endpoint().toString());
            map.put("proxy_bypass", ToolSummary.texts(proxy.bypass()));
            proxy.credentials().ifPresent(secret -> map.put("proxy_credentials", secret.name()));
        });
        network.extraCa().ifPresent(file -> map.put("extra_ca", file.toString()));
        return map;
    }

    /** Settings that are valid, and weaker or less useful than they may look. */
    public List<String> warnings() {
        List<String> warnings = new ArrayList<>(Warnings.of(policy));
        warnings.addAll(hostWarnings);
        policy.tools().values().stream()
                .filter(ToolPolicy::enabled)
                .forEach(tool -> warnings.addAll(EgressWarnings.of(tool)));
        return warnings;
    }

    private static List<String> texts(List<InetAddress> addresses) {
        return addresses.stream().map(AddressRange::format).toList();
    }

    private static void section(List<String> lines, String title, List<String> body) {
        if (!body.isEmpty()) {
            lines.add("");
            lines.add(title);
            body.forEach(line -> lines.add("  " + line));
        }
    }
}
