package dev.bulkhead.runtime.tree;

import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.FileName;
import dev.bulkhead.runtime.host.OwnerAccess;
import dev.bulkhead.runtime.host.SparseFiles;
import dev.bulkhead.runtime.host.Stat;
import java.io.DataOutput;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Writes a tree to a stream with all that {@link TreeCopy} keeps, and leaves the tree as it was. {@link TreeDecoder}
 * reads it. Numbers are big-endian:
 *
 * <pre>
 * node    = mode:u16 hasOtherNames:u8 accessed:time modified:time content
 *         | 0:u16 number:i32      another name of the tree's nth node that has other names, from 0
 * time    = seconds:i64 nanoseconds:i32
 * content = of a folder: (length:u16 name node)* 0:u16, by rising name
 *           of a file:   size:i64 (length:i32 offset:i64 data)* 0:i32, by rising offset; the rest is holes
 *           of a link:   length:u16 target
 *           of a FIFO or a socket: nothing
 * </pre>
 *
 * It is not tar, since Commons Compress cannot write a sparse entry. Nor does it hold any path, only single names, so
 * no stream can say anything of a place outside its tree.
 */
public final class TreeEncoder {
    static final int OTHER_NAME = 0;
    static final int LARGEST_CHUNK = 256 * 1024;
    static final List<Integer> TYPES = List.of(Stat.FILE, Stat.FOLDER, Stat.LINK, Stat.FIFO, Stat.SOCKET);

    private final DataOutput out;
    private final Map<Stat.Identity, Integer> numbers = new HashMap<>();
    private final ByteBuffer chunk = ByteBuffer.allocate(LARGEST_CHUNK);

    private TreeEncoder(DataOutput out) {
        this.out = out;
    }

    public static void encode(TreePath top, DataOutput out) throws IOException {
        new TreeEncoder(out).node(top, 0);
    }

    private void node(TreePath path, int depth) throws IOException {
        Descriptor source = path.descriptor();
        Stat stat = source.stat();
        if (!TYPES.contains(stat.type())) {
            throw new IOException("a device file cannot be archived");
        }
        boolean hasOtherNames = !stat.isFolder() && stat.links() > 1;
        Integer number = hasOtherNames ? numbers.putIfAbsent(stat.identity(), numbers.size()) : null;
        if (number != null) {
            out.writeShort(OTHER_NAME);
            out.writeInt(number);
            return;
        }
        out.writeShort(stat.type() | (stat.mode() & TreeCopy.KEPT_MODE));
        out.writeBoolean(hasOtherNames);
        for (Instant time : List.of(stat.accessed(), stat.modified())) {
            out.writeLong(time.getEpochSecond());
            out.writeInt(time.getNano());
        }
        try (OwnerAccess unused = OwnerAccess.toRead(source)) {
            if (stat.isFolder()) {
                folder(path, depth);
            } else if (stat.isFile()) {
                file(source, stat.size());
            } else if (stat.type() == Stat.LINK) {
                counted(source.linkTarget());
            }
        }
        TreeCopy.restoreAccessTime(source, stat);
    }

    private void folder(TreePath folder, int depth) throws IOException {
        for (FileName name : TreeCopy.entries(folder, depth).stream()
                .map(Descriptor.Entry::name)
                .sorted()
                .toList()) {
            counted(name.bytes());
            try (TreePath child = folder.child(name)) {
                node(child, depth + 1);
            }
        }
        out.writeShort(0);
    }

    private void file(Descriptor place, long size) throws IOException {
        out.writeLong(size);
        try (Descriptor file = place.openUnnoticed()) {
            for (long at = SparseFiles.nextData(file, 0); at >= 0; at = SparseFiles.nextData(file, at)) {
                for (long end = SparseFiles.nextHole(file, at); at < end; at += chunk.limit()) {
                    file.read(chunk.clear().limit((int) Math.min(end - at, LARGEST_CHUNK)), at);
                    if (chunk.hasRemaining() || end > size) {
                        throw new IOException("a file changed while it was being archived");
                    }
                    out.writeInt(chunk.limit());
                    out.writeLong(at);
                    out.write(chunk.array(), 0, chunk.limit());
                }
            }
        }
        out.writeInt(0);
    }

    private void counted(byte[] bytes) throws IOException {
        out.writeShort(bytes.length);
        out.write(bytes);
    }
}
