package dev.bulkhead.runtime.session;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.bulkhead.policy.egress.HostPattern;
import dev.bulkhead.policy.egress.NetworkLimit;
import dev.bulkhead.policy.tools.ToolPolicy;
import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.runtime.guest.Agent;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/**
 * What was asked for when a sandbox was made. None of it gives more than the policy does.
 *
 * @param template a name in {@code tools.execute.templates}. With any other, the sandbox has execute's own template
 * @param userHome whether code runs as {@code user}, whose {@link #HOME} is a second name of /workspace
 * @param network binds execute
 */
public record SandboxOptions(String template, boolean userHome, NetworkLimit network) {
    public static final SandboxOptions NONE = new SandboxOptions("", false, NetworkLimit.NONE);
    public static final String USER = "user";
    public static final GuestPath HOME = GuestPath.parse("/home/" + USER);

    public SandboxOptions withNetwork(NetworkLimit other) {
        return new SandboxOptions(template, userHome, other);
    }

    /** The tool's rights, with the template that was asked for. */
    public ToolPolicy appliedTo(ToolPolicy tool) {
        String chosen = tool.templates().get(template);
        return chosen == null ? tool : tool.withTemplate(chosen);
    }

    /** A VM's shared folders, with the home. An operator's mount at that place takes precedence. */
    List<Agent.Binding> withHome(List<Agent.Binding> shares) {
        List<Agent.Binding> all = new ArrayList<>(shares);
        if (userHome && shares.stream().noneMatch(share -> HOME.startsWith(share.at()))) {
            shares.stream()
                    .filter(share -> share.at().equals(GuestPath.WORKSPACE))
                    .forEach(workspace -> all.add(new Agent.Binding(workspace.name(), HOME, workspace.readOnly())));
            all.sort(Comparator.comparingInt(binding -> binding.at().names().size()));
        }
        return all;
    }

    public ObjectNode toJson() {
        ObjectNode json = JsonNodeFactory.instance
                .objectNode()
                .put("template", template)
                .put("userHome", userHome)
                .put("closed", network.closed());
        network.deny().stream().map(HostPattern::toString).forEach(json.putArray("deny")::add);
        network.except().stream().map(HostPattern::toString).forEach(json.putArray("except")::add);
        return json;
    }

    /** Empty if it is not what {@link #toJson} writes. */
    public static Optional<SandboxOptions> fromJson(JsonNode json) {
        try {
            SandboxOptions options = new SandboxOptions(
                    json.path("template").asText(),
                    json.path("userHome").asBoolean(),
                    new NetworkLimit(
                            json.path("closed").asBoolean(),
                            patterns(json.path("deny")),
                            patterns(json.path("except"))));
            return Optional.of(options).filter(read -> read.toJson().equals(json));
        } catch (IllegalArgumentException e) {
            return Optional.empty();
        }
    }

    private static List<HostPattern> patterns(JsonNode list) {
        return list.valueStream()
                .map(item -> HostPattern.parseAllPorts(item.asText()))
                .toList();
    }
}
