package dev.bulkhead.runtime.review;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.FileName;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** Pairs removed files with added ones that have the same content, or half of the same lines. */
final class Renames {
    /** With more of either, only equal files are paired. */
    private static final int MAX_COMPARED = 100;

    private static final int MAX_COMPARED_BYTES = 256 << 10;

    private Renames() {}

    static List<FileDiff> find(List<Change> changes, Descriptor host, Descriptor upper) throws IOException {
        Map<String, Deque<Change>> removed = new LinkedHashMap<>();
        for (Change change : changes) {
            if (change.after().isEmpty() && canMove(change.before())) {
                removed.computeIfAbsent(change.before().orElseThrow().hash(), unused -> new ArrayDeque<>())
                        .add(change);
            }
        }
        Map<Change, Change> sources = new HashMap<>();
        List<Change> added = new ArrayList<>();
        for (Change change : changes) {
            if (change.before().isEmpty() && canMove(change.after())) {
                Change same = removed.getOrDefault(change.after().orElseThrow().hash(), new ArrayDeque<>())
                        .poll();
                if (same != null) {
                    sources.put(change, same);
                } else {
                    added.add(change);
                }
            }
        }
        List<Change> left = removed.values().stream().flatMap(Deque::stream).toList();
        if (!left.isEmpty() && left.size() <= MAX_COMPARED && added.size() <= MAX_COMPARED) {
            pairSimilar(left, added, host, upper, sources);
        }
        Set<Change> moved = new HashSet<>(sources.values());
        return changes.stream()
                .filter(change -> !moved.contains(change))
                .map(change -> FileDiff.renamed(sources.getOrDefault(change, change), change))
                .toList();
    }

    private static boolean canMove(Optional<FileVersion> version) {
        return version.filter(found -> !found.isLink() && found.size() > 0).isPresent();
    }

    private static void pairSimilar(
            List<Change> removed, List<Change> added, Descriptor host, Descriptor upper, Map<Change, Change> sources)
            throws IOException {
        Map<Change, Set<String>> candidates = new LinkedHashMap<>();
        for (Change change : removed) {
            candidates.put(change, lines(change.before().orElseThrow(), host, change.route()));
        }
        for (Change change : added) {
            Set<String> lines = lines(change.after().orElseThrow(), upper, change.route());
            candidates.keySet().stream()
                    .max(Comparator.comparingDouble(
                            other -> similarity(lines, candidates.getOrDefault(other, Set.of()))))
                    .filter(best -> similarity(lines, candidates.getOrDefault(best, Set.of())) >= 0.5)
                    .ifPresent(best -> {
                        candidates.remove(best);
                        sources.put(change, best);
                    });
        }
    }

    private static double similarity(Set<String> one, Set<String> other) {
        return one.stream().filter(other::contains).count() / Math.max(1.0, Math.max(one.size(), other.size()));
    }

    private static Set<String> lines(FileVersion version, Descriptor root, List<FileName> route) throws IOException {
        ByteArrayOutputStream content = new ByteArrayOutputStream();
        if (version.size() <= MAX_COMPARED_BYTES) {
            version.copyFrom(root, route, content);
        }
        return content.toString(ISO_8859_1)
                .lines()
                .filter(line -> !line.isBlank())
                .collect(Collectors.toSet());
    }
}
