package dev.bulkhead.policy.packages;

import dev.bulkhead.policy.values.ByteSize;
import java.util.Map;

/**
 * The {@code packages} section.
 *
 * @param cacheSize bounds the files that the host keeps from registries
 */
public record Packages(ByteSize cacheSize, Map<PackageManager, PackageRules> rules) {}
