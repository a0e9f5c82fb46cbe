package dev.bulkhead.runtime.oci;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.Closeable;
import java.io.IOException;
import java.io.OutputStream;
import java.io.RandomAccessFile;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.IdentityHashMap;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveOutputStream;
import org.apache.commons.compress.archivers.tar.TarConstants;

/** Writes a {@link ImageTree} as one tar. */
final class TreeWriter implements Closeable {
    private final RandomAccessFile content;
    private final TarArchiveOutputStream tar;
    private final IdentityHashMap<Inode, String> firstNames = new IdentityHashMap<>();
    private final byte[] buffer = new byte[1 << 16];

    TreeWriter(Path content, OutputStream out) throws IOException {
        this.content = new RandomAccessFile(content.toFile(), "r");
        tar = new TarArchiveOutputStream(out, UTF_8.name());
        tar.setLongFileMode(TarArchiveOutputStream.LONGFILE_GNU);
        tar.setBigNumberMode(TarArchiveOutputStream.BIGNUMBER_STAR);
    }

    void writeBelow(String prefix, Inode folder) throws IOException {
        for (Map.Entry<String, Inode.Entry> child : folder.children.entrySet()) {
            Inode inode = child.getValue().inode();
            String name = prefix + child.getKey() + (inode.kind == Inode.Kind.FOLDER ? "/" : "");
            write(name, inode);
            writeBelow(name, inode);
        }
    }

    private void write(String name, Inode inode) throws IOException {
        String first = inode.kind == Inode.Kind.FILE ? firstNames.putIfAbsent(inode, name) : null;
        byte type =
                switch (inode.kind) {
                    case FILE -> first == null ? TarConstants.LF_NORMAL : TarConstants.LF_LINK;
                    case FOLDER -> TarConstants.LF_DIR;
                    case LINK -> TarConstants.LF_SYMLINK;
                    case FIFO -> TarConstants.LF_FIFO;
                };
        TarArchiveEntry entry = new TarArchiveEntry(name, type);
        entry.setMode(inode.mode);
        entry.setUserId(inode.owner);
        entry.setGroupId(inode.group);
        // Python checks its bytecode against the source's time.
        entry.setLastModifiedTime(FileTime.from(inode.modifiedSeconds, TimeUnit.SECONDS));
        entry.setLinkName(first == null ? inode.target : first);
        entry.setSize(first == null ? inode.size : 0);
        tar.putArchiveEntry(entry);
        content.seek(inode.offset);
        for (long left = entry.getSize(); left > 0; left -= buffer.length) {
            int length = (int) Math.min(left, buffer.length);
            content.readFully(buffer, 0, length);
            tar.write(buffer, 0, length);
        }
        tar.closeArchiveEntry();
    }

    @Override
    public void close() throws IOException {
        try (content) {
            tar.close();
        }
    }
}
