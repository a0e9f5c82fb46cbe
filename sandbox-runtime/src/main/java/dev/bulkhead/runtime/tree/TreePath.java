package dev.bulkhead.runtime.tree;

import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.Errno;
import dev.bulkhead.runtime.host.FileName;
import dev.bulkhead.runtime.host.Stat;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A file or folder of a {@link FileTree}, held open in each layer that has a part of it. No link is ever followed. */
public final class TreePath implements AutoCloseable {
    /** Makes an entry, in a folder and under a name that may be temporary. */
    public interface Maker {
        /** Returns a descriptor of what it made. */
        Descriptor make(Descriptor folder, FileName name) throws IOException;
    }

    final FileTree tree;
    private final List<FileName> route;
    private final boolean owned;
    private @Nullable Descriptor[] layers;

    TreePath(FileTree tree, List<FileName> route, @Nullable Descriptor[] layers, boolean owned) {
        this.tree = tree;
        this.route = route;
        this.layers = layers;
        this.owned = owned;
    }

    /** An ordinary file or folder, which stays the caller's to close. */
    public static TreePath of(Descriptor file) {
        return FileTree.plain(file).root();
    }

    /** The names that lead here from the tree's root. */
    public List<FileName> route() {
        return route;
    }

    public List<FileName> routeTo(FileName child) {
        List<FileName> longer = new ArrayList<>(route);
        longer.add(child);
        return longer;
    }

    /** For reading. To change it, ask for {@link #writable}. */
    public Descriptor descriptor() {
        for (Descriptor layer : layers) {
            if (layer != null) {
                return layer;
            }
        }
        throw new IllegalStateException("a path lies in some layer");
    }

    /** Each layer's part of it, uppermost first. */
    public List<Descriptor> parts() {
        return Arrays.stream(layers).filter(Objects::nonNull).toList();
    }

    /** Whether the upper layer has nothing of it. */
    public boolean isLower() {
        return layers[0] == null;
    }

    private boolean isPlain() {
        return layers.length == 1;
    }

    public Stat stat() throws Errno {
        Stat merged = null;
        for (Descriptor layer : layers) {
            if (layer != null) {
                merged = merged == null ? layer.stat() : merged.mergedWith(layer.stat());
            }
        }
        return Objects.requireNonNull(merged);
    }

    public Stat stat(FileName name) throws Errno {
        return find(name).orElseThrow(() -> new Errno(Errno.ENOENT));
    }

    public Optional<Stat> find(FileName name) throws Errno {
        Stat merged = null;
        for (Descriptor layer : layers) {
            Stat stat = layer == null ? null : layer.find(name).orElse(null);
            if (layer == null || stat == null) {
                continue;
            }
            if (stat.isFolder()) {
                merged = merged == null ? stat : merged.mergedWith(stat);
            } else if (merged == null) {
                return !isPlain() && Whiteouts.is(layer, name, stat) ? Optional.empty() : Optional.of(stat);
            }
        }
        return Optional.ofNullable(merged);
    }

    public TreePath child(FileName name) throws Errno {
        if (isPlain()) {
            return new TreePath(
                    tree, routeTo(name), new Descriptor[] {descriptor().child(name)}, true);
        }
        for (int i = 0; i < layers.length; i++) {
            Descriptor layer = layers[i];
            Stat stat = layer == null ? null : layer.find(name).orElse(null);
            if (layer == null || stat == null) {
                continue;
            }
            if (stat.isFolder()) {
                return Optional.ofNullable(folders(name, i)).orElseThrow(() -> new Errno(Errno.ENOENT));
            }
            if (Whiteouts.is(layer, name, stat)) {
                break;
            }
            @Nullable Descriptor[] found = new Descriptor[layers.length];
            found[i] = layer.child(name);
            return new TreePath(tree, routeTo(name), found, true);
        }
        throw new Errno(Errno.ENOENT);
    }

    /** The lower layers' folders of this name, even those that are out of view. A new folder would be merged with them. */
    @Nullable
    TreePath lowerFolders(FileName name) throws Errno {
        return folders(name, 1);
    }

    private @Nullable TreePath folders(FileName name, int first) throws Errno {
        @Nullable Descriptor[] found = new Descriptor[layers.length];
        TreePath child = new TreePath(tree, routeTo(name), found, true);
        for (int i = first; i < layers.length; i++) {
            Descriptor layer = layers[i];
            try {
                found[i] = layer == null ? null : layer.folder(name);
            } catch (Errno e) {
                if (e.number() != Errno.ENOENT && e.number() != Errno.ENOTDIR) {
                    child.close();
                    throw e;
                }
            }
        }
        return child.parts().isEmpty() ? null : child;
    }

    /** This folder without its upper layer, if anything is left. It is good while this is open and unchanged. */
    public @Nullable TreePath lower() {
        @Nullable Descriptor[] rest = layers.clone();
        rest[0] = null;
        TreePath lower = new TreePath(tree, route, rest, false);
        return lower.parts().isEmpty() ? null : lower;
    }

    /** The result is good for at least as long as this is open. */
    public TreePath below(List<FileName> names) throws Errno {
        TreePath at = new TreePath(tree, route, layers, false);
        if (isPlain() && !names.isEmpty()) {
            List<FileName> longer = new ArrayList<>(route);
            longer.addAll(names);
            return new TreePath(tree, longer, new Descriptor[] {descriptor().below(names)}, true);
        }
        for (FileName name : names) {
            try (TreePath folder = at) {
                at = folder.child(name);
            }
        }
        return at;
    }

    /** Lists this folder, and fails with EFBIG if it has more than {@code limit} entries. */
    public List<Descriptor.Entry> list(int limit) throws Errno {
        if (isPlain()) {
            return descriptor().list(limit);
        }
        Set<FileName> seen = new HashSet<>();
        List<Descriptor.Entry> entries = new ArrayList<>();
        for (Descriptor layer : parts()) {
            for (Descriptor.Entry entry : layer.list(Integer.MAX_VALUE)) {
                if (seen.add(entry.name()) && !isWhiteout(layer, entry)) {
                    entries.add(entry);
                }
            }
            if (entries.size() > limit) {
                throw new Errno(Errno.EFBIG);
            }
        }
        return entries;
    }

    private static boolean isWhiteout(Descriptor layer, Descriptor.Entry entry) throws Errno {
        Optional<Stat> stat =
                entry.type() == Stat.LINK || entry.type() == 0 ? layer.find(entry.name()) : Optional.empty();
        return stat.isPresent() && Whiteouts.is(layer, entry.name(), stat.get());
    }

    /** Its descriptor in the upper layer, to which it is first copied if need be. */
    public Descriptor writable() throws IOException {
        return writable(true);
    }

    /** Without {@code content}, a file's copy is empty. */
    public Descriptor writable(boolean content) throws IOException {
        if (isLower()) {
            TreePath copy = new UpperLayer(tree).copyUp(this, content);
            close();
            layers = copy.layers;
        }
        return descriptor();
    }

    /** Adds an entry to this folder, or fails with EEXIST. The caller closes the result. */
    public Descriptor add(FileName name, Maker maker) throws IOException {
        return isPlain() ? maker.make(descriptor(), name) : new UpperLayer(tree).add(this, name, maker);
    }

    /** Returns what the upper layer's entry was, if it had one. The observer hears of a lower one. */
    public Optional<Stat> remove(FileName name, boolean folder) throws IOException {
        if (!isPlain()) {
            return new UpperLayer(tree).remove(this, name, folder);
        }
        Stat stat = stat(name);
        descriptor().remove(name, folder);
        return Optional.of(stat);
    }

    /** Returns the upper layer's entry that was replaced, if there was one. */
    public Optional<Stat> rename(FileName name, TreePath to, FileName newName, boolean replace) throws IOException {
        Stat.Identity moving = stat(name).identity();
        Optional<Stat> replaced = to.find(newName);
        // Two names of one file stay as they are. One name in two spellings is respelled.
        boolean same = replaced.isPresent() && replaced.get().identity().equals(moving);
        if (isPlain()) {
            descriptor().rename(name, to.descriptor(), newName, replace);
            return same ? Optional.empty() : replaced;
        }
        if (replaced.isPresent() && !replace) {
            throw new Errno(Errno.EEXIST);
        }
        return same ? Optional.empty() : new UpperLayer(tree).rename(this, name, to, newName);
    }

    /** Takes away all that the upper layer has at this name, so that what is under it shows again. */
    public void revert(FileName name) throws IOException {
        new UpperLayer(tree).revert(this, name);
    }

    @Override
    public void close() {
        if (owned) {
            for (Descriptor layer : layers) {
                if (layer != null) {
                    layer.close();
                }
            }
        }
    }
}
