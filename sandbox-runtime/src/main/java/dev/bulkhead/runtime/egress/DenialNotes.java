package dev.bulkhead.runtime.egress;

import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** Sentences for the next tool result. Bounded, since the guest decides how many there are. */
final class DenialNotes {
    private static final int MOST_KEPT = 10;
    private static final int LONGEST = 1000;

    private final Set<String> sentences = new LinkedHashSet<>();
    private long leftOut;

    synchronized void add(String sentence) {
        String printable =
                sentence.substring(0, Math.min(sentence.length(), LONGEST)).replaceAll("\\p{Cc}", "?");
        if (sentences.size() < MOST_KEPT) {
            sentences.add(printable);
        } else if (!sentences.contains(printable)) {
            leftOut++;
        }
    }

    synchronized List<String> drain() {
        List<String> drained = new ArrayList<>(sentences);
        if (leftOut > 0) {
            drained.add(leftOut + " more network attempts were blocked or failed.");
        }
        sentences.clear();
        leftOut = 0;
        return drained;
    }
}
