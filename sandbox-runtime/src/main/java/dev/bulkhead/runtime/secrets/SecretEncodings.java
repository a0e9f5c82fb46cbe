package dev.bulkhead.runtime.secrets;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** A fixed set of spellings, indexed by first byte so that most of a text costs one look-up a byte. */
final class SecretEncodings {
    private final List<SecretEncoding> all;
    private final SecretEncoding[][] byFirstByte = new SecretEncoding[256][];
    private final Map<Set<String>, SecretEncodings> subsets = new ConcurrentHashMap<>();

    SecretEncodings(List<SecretEncoding> all) {
        this.all = all;
        for (int first = 0; first < byFirstByte.length; first++) {
            List<SecretEncoding> candidates = new ArrayList<>();
            for (SecretEncoding spelling : all) {
                if (spelling.canStartWith(first)) {
                    candidates.add(spelling);
                }
            }
            byFirstByte[first] = candidates.toArray(new SecretEncoding[0]);
        }
    }

    boolean isEmpty() {
        return all.isEmpty();
    }

    SecretEncoding[] startingWith(byte first) {
        return byFirstByte[first & 0xFF];
    }

    SecretEncodings only(Set<String> secretNames) {
        return subsets.computeIfAbsent(
                secretNames,
                names -> new SecretEncodings(all.stream()
                        .filter(spelling -> names.contains(spelling.secretName()))
                        .toList()));
    }
}
