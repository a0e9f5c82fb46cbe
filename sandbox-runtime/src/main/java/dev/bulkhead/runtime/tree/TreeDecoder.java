package dev.bulkhead.runtime.tree;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.Errno;
import dev.bulkhead.runtime.host.FileName;
import dev.bulkhead.runtime.host.Stat;
import java.io.DataInput;
import java.io.IOException;
import java.io.StreamCorruptedException;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Makes the trees that {@link TreeEncoder} wrote, from a stream that is not trusted. Each entry is made anew in a
 * folder that is held open, so no link is followed. A hard link joins only files of one tree.
 */
public final class TreeDecoder {
    private static final int BLOCK = 4096;
    private static final int LONGEST_LINK = 4095;

    /**
     * What all the trees of one stream may hold. Folders also lie at most 300 levels deep.
     *
     * @param entries names of any kind
     * @param bytes files' data, in whole blocks of 4 KiB. Holes do not count.
     */
    public record Limits(long entries, long bytes) {}

    /** The tree that is being made. {@code linked} are its nodes that have other names, by their numbers. */
    private record Tree(List<Integer> types, HardLinks links, List<Stat> linked) {}

    private final DataInput in;
    private final Limits limits;
    private final byte[] chunk = new byte[TreeEncoder.LARGEST_CHUNK];
    private long entries;
    private long bytes;

    public TreeDecoder(DataInput in, Limits limits) {
        this.in = in;
        this.limits = limits;
    }

    /**
     * Makes the next tree as {@code name} in {@code parent}. After a failure the caller removes what there is of it.
     *
     * @param onlyPlain whether to refuse all but files and folders
     * @throws StreamCorruptedException if no encoder wrote this
     */
    public void decode(Descriptor parent, FileName name, boolean onlyPlain) throws IOException {
        try (HardLinks links = new HardLinks(parent)) {
            List<Integer> types = onlyPlain ? List.of(Stat.FILE, Stat.FOLDER) : TreeEncoder.TYPES;
            node(new Tree(types, links, new ArrayList<>()), parent, name, 0);
        }
    }

    private void node(Tree tree, Descriptor folder, FileName name, int depth) throws IOException {
        if (++entries > limits.entries()) {
            throw overLimit(limits.entries() + " files and folders");
        }
        int mode = in.readUnsignedShort();
        if (mode == TreeEncoder.OTHER_NAME) {
            int number = in.readInt();
            require(number >= 0 && number < tree.linked().size(), "a hard link leads to no file");
            if (!tree.links().addName(tree.linked().get(number), folder, name)) {
                throw new IOException("the file system has no hard links");
            }
            return;
        }
        Stat stat = attributes(mode, tree.linked().size());
        require(tree.types().contains(stat.type()), "a file is of a kind that does not belong there");
        if (stat.isFolder()) {
            folder.makeFolder(name, 0700);
        } else if (stat.type() == Stat.LINK) {
            folder.makeLink(name, linkTarget());
        } else {
            folder.makeNode(name, stat.type() | 0600);
        }
        try (Descriptor made = folder.child(name)) {
            if (stat.isFolder()) {
                folder(tree, made, depth);
            } else if (stat.isFile()) {
                file(made);
            }
            TreeCopy.setAttributes(made, stat);
            if (stat.links() > 1) {
                tree.linked().add(stat);
                tree.links().copied(stat, made);
            }
        }
    }

    /** The number stands in for an inode's. */
    private Stat attributes(int mode, int number) throws IOException {
        int links = in.readBoolean() ? 2 : 1;
        Instant accessed = time();
        Instant modified = time();
        Stat.Identity identity = new Stat.Identity(0, number, mode & Stat.TYPE_MASK);
        require(links == 1 || identity.type() != Stat.FOLDER, "a folder has a hard link");
        return new Stat(identity, mode, links, 0, 0, 0, 0, accessed, modified, modified);
    }

    private Instant time() throws IOException {
        long seconds = in.readLong();
        int nanos = in.readInt();
        require(
                seconds >= -Stat.MOST_SECONDS && seconds <= Stat.MOST_SECONDS && nanos >= 0 && nanos < 1_000_000_000,
                "a time is out of range");
        return Instant.ofEpochSecond(seconds, nanos);
    }

    private void folder(Tree tree, Descriptor folder, int depth) throws IOException {
        require(depth <= TreeCopy.MAX_DEPTH, "a folder lies more than " + TreeCopy.MAX_DEPTH + " levels deep");
        for (FileName last = null, name; (name = nextName()) != null; last = name) {
            require(last == null || last.compareTo(name) < 0, "a name is repeated or out of order");
            node(tree, folder, name, depth + 1);
        }
    }

    private @Nullable FileName nextName() throws IOException {
        byte[] name = counted();
        try {
            return name.length == 0 ? null : FileName.of(name);
        } catch (Errno e) {
            throw new StreamCorruptedException("a name is not one that a file can have");
        }
    }

    private byte[] linkTarget() throws IOException {
        byte[] target = counted();
        require(
                target.length > 0 && target.length <= LONGEST_LINK && new String(target, ISO_8859_1).indexOf(0) < 0,
                "a link's target is not a path");
        return target;
    }

    private void file(Descriptor place) throws IOException {
        long size = in.readLong();
        require(size >= 0, "a file's size is negative");
        try (Descriptor file = place.open(Descriptor.WRITE)) {
            long end = 0;
            for (int length; (length = in.readInt()) != 0; ) {
                long at = in.readLong();
                require(
                        length > 0 && length <= chunk.length && at >= end && at <= size - length,
                        "a file's data is out of place");
                end = at + length;
                bytes += ((end - 1) / BLOCK - at / BLOCK + 1) * BLOCK;
                if (bytes > limits.bytes()) {
                    throw overLimit(limits.bytes() + " bytes of data");
                }
                in.readFully(chunk, 0, length);
                file.write(ByteBuffer.wrap(chunk, 0, length), at);
            }
            file.setSize(size);
        } catch (Errno e) {
            require(e.number() != Errno.EFBIG, "a file has " + size + " bytes, which this file system cannot hold");
            throw e;
        }
    }

    private byte[] counted() throws IOException {
        byte[] read = new byte[in.readUnsignedShort()];
        in.readFully(read);
        return read;
    }

    private static void require(boolean sound, String otherwise) throws StreamCorruptedException {
        if (!sound) {
            throw new StreamCorruptedException(otherwise);
        }
    }

    private static Fault overLimit(String limit) {
        return new Fault(
                Fault.Code.LIMIT_REACHED,
                "The archive holds more than " + limit + ", which is the limit. Remove files and write it again.");
    }
}
