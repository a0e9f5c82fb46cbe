package dev.bulkhead.runtime.execution;

import dev.bulkhead.policy.tools.Limits;
import dev.bulkhead.runtime.guest.GuestUsage;
import dev.bulkhead.runtime.session.ToolSession;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Turns the guest's counters into sentences that name the limit that was met. */
final class LimitNotes {
    private static final long NEARLY_FULL = 1 << 20;

    private final ToolSession session;
    private long memoryKills;
    private long refusedForks;
    private volatile Map<String, Integer> groups = Map.of();

    LimitNotes(ToolSession session) {
        this.session = session;
    }

    /** The processes in each group when the guest was last heard from. */
    Map<String, Integer> lastGroups() {
        return groups;
    }

    /** Takes note of the counters without explaining them. */
    synchronized void skip(GuestUsage usage) {
        memoryKills = usage.memoryKills();
        refusedForks = usage.refusedForks();
        groups = usage.groups();
    }

    /** Also kills a group that has taken most of the processes, since nothing else could start while it lives. */
    synchronized List<String> explain(GuestUsage usage) throws IOException, InterruptedException {
        Limits limits = session.tool().limits();
        List<String> notes = new ArrayList<>();
        if (usage.memoryKills() > memoryKills) {
            notes.add("A process was killed because the VM ran out of memory. The limit is " + limits.memory()
                    + " (limits.memory).");
        }
        if (usage.diskFree() < NEARLY_FULL) {
            notes.add("The VM's own disk, which holds $HOME and $TMPDIR, is full. The limit is " + limits.disk()
                    + " (limits.disk). Delete some files.");
        }
        boolean refused = usage.refusedForks() > refusedForks;
        skip(usage);
        if (refused) {
            Optional<String> hog = usage.groups().entrySet().stream()
                    .max(Map.Entry.comparingByValue())
                    .filter(group -> group.getValue() >= limits.processes() / 4)
                    .map(Map.Entry::getKey);
            if (hog.isPresent()) {
                session.agent().kill(hog.get());
                skip(session.agent().usage());
            }
            notes.add("The limit of " + limits.processes() + " processes and threads was reached (limits.processes)."
                    + (hog.isPresent() ? " The call that had started the most of them was killed." : ""));
        }
        return notes;
    }
}
