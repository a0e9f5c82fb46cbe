package dev.bulkhead.runtime.mounts;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.Errno;
import dev.bulkhead.runtime.host.FileName;
import dev.bulkhead.runtime.host.Stat;
import dev.bulkhead.runtime.tree.TreePath;
import java.io.ByteArrayOutputStream;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * A git index, as gitformat-index(5) describes it: versions 2 to 4, with SHA-1 or SHA-256, whole or split. It is read
 * here and not by git, which would obey settings that a guest may have written.
 */
final class GitIndex {
    static final String NAME = "index";
    static final int MAX_SIZE = 64 << 20;

    /** Bounds the heap that an index takes while it is worked on, as a multiple of its size. */
    static final int HEAP_FACTOR = 8;

    private static final int SIGNATURE = 0x44495243;
    private static final int SHA1_SIZE = 20;
    private static final int SHA256_SIZE = 32;
    private static final int PREFIXED_VERSION = 4;
    private static final int MAX_PATH = 4096;
    private static final String SPLIT = "link";
    private static final String SHARED = "sharedindex.";
    private static final int MAX_FOLDER_ENTRIES = 100_000;

    /** Caches that hold offsets or positions of entries, which would be wrong in a rewritten file. */
    private static final Set<String> POSITIONAL = Set.of("EOIE", "IEOT", "FSMN");

    private final int hashSize;
    private final Map<String, byte[]> extensions = new LinkedHashMap<>();
    private int version;
    private List<GitIndexEntry> entries = new ArrayList<>();

    private GitIndex(int hashSize) {
        this.hashSize = hashSize;
    }

    /** Empty for a file that is no index of a known kind, or is too large. */
    static Optional<GitIndex> read(Descriptor file, TreePath gitFolder) throws Errno {
        Optional<GitIndex> index = readPart(file);
        byte[] split = index.map(found -> found.extensions.remove(SPLIT)).orElse(null);
        try {
            return split == null || index.orElseThrow().join(ByteBuffer.wrap(split), gitFolder)
                    ? index
                    : Optional.empty();
        } catch (BufferUnderflowException | IllegalArgumentException | IndexOutOfBoundsException e) {
            return Optional.empty();
        }
    }

    /** Those of the repository whose work tree a folder is. There are none if it is not one, or cannot be read. */
    static List<GitIndexEntry> entriesIn(Descriptor project) {
        try (Descriptor git = project.folder(FileName.of(GitFolders.DOT_GIT));
                Descriptor file = git.child(FileName.of(NAME))) {
            return read(file, TreePath.of(git)).map(GitIndex::entries).orElse(List.of());
        } catch (Errno noRepository) {
            return List.of();
        }
    }

    /** No less than {@link #read} would read. Which shared index a split one needs is not known before that. */
    static long sizeOf(Descriptor file, TreePath gitFolder) throws Errno {
        long shared = 0;
        for (Descriptor.Entry entry : gitFolder.list(MAX_FOLDER_ENTRIES)) {
            if (entry.name().toString().startsWith(SHARED)) {
                shared = Math.max(
                        shared, gitFolder.find(entry.name()).map(Stat::size).orElse(0L));
            }
        }
        return Math.min(file.stat().size(), MAX_SIZE) + Math.min(shared, MAX_SIZE);
    }

    private static Optional<GitIndex> readPart(Descriptor file) throws Errno {
        Stat stat = file.stat();
        if (!stat.isFile() || stat.size() > MAX_SIZE) {
            return Optional.empty();
        }
        ByteBuffer bytes = ByteBuffer.allocate((int) stat.size());
        try (Descriptor content = file.open(Descriptor.READ)) {
            content.read(bytes, 0);
        }
        // The file does not name its hash. Each entry states the length of its path, which fits for only one of them.
        for (int hashSize : List.of(SHA1_SIZE, SHA256_SIZE)) {
            try {
                GitIndex index = new GitIndex(hashSize);
                index.parse(bytes.slice(0, bytes.position() - hashSize));
                return Optional.of(index);
            } catch (BufferUnderflowException | IllegalArgumentException | IndexOutOfBoundsException e) {
                // It is not of this kind.
            }
        }
        return Optional.empty();
    }

    List<GitIndexEntry> entries() {
        return entries;
    }

    /** The same for two indexes that list the same files and submodules in the same order. */
    String hashOfPaths() {
        MessageDigest paths = digest(SHA256_SIZE);
        for (GitIndexEntry entry : entries) {
            paths.update(entry.path());
            paths.update(new byte[] {0, (byte) (entry.isFolder() ? 1 : 0)});
        }
        return HexFormat.of().formatHex(paths.digest());
    }

    private static MessageDigest digest(int size) {
        try {
            return MessageDigest.getInstance(size == SHA1_SIZE ? "SHA-1" : "SHA-256");
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException("every JDK has both", e);
        }
    }

    private void parse(ByteBuffer bytes) {
        require(bytes.getInt() == SIGNATURE);
        version = bytes.getInt();
        require(version >= 2 && version <= PREFIXED_VERSION);
        byte[] path = new byte[MAX_PATH];
        int length = 0;
        // Shared prefixes could make a small file stand for gigabytes of paths.
        long budget = 4L * bytes.limit();
        for (int count = bytes.getInt(); count > 0; count--) {
            int start = bytes.position();
            byte[] data = take(bytes, GitIndexEntry.STAT_SIZE + hashSize);
            int flags = bytes.getChar();
            int moreFlags = (flags & GitIndexEntry.HAS_MORE_FLAGS) == 0 ? 0 : bytes.getChar();
            length = version == PREFIXED_VERSION ? length - readNumber(bytes) : 0;
            for (byte next; (next = bytes.get()) != 0; ) {
                path[length++] = next;
            }
            budget -= length;
            require(budget >= 0 && (flags & GitIndexEntry.LENGTH) == Math.min(length, GitIndexEntry.LENGTH));
            if (version != PREFIXED_VERSION) {
                bytes.position(start + ((bytes.position() - start + 7) & ~7));
            }
            entries.add(new GitIndexEntry(data, flags, moreFlags, Arrays.copyOf(path, length)));
        }
        while (bytes.hasRemaining()) {
            String name = new String(take(bytes, 4), ISO_8859_1);
            require(name.chars().allMatch(Character::isLetter) && extensions.size() < 32);
            extensions.put(name, take(bytes, bytes.getInt()));
        }
    }

    /** Lays this file's changes over the shared index that it names. */
    private boolean join(ByteBuffer split, TreePath gitFolder) throws Errno {
        byte[] hash = take(split, hashSize);
        if (Arrays.equals(hash, new byte[hashSize])) {
            return true;
        }
        FileName name = FileName.of(SHARED + HexFormat.of().formatHex(hash));
        if (gitFolder.find(name).isEmpty()) {
            return false;
        }
        Optional<GitIndex> shared;
        try (TreePath file = gitFolder.child(name)) {
            shared = readPart(file.descriptor()).filter(base -> base.hashSize == hashSize);
        }
        if (shared.isEmpty()) {
            return false;
        }
        List<GitIndexEntry> base = shared.get().entries;
        BitSet deleted = readBitmap(split, base.size());
        BitSet replaced = readBitmap(split, base.size());
        List<GitIndexEntry> all = new ArrayList<>();
        int used = 0;
        for (int i = 0; i < base.size(); i++) {
            GitIndexEntry entry = replaced.get(i) ? entries.get(used++).withPathOf(base.get(i)) : base.get(i);
            if (!deleted.get(i)) {
                all.add(entry);
            }
        }
        TreeMap<GitIndexEntry, GitIndexEntry> sorted = new TreeMap<>(GitIndexEntry.ORDER);
        Stream.concat(all.stream(), entries.subList(used, entries.size()).stream())
                .forEach(entry -> sorted.put(entry, entry));
        entries = new ArrayList<>(sorted.values());
        return true;
    }

    /** EWAH: each marker word gives a run of equal words, and the number of literal words after it. */
    private static BitSet readBitmap(ByteBuffer bytes, int limit) {
        BitSet bits = new BitSet();
        if (!bytes.hasRemaining()) {
            return bits;
        }
        bytes.getInt();
        long at = 0;
        for (long words = Integer.toUnsignedLong(bytes.getInt()); words > 0; words--) {
            long marker = bytes.getLong();
            long end = at + 64 * ((marker >>> 1) & 0xffffffffL);
            require(end <= limit + 64L);
            bits.set((int) at, (int) end, (marker & 1) != 0);
            at = end;
            for (long literals = marker >>> 33; literals > 0; literals--, words--) {
                long word = bytes.getLong();
                require(at <= limit);
                for (int bit = 0; bit < 64; bit++) {
                    bits.set((int) at++, (word >>> bit & 1) != 0);
                }
            }
        }
        bytes.getInt();
        return bits;
    }

    /** The file, never split, in the version that git would choose for these entries. */
    byte[] toBytes() {
        boolean moreFlags = entries.stream().anyMatch(entry -> entry.moreFlags() != 0);
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        writeInt(out, SIGNATURE);
        writeInt(out, version == PREFIXED_VERSION ? version : moreFlags ? 3 : 2);
        writeInt(out, entries.size());
        byte[] previous = {};
        for (GitIndexEntry entry : entries) {
            int start = out.size();
            byte[] path = entry.path();
            entry.writeHead(out);
            int shared = 0;
            if (version == PREFIXED_VERSION) {
                int mismatch = Arrays.mismatch(previous, path);
                shared = mismatch < 0 ? path.length : mismatch;
                writeNumber(out, previous.length - shared, 0);
            }
            out.write(path, shared, path.length - shared);
            do {
                out.write(0);
            } while (version != PREFIXED_VERSION && (out.size() - start) % 8 != 0);
            previous = path;
        }
        extensions.forEach((name, content) -> {
            if (!POSITIONAL.contains(name)) {
                out.writeBytes(name.getBytes(ISO_8859_1));
                writeInt(out, content.length);
                out.writeBytes(content);
            }
        });
        out.writeBytes(digest(hashSize).digest(out.toByteArray()));
        return out.toByteArray();
    }

    private static int readNumber(ByteBuffer bytes) {
        byte next = bytes.get();
        int value = next & 0x7f;
        while (next < 0) {
            next = bytes.get();
            value = (value + 1) << 7 | (next & 0x7f);
            require(value <= MAX_PATH);
        }
        return value;
    }

    private static void writeNumber(ByteArrayOutputStream out, int value, int more) {
        if (value > 0x7f) {
            writeNumber(out, (value >> 7) - 1, 0x80);
        }
        out.write((value & 0x7f) | more);
    }

    private static void writeInt(ByteArrayOutputStream out, int value) {
        out.writeBytes(ByteBuffer.allocate(4).putInt(value).array());
    }

    private static byte[] take(ByteBuffer bytes, int size) {
        require(size >= 0 && size <= bytes.remaining());
        byte[] part = new byte[size];
        bytes.get(part);
        return part;
    }

    private static void require(boolean wellFormed) {
        if (!wellFormed) {
            throw new IllegalArgumentException("not a git index");
        }
    }
}
