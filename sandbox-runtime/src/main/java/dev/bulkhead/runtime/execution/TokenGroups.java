package dev.bulkhead.runtime.execution;

import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;

/** Which process groups of a VM have run code for which stored token, so that a revoked one leaves nothing running. */
final class TokenGroups {
    /** Of more groups than this, those that have ended are dropped. The VM's limit of processes bounds the rest. */
    private static final int TIDY_ABOVE = 256;

    private final Map<String, Set<String>> byToken = new HashMap<>();

    synchronized void add(String token, String group) {
        if (!token.isEmpty()) {
            byToken.computeIfAbsent(token, unused -> new HashSet<>()).add(group);
        }
    }

    synchronized Set<String> tokens() {
        return Set.copyOf(byToken.keySet());
    }

    synchronized Set<String> remove(String token) {
        return Objects.requireNonNullElse(byToken.remove(token), Set.of());
    }

    /** Empty while there are few. */
    synchronized Set<String> dueForTidying() {
        Set<String> all = byToken.values().stream().flatMap(Set::stream).collect(Collectors.toSet());
        return all.size() > TIDY_ABOVE ? all : Set.of();
    }

    synchronized void forget(Set<String> groups) {
        byToken.values().forEach(own -> own.removeAll(groups));
        byToken.values().removeIf(Set::isEmpty);
    }

    synchronized Map<String, Set<String>> save() {
        return byToken.entrySet().stream()
                .collect(Collectors.toMap(Map.Entry::getKey, own -> Set.copyOf(own.getValue())));
    }

    void load(Map<String, Set<String>> saved) {
        saved.forEach((token, groups) -> groups.forEach(group -> add(token, group)));
    }
}
