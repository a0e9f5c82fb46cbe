package dev.bulkhead.runtime.tree;

import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.Errno;
import dev.bulkhead.runtime.host.FileName;
import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.runtime.host.OwnerAccess;
import dev.bulkhead.runtime.host.SparseFiles;
import dev.bulkhead.runtime.host.Stat;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.UUID;

/**
 * Makes the changes to a tree of several layers. An entry that takes the place of another is made in the staging folder
 * and then renamed, so a kill never shows half a copy, or brings back what was removed earlier.
 */
final class UpperLayer {
    private final FileTree tree;
    private final Overlay overlay;

    UpperLayer(FileTree tree) {
        this.tree = tree;
        overlay = tree.overlay().orElseThrow();
    }

    /** One name in the staging folder. Closing it removes what has that name by then. */
    private final class Staged implements AutoCloseable {
        final FileName name = FileName.of(UUID.randomUUID().toString());
        final Descriptor folder = Descriptor.of(overlay.staging());

        Staged() throws Errno {}

        /** Puts it in the place of whatever the upper folder has at a name. */
        void replace(Descriptor upper, FileName target) throws Errno {
            Optional<Stat> old = upper.find(target);
            if (old.isEmpty()) {
                folder.rename(name, upper, target, false);
                return;
            }
            if (old.get().isFolder()) {
                openUp(upper, target);
            }
            folder.exchange(name, upper, target);
        }

        @Override
        public void close() throws IOException {
            try (folder) {
                Folders.delete(overlay.staging().resolve(name.toString()));
            }
        }
    }

    /** Only a folder that can be written can be moved to another. */
    private static void openUp(Descriptor upper, FileName name) throws Errno {
        try (Descriptor doomed = upper.folder(name)) {
            doomed.setMode(0700);
        }
    }

    /** Returns the same path, opened again. */
    TreePath copyUp(TreePath file, boolean content) throws IOException {
        List<FileName> route = file.route();
        FileName name = route.get(route.size() - 1);
        synchronized (overlay.lock) {
            try (TreePath folder = tree.root().below(route.subList(0, route.size() - 1))) {
                if (folder.stat(name).type() != file.stat().type()) {
                    throw new Errno(Errno.ESTALE);
                }
                copyUp(folder, name, content);
                return folder.child(name);
            }
        }
    }

    private void copyUp(TreePath folder, FileName name, boolean content) throws IOException {
        Descriptor upper = folder.writable();
        try (TreePath lower = folder.child(name)) {
            if (!lower.isLower()) {
                return;
            }
            Stat stat = lower.descriptor().stat();
            OptionalLong copied = OptionalLong.of(content && stat.isFile() ? stat.size() : 0);
            tree.observer.hiding(lower, copied);
            try (Staged staged = new Staged();
                    Descriptor copy = copy(lower.descriptor(), stat, content, staged)) {
                unnoticed(upper, () -> staged.folder.rename(staged.name, upper, name, false));
                if (stat.isFolder()) {
                    TreeCopy.setAttributes(copy, stat);
                } else {
                    overlay.succeed(stat.identity(), Optional.of(copy.stat().identity()));
                }
                tree.observer.hidden(stat, copied);
                if (overlay.keepsOtherNames(stat)) {
                    addOtherNames(stat, copy);
                }
            }
        }
    }

    private static Descriptor copy(Descriptor source, Stat stat, boolean content, Staged staged) throws Errno {
        if (stat.isFolder()) {
            staged.folder.makeFolder(staged.name, 0700);
            return staged.folder.folder(staged.name);
        }
        if (stat.type() == Stat.LINK) {
            staged.folder.makeLink(staged.name, source.linkTarget());
        } else if (TreeEncoder.TYPES.contains(stat.type())) {
            staged.folder.makeNode(staged.name, stat.type() | 0600);
        } else {
            throw new Errno(Errno.EPERM);
        }
        try (Descriptor copy = staged.folder.child(staged.name)) {
            if (stat.isFile() && content) {
                try (Descriptor from = source.openUnnoticed();
                        Descriptor to = copy.open(Descriptor.WRITE)) {
                    SparseFiles.copy(from, to);
                }
            }
            TreeCopy.setAttributes(copy, stat);
            return copy.duplicate();
        }
    }

    private void addOtherNames(Stat lower, Descriptor copy) throws IOException {
        for (List<FileName> route : overlay.namesOf(lower, tree.root())) {
            FileName name = route.get(route.size() - 1);
            try (TreePath folder = tree.root().below(route.subList(0, route.size() - 1))) {
                if (folder.stat(name).identity().equals(lower.identity())) {
                    Descriptor upper = folder.writable();
                    unnoticed(upper, () -> upper.addName(name, copy));
                }
            } catch (Errno e) {
                // That name went in a change that a kill cut short.
                if (e.number() != Errno.ENOENT && e.number() != Errno.ENOTDIR) {
                    throw e;
                }
            }
        }
    }

    private interface Step {
        void run() throws Errno;
    }

    /** Changes a folder in a way that its users are not to see, whatever its mode. */
    private static void unnoticed(Descriptor upper, Step step) throws Errno {
        Stat before = upper.stat();
        try (OwnerAccess unused = OwnerAccess.toChange(upper)) {
            step.run();
        }
        upper.setTimesFrom(before);
    }

    Descriptor add(TreePath folder, FileName name, TreePath.Maker maker) throws IOException {
        synchronized (overlay.lock) {
            Descriptor upper = folder.writable();
            if (folder.find(name).isPresent()) {
                throw new Errno(Errno.EEXIST);
            }
            try (TreePath under = folder.lowerFolders(name)) {
                if (under == null && upper.find(name).isEmpty()) {
                    return maker.make(upper, name);
                }
                try (Staged staged = new Staged()) {
                    Descriptor made = maker.make(staged.folder, staged.name);
                    try (OwnerAccess unused = made.stat().isFolder() ? OwnerAccess.toChange(made) : null) {
                        if (under != null && made.stat().isFolder()) {
                            Whiteouts.cover(made, under);
                        }
                        staged.replace(upper, name);
                        return made;
                    } catch (Errno e) {
                        made.close();
                        throw e;
                    }
                }
            }
        }
    }

    Optional<Stat> remove(TreePath folder, FileName name, boolean isFolder) throws IOException {
        synchronized (overlay.lock) {
            requireReplaceable(folder, name, isFolder);
            Descriptor upper = folder.writable();
            return hide(folder, name, () -> {
                try (Staged staged = new Staged()) {
                    if (hasLower(folder, name)) {
                        Whiteouts.make(staged.folder, staged.name);
                        staged.replace(upper, name);
                    } else if (isFolder) {
                        // It may hold whiteouts.
                        openUp(upper, name);
                        upper.rename(name, staged.folder, staged.name, false);
                    } else {
                        upper.remove(name, false);
                    }
                }
            });
        }
    }

    private static void requireReplaceable(TreePath folder, FileName name, boolean byFolder) throws Errno {
        try (TreePath old = folder.child(name)) {
            if (old.stat().isFolder() != byFolder) {
                throw new Errno(byFolder ? Errno.ENOTDIR : Errno.EISDIR);
            }
            try (OwnerAccess unused = old.isLower() ? null : OwnerAccess.toRead(old.descriptor())) {
                if (byFolder && !old.list(Integer.MAX_VALUE).isEmpty()) {
                    throw new Errno(Errno.ENOTEMPTY);
                }
            }
        }
    }

    private static boolean hasLower(TreePath folder, FileName name) throws Errno {
        TreePath lower = folder.lower();
        return lower != null && lower.find(name).isPresent();
    }

    private interface Change {
        void make() throws IOException;
    }

    /** Makes a change that takes an entry out of view. Returns the entry if it was the upper layer's. */
    private Optional<Stat> hide(TreePath folder, FileName name, Change change) throws IOException {
        if (overlay.keepsOtherNames(folder.stat(name))) {
            // Its other names must count one link less.
            copyUp(folder, name, true);
        }
        try (TreePath old = folder.child(name)) {
            Stat stat = old.descriptor().stat();
            if (!old.isLower()) {
                change.make();
                return Optional.of(stat);
            }
            tree.observer.hiding(old, OptionalLong.empty());
            change.make();
            overlay.succeed(stat.identity(), Optional.empty());
            tree.observer.hidden(stat, OptionalLong.empty());
            return Optional.empty();
        }
    }

    Optional<Stat> rename(TreePath from, FileName name, TreePath to, FileName newName) throws IOException {
        synchronized (overlay.lock) {
            boolean isFolder = from.stat(name).isFolder();
            List<FileName> source = from.routeTo(name);
            if (to.route().size() >= source.size()
                    && to.route().subList(0, source.size()).equals(source)) {
                throw new Errno(Errno.EINVAL);
            }
            boolean replacing = to.find(newName).isPresent();
            if (replacing) {
                requireReplaceable(to, newName, isFolder);
            }
            Descriptor target = to.writable();
            copyUpAll(from, name);
            Optional<Stat> replaced = Optional.empty();
            if (isFolder) {
                replaced = replacing ? remove(to, newName, true) : replaced;
                moveFolder(from, name, to, newName);
            } else if (replacing) {
                replaced = hide(to, newName, () -> from.descriptor().rename(name, target, newName, true));
            } else {
                from.descriptor().rename(name, target, newName, true);
            }
            if (hasLower(from, name) && from.descriptor().find(name).isEmpty()) {
                Whiteouts.make(from.descriptor(), name);
            }
            return replaced;
        }
    }

    private void copyUpAll(TreePath folder, FileName name) throws IOException {
        copyUp(folder, name, true);
        try (TreePath copy = folder.child(name)) {
            if (copy.parts().size() > 1) {
                if (copy.route().size() > TreeCopy.MAX_DEPTH) {
                    throw new Errno(Errno.EXDEV);
                }
                for (Descriptor.Entry entry : copy.list(Integer.MAX_VALUE)) {
                    copyUpAll(copy, entry.name());
                }
            }
        }
    }

    private static void moveFolder(TreePath from, FileName name, TreePath to, FileName newName) throws Errno {
        try (TreePath moving = from.child(name);
                TreePath under = to.lowerFolders(newName)) {
            if (under != null) {
                Whiteouts.cover(moving.descriptor(), under);
            }
            if (to.descriptor().find(newName).isEmpty()) {
                from.descriptor().rename(name, to.descriptor(), newName, false);
            } else {
                // What is there is a whiteout.
                from.descriptor().exchange(name, to.descriptor(), newName);
                if (!hasLower(from, name)) {
                    from.descriptor().remove(name, false);
                }
            }
            if (moving.parts().size() > 1) {
                Whiteouts.prune(moving.descriptor(), under);
            }
        }
    }

    void revert(TreePath folder, FileName name) throws IOException {
        synchronized (overlay.lock) {
            Descriptor upper = folder.descriptor();
            Optional<Stat> own = folder.isLower() ? Optional.empty() : upper.find(name);
            if (own.isEmpty()) {
                return;
            }
            try (Staged staged = new Staged()) {
                if (own.get().isFolder()) {
                    openUp(upper, name);
                }
                unnoticed(upper, () -> upper.rename(name, staged.folder, staged.name, false));
            }
            overlay.forgetRemovals();
        }
    }
}
