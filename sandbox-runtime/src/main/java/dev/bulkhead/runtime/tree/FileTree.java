package dev.bulkhead.runtime.tree;

import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.Errno;
import dev.bulkhead.runtime.host.Stat;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/**
 * One folder, or several that are laid over one another. Changes go to the first alone. Of the entries that have one
 * name, the uppermost counts, and if that is a folder, it holds the entries of all that are folders.
 */
public final class FileTree implements AutoCloseable {
    /** Hears of each lower entry that leaves the view. {@code copied} is the size of its copy, if one takes its place. */
    public interface Observer {
        Observer NONE = new Observer() {};

        /** Throws to refuse. */
        default void hiding(TreePath lower, OptionalLong copied) throws IOException {}

        default void hidden(Stat lower, OptionalLong copied) {}
    }

    final Observer observer;
    private final List<Descriptor> layers;
    private final Optional<Overlay> overlay;

    private FileTree(List<Descriptor> layers, Optional<Overlay> overlay, Observer observer) {
        this.layers = List.copyOf(layers);
        this.overlay = overlay;
        this.observer = observer;
    }

    /** Takes over the descriptor, which may also be a file's. */
    public static FileTree plain(Descriptor top) {
        return new FileTree(List.of(top), Optional.empty(), Observer.NONE);
    }

    /** Opens the folders, uppermost first, and lays them over {@code bottom}, which stays the caller's. */
    public static FileTree layered(List<Path> folders, Optional<Descriptor> bottom, Overlay overlay, Observer observer)
            throws Errno {
        List<Descriptor> layers = new ArrayList<>();
        try {
            for (Path folder : folders) {
                layers.add(Descriptor.of(folder));
            }
            if (bottom.isPresent()) {
                layers.add(bottom.get().duplicate());
            }
        } catch (Errno e) {
            layers.forEach(Descriptor::close);
            throw e;
        }
        return new FileTree(layers, Optional.of(overlay).filter(unused -> layers.size() > 1), observer);
    }

    /** It is good while this is open, and closing it does nothing. */
    public TreePath root() {
        return new TreePath(this, List.of(), layers.toArray(Descriptor[]::new), false);
    }

    /** Present if there are several layers. */
    public Optional<Overlay> overlay() {
        return overlay;
    }

    public Descriptor bottom() {
        return layers.get(layers.size() - 1);
    }

    @Override
    public void close() {
        layers.forEach(Descriptor::close);
    }
}
