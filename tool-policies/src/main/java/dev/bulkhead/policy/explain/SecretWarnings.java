package dev.bulkhead.policy.explain;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.egress.Secret;
import dev.bulkhead.policy.tools.ToolPolicy;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Secrets that will not do what the policy's author expects. No warning holds a value. */
public final class SecretWarnings {
    private SecretWarnings() {}

    /** Of the variables that {@code from-env} names, those that have no value in this environment. */
    public static List<String> unsetIn(Map<String, String> environment, Policy policy) {
        List<String> warnings = new ArrayList<>();
        for (Secret secret : policy.secrets()) {
            if (secret.source() instanceof Secret.FromEnv source
                    && environment.getOrDefault(source.variable(), "").isBlank()) {
                warnings.add("secrets." + secret.name() + ".from-env names " + source.variable() + ", which is "
                        + (environment.containsKey(source.variable()) ? "empty" : "not set")
                        + " here. Set it where the server starts.");
            }
        }
        return warnings;
    }

    static List<String> unused(Policy policy) {
        List<String> warnings = new ArrayList<>();
        for (Secret secret : policy.secrets()) {
            List<ToolPolicy> listing = policy.tools().values().stream()
                    .filter(tool -> tool.secrets().contains(secret))
                    .toList();
            if (!policy.hostSecrets().contains(secret) && listing.stream().noneMatch(ToolPolicy::enabled)) {
                warnings.add("No tool gets the secret " + secret.name()
                        + (listing.isEmpty()
                                ? ". List it under tools.execute.secrets, or under another tool's secrets."
                                : ", since " + listing.get(0).key() + ".enabled is false."));
            }
        }
        return warnings;
    }
}
