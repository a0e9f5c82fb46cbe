package dev.bulkhead.runtime.host;

/**
 * Lets the server into a file of its own whose mode shuts it out, as after a guest's {@code chmod 000}. Closing this
 * puts the mode back. A server that is let in anyway, as root is, changes nothing.
 */
public final class OwnerAccess implements AutoCloseable {
    private static final int UNCHANGED = -1;

    private final Descriptor file;
    private final int modeBefore;

    private OwnerAccess(Descriptor file, int modeBefore) {
        this.file = file;
        this.modeBefore = modeBefore;
    }

    /** To read a file, or to list and enter a folder. {@code file} must stay open until this is closed. */
    public static OwnerAccess toRead(Descriptor file) throws Errno {
        return to(file, Descriptor.READ);
    }

    /** To add entries to a folder, remove them, or move the folder. */
    public static OwnerAccess toChange(Descriptor folder) throws Errno {
        int mode = folder.stat().mode() & 07777;
        if ((mode & 0700) == 0700) {
            return new OwnerAccess(folder, UNCHANGED);
        }
        folder.setMode(mode | 0700);
        return new OwnerAccess(folder, mode);
    }

    /** Opens a file whatever its mode says. */
    public static Descriptor open(Descriptor file, int access) throws Errno {
        try (OwnerAccess unused = to(file, access)) {
            return file.open(access);
        }
    }

    /** Whether the server can list and enter a folder as it is. */
    public static boolean canEnter(Descriptor folder) throws Errno {
        return isOpenTo(folder, folder.stat(), Descriptor.READ);
    }

    private static OwnerAccess to(Descriptor file, int access) throws Errno {
        Stat stat = file.stat();
        int needed = stat.isFolder() ? 0500 : !stat.isFile() ? 0 : access == Descriptor.READ ? 0400 : 0600;
        if ((stat.mode() & needed) == needed || isOpenTo(file, stat, access)) {
            return new OwnerAccess(file, UNCHANGED);
        }
        file.setMode((stat.mode() & 07777) | needed);
        return new OwnerAccess(file, stat.mode() & 07777);
    }

    private static boolean isOpenTo(Descriptor file, Stat stat, int access) throws Errno {
        try (Descriptor unused = stat.isFolder() ? file.enter() : file.open(access)) {
            return true;
        } catch (Errno e) {
            if (e.number() == Errno.EACCES) {
                return false;
            }
            throw e;
        }
    }

    @Override
    public void close() throws Errno {
        if (modeBefore != UNCHANGED) {
            file.setMode(modeBefore);
        }
    }
}
