package dev.bulkhead.policy.packages;

import dev.bulkhead.policy.values.ByteSize;
import java.util.Collections;
import java.util.EnumMap;
import java.util.Map;

/**
 * The {@code packages} section.
 *
 * @param cacheSize bounds the files that the host keeps from registries
 * @param ifNamed for each manager that is off only because the policy leaves it out, the rules that naming it would give
 */
public record Packages(
        ByteSize cacheSize, Map<PackageManager, PackageRules> rules, Map<PackageManager, PackageRules> ifNamed) {
    /** As if the policy named the manager. Rules that it has for it already stay, be they {@code mode: off}. */
    public Packages naming(PackageManager manager) {
        Map<PackageManager, PackageRules> all = new EnumMap<>(rules);
        all.put(manager, ifNamed.getOrDefault(manager, all.get(manager)));
        return new Packages(cacheSize, Collections.unmodifiableMap(all), ifNamed);
    }
}
