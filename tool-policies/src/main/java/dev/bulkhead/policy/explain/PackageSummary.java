package dev.bulkhead.policy.explain;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.packages.ExtraRegistry;
import dev.bulkhead.policy.packages.PackageManager;
import dev.bulkhead.policy.packages.PackageRules;
import dev.bulkhead.policy.values.Durations;
import dev.bulkhead.policy.values.OrderedMaps;
import java.net.URI;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** The package cache's part of an {@link Explanation}. Names of packages leave by it, so it counts as egress. */
record PackageSummary(Policy policy) {
    List<String> lines() {
        List<String> lines = new ArrayList<>();
        for (PackageManager manager : PackageManager.values()) {
            PackageRules rules = policy.packages(manager);
            if (rules.mode() != PackageRules.Mode.OFF) {
                lines.add("the package cache, for " + manager.id() + " from " + registry(rules) + ": "
                        + settings(rules).entrySet().stream()
                                .map(setting -> setting.getKey().replace('_', '-') + " " + setting.getValue())
                                .collect(Collectors.joining(", ")));
            }
        }
        return lines;
    }

    Map<String, Object> toMap() {
        Map<String, Object> managers = new LinkedHashMap<>();
        for (PackageManager manager : PackageManager.values()) {
            Map<String, Object> map = OrderedMaps.of("registry", registry(policy.packages(manager)));
            map.putAll(settings(policy.packages(manager)));
            managers.put(manager.id(), map);
        }
        return managers;
    }

    private static Map<String, Object> settings(PackageRules rules) {
        Map<String, Object> map = OrderedMaps.of("mode", rules.mode().id());
        rules.securityRegistry().ifPresent(uri -> map.put("security_registry", withoutUser(uri)));
        rules.credentials().ifPresent(secret -> map.put("credentials", secret.name()));
        putSome(map, "aliases", rules.aliases());
        putSome(
                map,
                rules.extraRegistriesKey(),
                rules.extraRegistries().stream().map(PackageSummary::describe).toList());
        rules.allow().ifPresent(list -> map.put("allow", ToolSummary.texts(list)));
        putSome(map, "deny", rules.deny());
        rules.minAge().ifPresent(age -> map.put("min_age", Durations.format(age)));
        map.put("max_size", rules.maxSize().toString());
        if (rules.manager().isInstallable()) {
            map.put(rules.manager() == PackageManager.PIP ? "source_builds" : "scripts", rules.scripts());
        }
        putSome(map, "flags", rules.flags());
        putSome(map, "urls", rules.urls());
        return map;
    }

    private static String describe(ExtraRegistry extra) {
        return extra.packages() + " from " + withoutUser(extra.registry())
                + extra.credentials().map(secret -> " with " + secret.name()).orElse("")
                + (extra.aliases().isEmpty() ? "" : " known also as " + extra.aliases());
    }

    private static void putSome(Map<String, Object> map, String key, List<?> values) {
        if (!values.isEmpty()) {
            map.put(key, ToolSummary.texts(values));
        }
    }

    private static String registry(PackageRules rules) {
        return rules.registry().map(PackageSummary::withoutUser).orElse("the host's registry");
    }

    private static String withoutUser(URI uri) {
        return uri.toString().replaceFirst("://[^/]*@", "://");
    }
}
