package dev.bulkhead.runtime.mounts;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bulkhead.runtime.guest.GuestCommand;
import dev.bulkhead.runtime.host.Stat;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.time.temporal.ChronoField;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One file in a git index: what git last knew of it on disk, its mode and hash, its flags and its path. */
final class GitIndexEntry {
    static final int STAT_SIZE = 40;
    static final int HAS_MORE_FLAGS = 0x4000;
    static final int LENGTH = 0xfff;
    static final Comparator<GitIndexEntry> ORDER = Comparator.comparing(GitIndexEntry::path, Arrays::compareUnsigned)
            .thenComparingInt(entry -> entry.flags & GitIndexEntry.STAGE);

    private static final int STAGE = 0x3000;
    private static final int SKIP_WORKTREE = 0x4000;
    private static final int MODE_AT = 24;

    /** The stat data, with the mode in its middle, and then the hash. */
    private final byte[] data;

    private final int flags;
    private final int moreFlags;
    private final byte[] path;

    GitIndexEntry(byte[] data, int flags, int moreFlags, byte[] path) {
        this.data = data;
        this.flags = flags & ~(HAS_MORE_FLAGS | LENGTH);
        this.moreFlags = moreFlags;
        this.path = path;
    }

    byte[] path() {
        return path;
    }

    List<String> names() {
        List<String> names = new ArrayList<>(Arrays.asList(new String(path, UTF_8).split("/", -1)));
        // A sparse index ends a folder's path with a slash.
        names.removeIf(String::isEmpty);
        return names;
    }

    int moreFlags() {
        return moreFlags;
    }

    /** A submodule, or a folder that a sparse index does not go into. */
    boolean isFolder() {
        return (mode() & Stat.FOLDER) != 0;
    }

    /** Whether it is one side of a merge conflict. */
    boolean isUnmerged() {
        return (flags & STAGE) != 0;
    }

    /** Whether git takes the file as unchanged without looking at it. */
    boolean skipsWorkTree() {
        return (moreFlags & SKIP_WORKTREE) != 0;
    }

    /** Whether the file has been modified since git last saw it. False if git has never seen it. */
    boolean isOlderThan(Stat file) {
        ByteBuffer fields = ByteBuffer.wrap(data);
        int modified = fields.getInt(8);
        return modified != 0
                && (modified != (int) file.modified().getEpochSecond() || fields.getInt(36) != (int) file.size());
    }

    GitIndexEntry skippingWorkTree(boolean skips) {
        return new GitIndexEntry(data, flags, skips ? moreFlags | SKIP_WORKTREE : moreFlags & ~SKIP_WORKTREE, path);
    }

    GitIndexEntry withPathOf(GitIndexEntry other) {
        return new GitIndexEntry(data, flags, moreFlags, other.path);
    }

    /** As if git had just written the file that a guest sees with this stat. */
    GitIndexEntry withStat(Stat stat) {
        ByteBuffer fields = ByteBuffer.wrap(data.clone());
        for (Instant time : List.of(stat.changed(), stat.modified())) {
            fields.putInt((int) time.getEpochSecond()).putInt(time.get(ChronoField.NANO_OF_SECOND));
        }
        fields.putInt(0)
                .putInt((int) FuseReply.inode(
                        stat.identity().device(), stat.identity().inode()))
                .putInt(mode())
                .putInt(GuestCommand.SANDBOX_USER)
                .putInt(GuestCommand.SANDBOX_USER)
                .putInt((int) stat.size());
        return new GitIndexEntry(fields.array(), flags, moreFlags, path);
    }

    /** With the stat data of {@code before} if that is of the same content. Otherwise with none, so git compares. */
    GitIndexEntry withStatOf(@Nullable GitIndexEntry before) {
        if (before != null
                && before.mode() == mode()
                && Arrays.equals(data, STAT_SIZE, data.length, before.data, STAT_SIZE, before.data.length)) {
            return new GitIndexEntry(before.data, flags, moreFlags, path);
        }
        byte[] blank = data.clone();
        Arrays.fill(blank, 0, STAT_SIZE, (byte) 0);
        ByteBuffer.wrap(blank).putInt(MODE_AT, mode());
        return new GitIndexEntry(blank, flags, moreFlags, path);
    }

    /** All that comes before the path. */
    void writeHead(ByteArrayOutputStream out) {
        out.writeBytes(data);
        ByteBuffer both = ByteBuffer.allocate(4)
                .putChar((char) (flags | (moreFlags == 0 ? 0 : HAS_MORE_FLAGS) | Math.min(path.length, LENGTH)))
                .putChar((char) moreFlags);
        out.write(both.array(), 0, moreFlags == 0 ? 2 : 4);
    }

    private int mode() {
        return ByteBuffer.wrap(data).getInt(MODE_AT);
    }
}
