package dev.bulkhead.policy;

import java.util.Map;

/**
 * The {@code packages} section.
 *
 * @param cacheSize bounds the files that the host keeps from registries
 */
public record Packages(ByteSize cacheSize, Map<PackageManager, PackageRules> rules) {}
