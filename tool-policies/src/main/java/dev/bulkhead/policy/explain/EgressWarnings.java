package dev.bulkhead.policy.explain;

import dev.bulkhead.policy.egress.EgressPolicy;
import dev.bulkhead.policy.egress.EgressRule;
import dev.bulkhead.policy.egress.GuestLoopback;
import dev.bulkhead.policy.egress.HostPattern;
import dev.bulkhead.policy.egress.Secret;
import dev.bulkhead.policy.tools.ToolPolicy;
import java.util.ArrayList;
import java.util.List;

/** Egress rules of one tool that do not do what they seem to. */
final class EgressWarnings {
    private EgressWarnings() {}

    static List<String> of(ToolPolicy tool) {
        List<String> warnings = new ArrayList<>();
        EgressPolicy egress = tool.egress();
        for (EgressRule rule : egress.allow()) {
            HostPattern allowed = rule.host();
            if (GuestLoopback.covers(allowed)) {
                warnings.add(egress.key("allow") + " has " + allowed + ", but "
                        + GuestLoopback.explain(egress, allowed.portText()) + ".");
            }
            for (Secret secret : tool.secrets()) {
                if (secret.hosts().stream().noneMatch(allowed::overlaps)) {
                    secret.hosts().stream()
                            .filter(host -> host.hosts().equals(allowed.hosts()))
                            .findFirst()
                            .ifPresent(host -> warnings.add(egress.key("allow") + " has " + allowed + ", but "
                                    + secret.name() + " is for other ports of that host, so its placeholder is sent"
                                    + " there as it is. To send the value, add \"" + allowed + "\" to secrets."
                                    + secret.name() + ".hosts."));
                }
            }
        }
        return warnings;
    }
}
