package dev.bulkhead.runtime.tree;

import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.FileName;
import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.runtime.host.OwnerAccess;
import dev.bulkhead.runtime.host.Stat;
import java.io.IOException;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Moves an upper layer's entries into the layer under it. The tree looks the same after each step, so a kill loses nothing. */
public final class LayerMerge {
    private LayerMerge() {}

    /**
     * Leaves {@code upper} empty. Nothing else may use either folder meanwhile.
     *
     * @param rest the layers under both, if there are any
     */
    public static void merge(Descriptor upper, Descriptor base, @Nullable TreePath rest) throws IOException {
        Stat stat = upper.stat();
        try (OwnerAccess unused = OwnerAccess.toChange(upper);
                OwnerAccess unusedToo = OwnerAccess.toChange(base)) {
            for (Descriptor.Entry entry : upper.list(Integer.MAX_VALUE)) {
                move(upper, base, entry.name(), rest);
            }
        }
        upper.setTimesFrom(stat);
        TreeCopy.setAttributes(base, stat);
    }

    private static void move(Descriptor upper, Descriptor base, FileName name, @Nullable TreePath rest)
            throws IOException {
        Stat stat = upper.stat(name);
        Optional<Stat> old = base.find(name);
        if (stat.isFolder() && old.filter(Stat::isFolder).isPresent()) {
            try (Descriptor from = upper.folder(name);
                    Descriptor to = base.folder(name);
                    TreePath under = rest == null ? null : rest.lowerFolders(name)) {
                merge(from, to, under);
            }
            upper.remove(name, true);
            return;
        }
        if (old.isPresent() && old.get().isFolder()) {
            try (Descriptor doomed = base.folder(name)) {
                Folders.empty(doomed);
            }
            base.remove(name, true);
        } else if (old.isPresent()) {
            base.remove(name, false);
        }
        if (Whiteouts.is(upper, name, stat) && (rest == null || rest.find(name).isEmpty())) {
            upper.remove(name, false);
            return;
        }
        try (Descriptor moving = upper.child(name);
                OwnerAccess unused = stat.isFolder() ? OwnerAccess.toChange(moving) : null) {
            upper.rename(name, base, name, false);
        }
    }
}
