package dev.bulkhead.runtime.secrets;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** A fixed set of spellings, indexed by first byte so that most of a text costs one look-up a byte. */
final class Spellings {
    private final List<Spelling> all;
    private final Spelling[][] byFirstByte = new Spelling[256][];
    private final Map<Set<String>, Spellings> subsets = new ConcurrentHashMap<>();

    Spellings(List<Spelling> all) {
        this.all = all;
        for (int first = 0; first < byFirstByte.length; first++) {
            List<Spelling> candidates = new ArrayList<>();
            for (Spelling spelling : all) {
                if (spelling.canStartWith(first)) {
                    candidates.add(spelling);
                }
            }
            byFirstByte[first] = candidates.toArray(new Spelling[0]);
        }
    }

    boolean isEmpty() {
        return all.isEmpty();
    }

    Spelling[] startingWith(byte first) {
        return byFirstByte[first & 0xFF];
    }

    Spellings only(Set<String> secretNames) {
        return subsets.computeIfAbsent(
                secretNames,
                names -> new Spellings(all.stream()
                        .filter(spelling -> names.contains(spelling.secretName()))
                        .toList()));
    }
}
