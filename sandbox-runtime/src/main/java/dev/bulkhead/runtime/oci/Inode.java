package dev.bulkhead.runtime.oci;

import java.util.Map;
import java.util.TreeMap;

/** A file, a folder, a symbolic link or a FIFO of a {@link ImageTree}. Hard links are entries that share one. */
final class Inode {
    enum Kind {
        FILE,
        FOLDER,
        LINK,
        FIFO
    }

    /** {@code layer} is the last that wrote to the entry or below it. */
    record Entry(Inode inode, int layer) {}

    final Kind kind;
    final Map<String, Entry> children = new TreeMap<>();
    int mode;
    long owner;
    long group;
    long modifiedSeconds;
    String target = "";

    /** Where a file's content lies in the tree's content file. */
    long offset;

    long size;

    Inode(Kind kind, int mode) {
        this.kind = kind;
        this.mode = mode;
    }

    /** Keeps only what {@code layer} has put in this folder. */
    void hideBelow(int layer) {
        children.values().removeIf(entry -> entry.layer() < layer);
        children.values().forEach(entry -> entry.inode().hideBelow(layer));
    }
}
