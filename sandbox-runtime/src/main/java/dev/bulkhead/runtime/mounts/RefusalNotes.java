package dev.bulkhead.runtime.mounts;

import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** The sentences that tell the next tool result what a file server has refused. Guests choose the names in them. */
final class RefusalNotes {
    private static final int MAX_NOTES = 8;
    private static final int MAX_LENGTH = 600;

    private final Set<String> notes = new LinkedHashSet<>();

    void add(String note) {
        if (notes.size() < MAX_NOTES) {
            notes.add(note.substring(0, Math.min(note.length(), MAX_LENGTH)));
        }
    }

    List<String> drain() {
        List<String> drained = List.copyOf(notes);
        notes.clear();
        return drained;
    }
}
