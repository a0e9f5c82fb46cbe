package dev.bulkhead.runtime.tree;

import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.Errno;
import dev.bulkhead.runtime.host.FileName;
import dev.bulkhead.runtime.host.Stat;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** What all in this process who change one layered tree share. */
public final class Overlay {
    private static final int MAX_REMEMBERED = 65_536;

    final Object lock;
    private final Path staging;
    private final boolean lowersAreFrozen;

    /** What has become of lower files: a copy in the upper layer, or nothing. */
    private final Map<Stat.Identity, Optional<Stat.Identity>> successors = new LinkedHashMap<>();

    private @Nullable Map<Stat.Identity, List<List<FileName>>> hardLinks;

    /**
     * @param staging an existing folder on the upper layer's file system, in which entries are made before they count
     * @param lock held during each change
     * @param lowersAreFrozen whether the lower layers never change. Only then does a copy keep a file's other names
     */
    public Overlay(Path staging, Object lock, boolean lowersAreFrozen) {
        this.staging = staging;
        this.lock = lock;
        this.lowersAreFrozen = lowersAreFrozen;
    }

    Path staging() {
        return staging;
    }

    void succeed(Stat.Identity lower, Optional<Stat.Identity> upper) {
        synchronized (successors) {
            successors.put(lower, upper);
            if (successors.size() > MAX_REMEMBERED) {
                successors.remove(successors.keySet().iterator().next());
            }
        }
    }

    /** Lower files have come back into view. */
    void forgetRemovals() {
        synchronized (successors) {
            successors.values().removeIf(Optional::isEmpty);
        }
    }

    /** The upper file that a lower one has been copied to. */
    public Optional<Stat.Identity> copyOf(Stat.Identity lower) {
        synchronized (successors) {
            return successors.getOrDefault(lower, Optional.empty());
        }
    }

    public boolean wasRemoved(Stat.Identity lower) {
        synchronized (successors) {
            return Optional.empty().equals(successors.get(lower));
        }
    }

    boolean keepsOtherNames(Stat file) {
        return lowersAreFrozen && !file.isFolder() && file.links() > 1;
    }

    /** Where a lower file's names are. The first call walks the whole tree. */
    List<List<FileName>> namesOf(Stat file, TreePath root) throws Errno {
        if (hardLinks == null) {
            Map<Stat.Identity, List<List<FileName>>> found = new HashMap<>();
            try (TreePath lower = Objects.requireNonNull(root.lower())) {
                findHardLinks(lower, found);
            }
            hardLinks = found;
        }
        return hardLinks.getOrDefault(file.identity(), List.of());
    }

    private static void findHardLinks(TreePath folder, Map<Stat.Identity, List<List<FileName>>> found) throws Errno {
        for (Descriptor.Entry entry : folder.list(Integer.MAX_VALUE)) {
            Stat stat = folder.stat(entry.name());
            if (stat.isFolder()) {
                try (TreePath inside = folder.child(entry.name())) {
                    findHardLinks(inside, found);
                }
            } else if (stat.links() > 1) {
                found.computeIfAbsent(stat.identity(), unused -> new ArrayList<>())
                        .add(folder.routeTo(entry.name()));
            }
        }
    }
}
