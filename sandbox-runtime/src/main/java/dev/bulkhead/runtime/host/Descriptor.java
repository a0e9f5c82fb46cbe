package dev.bulkhead.runtime.host;

import static dev.bulkhead.runtime.host.Libc.CALLS;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import jnr.ffi.LastError;
import jnr.ffi.Runtime;

/**
 * An open file or folder. Names are resolved one at a time relative to it and links are never
 * followed, so nothing that is reached from a folder lies outside it, whatever is renamed meanwhile.
 */
public final class Descriptor implements AutoCloseable {
    public static final int READ = 0;
    public static final int WRITE = 1;
    public static final int READ_WRITE = 2;
    public static final long TIME_NOW = (1L << 30) - 1;
    public static final long TIME_UNCHANGED = (1L << 30) - 2;

    private static final int O_CREAT_EXCL = 0300;
    private static final int O_NONBLOCK = 04000;
    private static final int O_NOATIME = 01000000;
    private static final int O_CLOEXEC = 02000000;
    private static final int O_PATH = 010000000;
    private static final int O_TMPFILE_BIT = 020000000;
    private static final int AT_FDCWD = -100;
    private static final int AT_SYMLINK_NOFOLLOW = 0x100;
    private static final int AT_REMOVEDIR = 0x200;
    private static final int AT_SYMLINK_FOLLOW = 0x400;
    private static final int AT_EMPTY_PATH = 0x1000;
    private static final int STATX_BASIC_STATS = 0x7ff;
    private static final int STATX_BTIME = 0x800;
    private static final byte[] ITSELF = {0};

    private final int fd;
    private final AtomicBoolean closed = new AtomicBoolean();

    /** A folder's entry. Its type is one of {@link Stat}'s, or 0 where the file system does not say. */
    public record Entry(FileName name, long inode, int type) {}

    /** A file system's room, in bytes. */
    public record Space(long total, long free) {}

    Descriptor(int fd) throws Errno {
        this.fd = (int) check(fd);
    }

    /** Refers to a path that the operator chose, following links, without opening its content. */
    public static Descriptor of(Path path) throws Errno {
        return new Descriptor(CALLS.openat(AT_FDCWD, text(path.toString()), O_PATH | O_CLOEXEC, 0));
    }

    /** Refers to an entry without opening its content, so a device or a FIFO is not disturbed. */
    public Descriptor child(FileName name) throws Errno {
        return new Descriptor(CALLS.openat(fd, name.terminated(), O_PATH | noFollow() | O_CLOEXEC, 0));
    }

    public Descriptor folder(FileName name) throws Errno {
        return new Descriptor(CALLS.openat(fd, name.terminated(), O_PATH | noFollow() | directory() | O_CLOEXEC, 0));
    }

    /** Refers to what these names lead to from here, with no link on the way. */
    public Descriptor below(List<FileName> route) throws Errno {
        Descriptor at = route.isEmpty() ? duplicate() : child(route.get(0));
        for (FileName name : route.subList(Math.min(1, route.size()), route.size())) {
            try (Descriptor folder = at) {
                at = folder.child(name);
            }
        }
        return at;
    }

    public Descriptor duplicate() throws Errno {
        int duplicateCloseOnExec = 1030;
        return new Descriptor(CALLS.fcntl(fd, duplicateCloseOnExec, 0));
    }

    /** Opens the content of the very file that this refers to. */
    public Descriptor open(int access) throws Errno {
        return new Descriptor(CALLS.openat(AT_FDCWD, self(), access | O_NONBLOCK | O_CLOEXEC, 0));
    }

    /** Opens it for reading, and leaves its access time alone where the kernel lets this user ask for that. */
    public Descriptor openUnnoticed() throws Errno {
        return openUnnoticed(READ);
    }

    private Descriptor openUnnoticed(int flags) throws Errno {
        try {
            return open(flags | O_NOATIME);
        } catch (Errno e) {
            if (e.number() != Errno.EPERM) {
                throw e;
            }
            return open(flags);
        }
    }

    /** Opens a folder as its own entry ".", which takes the rights both to list it and to enter it. */
    Descriptor enter() throws Errno {
        return new Descriptor(CALLS.openat(fd, text("."), READ | O_CLOEXEC, 0));
    }

    /** Makes a file on this folder's file system that vanishes when it is closed, unless it is given a name. */
    public Descriptor createUnnamed(int mode) throws Errno {
        return new Descriptor(CALLS.openat(fd, text("."), READ_WRITE | O_TMPFILE_BIT | directory() | O_CLOEXEC, mode));
    }

    public Descriptor create(FileName name, int access, int mode) throws Errno {
        return new Descriptor(CALLS.openat(fd, name.terminated(), access | O_CREAT_EXCL | O_CLOEXEC, mode));
    }

    /** A short path to this file, good while it is open. */
    public Path path() {
        return Path.of("/proc", Long.toString(ProcessHandle.current().pid()), "fd", Integer.toString(fd));
    }

    /** The absolute path that this file has at the moment. */
    public byte[] realPath() throws Errno {
        byte[] path = new byte[4096];
        return Arrays.copyOf(path, (int) check(CALLS.readlinkat(AT_FDCWD, self(), path, path.length)));
    }

    /** When the file was made, if its file system keeps that. */
    public Optional<Instant> born() throws Errno {
        byte[] struct = new byte[Stat.STRUCT_SIZE];
        check(CALLS.statx(fd, ITSELF, AT_EMPTY_PATH, STATX_BTIME, struct));
        ByteBuffer fields = ByteBuffer.wrap(struct).order(ByteOrder.nativeOrder());
        return (fields.getInt(0) & STATX_BTIME) == 0 ? Optional.empty() : Optional.of(Stat.time(fields, 80));
    }

    public Stat stat() throws Errno {
        return stat(ITSELF, AT_EMPTY_PATH);
    }

    public Stat stat(FileName name) throws Errno {
        return stat(name.terminated(), AT_SYMLINK_NOFOLLOW);
    }

    private Stat stat(byte[] name, int flags) throws Errno {
        byte[] struct = new byte[Stat.STRUCT_SIZE];
        check(CALLS.statx(fd, name, flags, STATX_BASIC_STATS, struct));
        return Stat.parse(struct);
    }

    public Optional<Stat> find(FileName name) throws Errno {
        try {
            return Optional.of(stat(name));
        } catch (Errno e) {
            if (e.number() == Errno.ENOENT) {
                return Optional.empty();
            }
            throw e;
        }
    }

    public Space space() throws Errno {
        byte[] struct = new byte[256];
        check(CALLS.fstatvfs(fd, struct));
        ByteBuffer fields = ByteBuffer.wrap(struct).order(ByteOrder.nativeOrder());
        return new Space(fields.getLong(8) * fields.getLong(16), fields.getLong(8) * fields.getLong(32));
    }

    /** Lists this folder, and fails with EFBIG if it has more than {@code limit} entries. */
    public List<Entry> list(int limit) throws Errno {
        List<Entry> entries = new ArrayList<>();
        byte[] batch = new byte[16 * 1024];
        ByteBuffer fields = ByteBuffer.wrap(batch).order(ByteOrder.nativeOrder());
        try (Descriptor folder = openUnnoticed(READ | directory())) {
            for (long size; (size = check(CALLS.getdents64(folder.fd, batch, batch.length))) > 0; ) {
                for (int at = 0; at < size; at += fields.getChar(at + 16)) {
                    byte[] name = untilZero(batch, at + 19);
                    if (!FileName.isDots(name)) {
                        entries.add(new Entry(FileName.of(name), fields.getLong(at), batch[at + 18] << 12));
                    }
                }
                if (entries.size() > limit) {
                    throw new Errno(Errno.EFBIG);
                }
            }
        }
        return entries;
    }

    public byte[] linkTarget() throws Errno {
        byte[] target = new byte[4096];
        return Arrays.copyOf(target, (int) check(CALLS.readlinkat(fd, ITSELF, target, target.length)));
    }

    public void makeFolder(FileName name, int mode) throws Errno {
        check(CALLS.mkdirat(fd, name.terminated(), mode));
    }

    public void makeNode(FileName name, int mode) throws Errno {
        check(CALLS.mknodat(fd, name.terminated(), mode, 0));
    }

    public void makeLink(FileName name, byte[] target) throws Errno {
        check(CALLS.symlinkat(Arrays.copyOf(target, target.length + 1), fd, name.terminated()));
    }

    /** Gives the very file that {@code file} refers to another name in this folder. */
    public void addName(FileName name, Descriptor file) throws Errno {
        check(CALLS.linkat(AT_FDCWD, file.self(), fd, name.terminated(), AT_SYMLINK_FOLLOW));
    }

    public void rename(FileName name, Descriptor newFolder, FileName newName, boolean replace) throws Errno {
        check(CALLS.renameat2(fd, name.terminated(), newFolder.fd, newName.terminated(), replace ? 0 : 1));
    }

    /** Swaps two entries in one step. */
    public void exchange(FileName name, Descriptor otherFolder, FileName otherName) throws Errno {
        check(CALLS.renameat2(fd, name.terminated(), otherFolder.fd, otherName.terminated(), 2));
    }

    public void remove(FileName name, boolean folder) throws Errno {
        check(CALLS.unlinkat(fd, name.terminated(), folder ? AT_REMOVEDIR : 0));
    }

    public void setMode(int mode) throws Errno {
        check(CALLS.fchmodat(AT_FDCWD, self(), mode, 0));
    }

    public void setOwner(int user, int group) throws Errno {
        check(CALLS.fchownat(fd, ITSELF, user, group, AT_EMPTY_PATH));
    }

    /** Takes seconds and nanoseconds of the access time, then of the modification time. */
    public void setTimes(long... times) throws Errno {
        check(CALLS.utimensat(AT_FDCWD, self(), times, 0));
    }

    public void setTimesFrom(Stat stat) throws Errno {
        Instant accessed = stat.accessed();
        Instant modified = stat.modified();
        setTimes(accessed.getEpochSecond(), accessed.getNano(), modified.getEpochSecond(), modified.getNano());
    }

    /** Copies the extended attributes, access control lists among them, that this user may set. */
    public void copyAttributesFrom(Descriptor source) {
        byte[] names = new byte[64 * 1024];
        byte[] value = new byte[64 * 1024];
        long size = CALLS.listxattr(source.self(), names, names.length - 1);
        for (int at = 0; at < size; ) {
            String name = new String(untilZero(names, at), UTF_8);
            at += untilZero(names, at).length + 1;
            long length = CALLS.getxattr(source.self(), text(name), value, value.length);
            // Capabilities do not survive a change of content.
            if (length >= 0 && !name.equals("security.capability")) {
                CALLS.setxattr(self(), text(name), value, length, 0);
            }
        }
    }

    /** Fills the buffer, or as much of it as the file has. */
    public void read(ByteBuffer buffer, long offset) throws Errno {
        long start = offset - buffer.position();
        while (buffer.hasRemaining()) {
            long size = check(CALLS.pread(fd, buffer, buffer.remaining(), start + buffer.position()));
            if (size == 0) {
                return;
            }
            buffer.position(buffer.position() + (int) size);
        }
    }

    public void write(ByteBuffer buffer, long offset) throws Errno {
        long start = offset - buffer.position();
        while (buffer.hasRemaining()) {
            long size = check(CALLS.pwrite(fd, buffer, buffer.remaining(), start + buffer.position()));
            buffer.position(buffer.position() + (int) size);
        }
    }

    public void setSize(long size) throws Errno {
        check(CALLS.ftruncate(fd, size));
    }

    public void sync() throws Errno {
        check(CALLS.fsync(fd));
    }

    int number() {
        return fd;
    }

    @Override
    public void close() {
        if (closed.compareAndSet(false, true)) {
            CALLS.close(fd);
        }
    }

    /** The kernel follows this link to the file itself, not to whatever has its name by now. */
    byte[] self() {
        return text("/proc/self/fd/" + fd);
    }

    // These are not constants, so that an unknown architecture is a fault to report and not a class that cannot load.
    private static int directory() {
        return Architecture.host().openFlags.directory();
    }

    private static int noFollow() {
        return Architecture.host().openFlags.noFollow();
    }

    static byte[] text(String text) {
        return (text + '\0').getBytes(UTF_8);
    }

    static byte[] untilZero(byte[] bytes, int start) {
        int end = start;
        while (bytes[end] != 0) {
            end++;
        }
        return Arrays.copyOfRange(bytes, start, end);
    }

    static long check(long result) throws Errno {
        if (result < 0) {
            throw new Errno(LastError.getLastError(Runtime.getRuntime(CALLS)));
        }
        return result;
    }
}
