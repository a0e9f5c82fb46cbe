package dev.bulkhead.server.console;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.bulkhead.policy.Quotas;
import dev.bulkhead.policy.explain.Explanation;
import dev.bulkhead.runtime.sandbox.Sandboxes;
import dev.bulkhead.server.auth.Identity;

/** What the reader's tenant's policy lets each tool reach. */
public final class GrantsView {
    private static final ObjectMapper JSON = new ObjectMapper();

    private final Sandboxes sandboxes;

    public GrantsView(Sandboxes sandboxes) {
        this.sandboxes = sandboxes;
    }

    public JsonNode read(Identity reader) {
        String tenant = reader.caller().tenant();
        ObjectNode facts =
                JSON.valueToTree(Explanation.of(sandboxes.policy(tenant)).toMap());
        if (!reader.role().readsTenant()) {
            keepOnlyTheGuestsSide(facts);
        }
        Quotas quotas = sandboxes.policy().operations().quotasOf(tenant);
        ObjectNode shown = facts.putObject("quotas");
        quotas.sandboxes().ifPresent(count -> shown.put("sandboxes", count));
        quotas.memory().ifPresent(size -> shown.put("memory", size.toString()));
        quotas.disk().ifPresent(size -> shown.put("disk", size.toString()));
        quotas.callsPerMinute().ifPresent(count -> shown.put("calls_per_minute", count));
        return facts;
    }

    // It names what stays, so that a fact that the explanation gains later is not shown by accident.
    private static void keepOnlyTheGuestsSide(ObjectNode facts) {
        for (JsonNode node : facts.retain("tools").path("tools")) {
            ObjectNode tool = ((ObjectNode) node)
                    .retain(
                            "enabled",
                            "approve",
                            "template",
                            "isolation",
                            "limits",
                            "workspace",
                            "mounts",
                            "secrets",
                            "ports",
                            "egress");
            if (tool.has("template")) {
                String template = tool.path("template").asText();
                tool.put("template", template.substring(template.lastIndexOf('/') + 1));
            }
            tool.path("mounts").forEach(mount -> ((ObjectNode) mount).retain("at", "access"));
            tool.at("/egress/package_cache")
                    .forEach(manager -> ((ObjectNode) manager)
                            .retain("mode", "allow", "deny", "min_age", "max_size", "scripts", "source_builds"));
        }
    }
}
