package dev.bulkhead.runtime.oci;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardOpenOption.APPEND;

import dev.bulkhead.runtime.oci.Inode.Entry;
import dev.bulkhead.runtime.oci.Inode.Kind;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveInputStream;
import org.jspecify.annotations.Nullable;

/**
 * An image's files. Names and links exist only in memory, where a link can lead nowhere but into the image.
 * All content is in one file on the host.
 */
public final class ImageTree {
    private static final int MOST_ENTRIES = 1_000_000;
    private static final int MOST_LINKS = 40;
    private static final int DEEPEST = 200;
    private static final int LONGEST_NAME = 255;
    private static final int LONGEST_PATH = 4095;
    private static final int LARGEST_TEXT = 1 << 20;
    private static final long MOST_NAME_BYTES = 256 << 20;
    private static final String WHITEOUT = ".wh.";
    private static final String OPAQUE = ".wh..wh..opq";

    private final Inode root = new Inode(Kind.FOLDER, 0755);
    private final Path content;
    private final long capacity;
    private long used;
    private int entries;
    private long nameBytes;
    private int layer;

    ImageTree(Path content, long capacity) throws IOException {
        this.content = Files.createFile(content);
        this.capacity = capacity;
    }

    /** Lays one layer's tar over the tree, and leaves the stream open. */
    void apply(InputStream plain) throws IOException {
        layer++;
        try (OutputStream store = new BufferedOutputStream(Files.newOutputStream(content, APPEND), 1 << 16)) {
            TarArchiveInputStream tar = new TarArchiveInputStream(plain, UTF_8.name());
            for (TarArchiveEntry entry; (entry = tar.getNextEntry()) != null; ) {
                count(entry.getName() + entry.getLinkName());
                add(entry, tar, store);
            }
        }
    }

    private void count(String text) throws InvalidImageException {
        nameBytes += text.length();
        if (++entries > MOST_ENTRIES || nameBytes > MOST_NAME_BYTES) {
            throw new InvalidImageException(
                    "it has more than " + MOST_ENTRIES + " files, or " + (MOST_NAME_BYTES >> 20) + " MiB of names");
        }
    }

    private void add(TarArchiveEntry entry, InputStream data, OutputStream store) throws IOException {
        List<String> path = names(entry.getName());
        // Other names that start with the whiteout prefix are the private files of an old storage driver.
        if (path.isEmpty() || parentOf(path).stream().anyMatch(name -> name.startsWith(WHITEOUT))) {
            return;
        }
        String name = path.get(path.size() - 1);
        if (name.startsWith(WHITEOUT) && !name.equals(OPAQUE)) {
            walk(parentOf(path), false).ifPresent(folder -> whiteOut(folder, name.substring(WHITEOUT.length())));
            return;
        }
        Inode folder = folder(parentOf(path));
        if (name.equals(OPAQUE)) {
            folder.hideBelow(layer);
        } else if (entry.isCharacterDevice() || entry.isBlockDevice()) {
            folder.children.remove(name);
        } else {
            Inode inode = entry.isLink() ? linked(entry) : inode(entry, folder.children.get(name), data, store);
            folder.children.put(name, new Entry(inode, layer));
        }
    }

    /** A whiteout hides only what lower layers made, wherever it stands in its own. */
    private void whiteOut(Inode folder, String name) {
        Entry entry = folder.children.get(name);
        if (entry != null && entry.layer() < layer) {
            folder.children.remove(name);
        } else if (entry != null) {
            entry.inode().hideBelow(layer);
        }
    }

    private Inode linked(TarArchiveEntry entry) throws InvalidImageException {
        return entry(names(entry.getLinkName()))
                .filter(inode -> inode.kind != Kind.FOLDER)
                .orElseThrow(() -> new InvalidImageException("the hard link "
                        + InvalidImageException.quote(entry.getName()) + " points to "
                        + InvalidImageException.quote(entry.getLinkName()) + ", which is not a file of the image"));
    }

    private Inode inode(TarArchiveEntry entry, @Nullable Entry old, InputStream data, OutputStream store)
            throws IOException {
        Kind kind = entry.isSymbolicLink()
                ? Kind.LINK
                : entry.isDirectory() ? Kind.FOLDER : entry.isFIFO() ? Kind.FIFO : Kind.FILE;
        Inode inode = kind == Kind.FOLDER && old != null && old.inode().kind == kind ? old.inode() : new Inode(kind, 0);
        inode.mode = entry.getMode() & 07777;
        inode.owner = entry.getLongUserId();
        inode.group = entry.getLongGroupId();
        inode.modifiedSeconds = Math.max(0, entry.getLastModifiedTime().toMillis() / 1000);
        if (kind == Kind.LINK) {
            inode.target = entry.getLinkName();
            if (inode.target.isEmpty() || inode.target.length() > LONGEST_PATH) {
                throw new InvalidImageException(
                        "the link " + InvalidImageException.quote(entry.getName()) + " has no usable target");
            }
        } else if (kind == Kind.FILE) {
            if (entry.getRealSize() > capacity - used) {
                throw new InvalidImageException(
                        "its layers hold more than " + (capacity >> 20) + " MiB, which is the disk of the VM"
                                + " that builds templates. Raise tools.install_package.limits.disk");
            }
            inode.offset = used;
            inode.size = data.transferTo(store);
            used += inode.size;
        }
        return inode;
    }

    /** An absolute name starts at the image's root, as it does for every container engine. */
    private static List<String> names(String path) throws InvalidImageException {
        List<String> names = new ArrayList<>();
        for (String name : path.split("/", -1)) {
            if (name.equals("..")) {
                if (names.isEmpty()) {
                    throw new InvalidImageException(
                            "the name " + InvalidImageException.quote(path) + " leads out of the image");
                }
                names.remove(names.size() - 1);
            } else if (!name.isEmpty() && !name.equals(".")) {
                names.add(name);
            }
            if (name.getBytes(UTF_8).length > LONGEST_NAME || path.length() > LONGEST_PATH || name.contains("\0")) {
                throw new InvalidImageException(
                        "the name " + InvalidImageException.quote(path) + " is not one that Linux allows");
            }
        }
        return names;
    }

    private static List<String> parentOf(List<String> path) {
        return path.subList(0, path.size() - 1);
    }

    /** The last name is not followed if it is a link. */
    private Optional<Inode> entry(List<String> path) throws InvalidImageException {
        return path.isEmpty()
                ? Optional.of(root)
                : walk(parentOf(path), false)
                        .map(folder -> folder.children.get(path.get(path.size() - 1)))
                        .map(Entry::inode);
    }

    private Inode folder(List<String> path) throws InvalidImageException {
        return walk(path, true)
                .filter(inode -> inode.kind == Kind.FOLDER)
                .orElseThrow(() -> new InvalidImageException(InvalidImageException.quote("/" + String.join("/", path))
                        + " has to be a folder, and is not one"));
    }

    /** Follows a path as the kernel would with the image as its root. With {@code write}, it makes what is missing. */
    private Optional<Inode> walk(List<String> path, boolean write) throws InvalidImageException {
        Deque<String> ahead = new ArrayDeque<>(path);
        Deque<Inode> above = new ArrayDeque<>();
        Inode at = root;
        for (int links = 0; !ahead.isEmpty(); ) {
            String name = ahead.pop();
            if (at.kind != Kind.FOLDER) {
                return Optional.empty();
            }
            if (name.isEmpty() || name.equals(".")) {
                continue;
            }
            if (name.equals("..")) {
                at = above.isEmpty() ? root : above.pop();
                continue;
            }
            Entry entry = at.children.get(name);
            if (entry == null) {
                if (!write) {
                    return Optional.empty();
                }
                count(name);
            }
            Inode next = entry == null ? new Inode(Kind.FOLDER, 0755) : entry.inode();
            if (links > MOST_LINKS || above.size() >= DEEPEST) {
                throw new InvalidImageException("the path " + InvalidImageException.quote(String.join("/", path))
                        + " passes more than " + MOST_LINKS + " links or " + DEEPEST + " folders");
            }
            if (next.kind == Kind.LINK) {
                links++;
                String[] parts = next.target.split("/", -1);
                for (int i = parts.length - 1; i >= 0; i--) {
                    ahead.push(parts[i]);
                }
                if (next.target.startsWith("/")) {
                    above.clear();
                    at = root;
                }
            } else {
                if (write) {
                    at.children.put(name, new Entry(next, layer));
                }
                above.push(at);
                at = next;
            }
        }
        return Optional.of(at);
    }

    public boolean has(String path) throws IOException {
        return entry(names(path)).isPresent();
    }

    public boolean hasFile(String path) throws IOException {
        return file(path).isPresent();
    }

    private Optional<Inode> file(String path) throws InvalidImageException {
        return walk(names(path), false).filter(inode -> inode.kind == Kind.FILE);
    }

    /** Up to the first MiB of a file, and nothing if there is none. */
    public String text(String path) throws IOException {
        Optional<Inode> file = file(path);
        if (file.isEmpty()) {
            return "";
        }
        byte[] bytes = new byte[(int) Math.min(file.get().size, LARGEST_TEXT)];
        try (RandomAccessFile store = new RandomAccessFile(content.toFile(), "r")) {
            store.seek(file.get().offset);
            store.readFully(bytes);
        }
        return new String(bytes, UTF_8);
    }

    public void putFile(String path, String text, int mode) throws IOException {
        Inode file = new Inode(Kind.FILE, mode);
        byte[] bytes = text.getBytes(UTF_8);
        Files.write(content, bytes, APPEND);
        file.offset = used;
        file.size = bytes.length;
        used += bytes.length;
        put(path, file);
    }

    public void putLink(String path, String target) throws IOException {
        Inode link = new Inode(Kind.LINK, 0777);
        link.target = target;
        put(path, link);
    }

    /** Makes the path a real folder, whatever it was. A folder that is there keeps what it holds. */
    public void putFolder(String path, int mode, int owner) throws IOException {
        Inode folder = entry(names(path))
                .filter(inode -> inode.kind == Kind.FOLDER)
                .orElseGet(() -> new Inode(Kind.FOLDER, mode));
        folder.mode = mode;
        folder.owner = owner;
        folder.group = owner;
        put(path, folder);
    }

    /** A link to a folder will do. */
    public void ensureFolder(String path) throws IOException {
        folder(names(path));
    }

    public void remove(String path) throws IOException {
        List<String> names = names(path);
        walk(parentOf(names), false).ifPresent(folder -> folder.children.remove(names.get(names.size() - 1)));
    }

    private void put(String path, Inode inode) throws InvalidImageException {
        List<String> names = names(path);
        folder(parentOf(names)).children.put(names.get(names.size() - 1), new Entry(inode, layer));
    }

    /** A tar with no whiteout, no device, and no name that passes a link. This closes {@code out}. */
    public void writeTar(OutputStream out) throws IOException {
        try (TreeWriter writer = new TreeWriter(content, out)) {
            writer.writeBelow("", root);
        }
    }
}
