package dev.bulkhead.runtime.host;

import java.nio.ByteBuffer;
import jnr.ffi.LibraryLoader;
import jnr.ffi.annotations.In;
import jnr.ffi.annotations.Out;

/** The C library calls behind {@link Descriptor}. Public only because jnr-ffi implements it. */
public interface Libc {
    Libc CALLS = LibraryLoader.create(Libc.class).load("c");

    int openat(int folder, @In byte[] name, int flags, int mode);

    int close(int fd);

    int statx(int folder, @In byte[] name, int flags, int mask, @Out byte[] result);

    int fstatvfs(int fd, @Out byte[] result);

    int fstatfs(int fd, @Out long[] result);

    int inotify_init1(int flags);

    int inotify_add_watch(int fd, @In byte[] path, int mask);

    int inotify_rm_watch(int fd, int watch);

    long read(int fd, @Out byte[] buffer, long size);

    long read(int fd, @Out ByteBuffer buffer, long size);

    long write(int fd, @In byte[] buffer, long size);

    int poll(@In int[] request, long count, int milliseconds);

    long syscall(long number, long first, long second, long third);

    long getdents64(int fd, @Out byte[] entries, long size);

    long readlinkat(int folder, @In byte[] name, @Out byte[] target, long size);

    int mkdirat(int folder, @In byte[] name, int mode);

    int mknodat(int folder, @In byte[] name, int mode, long device);

    int symlinkat(@In byte[] target, int folder, @In byte[] name);

    int linkat(int folder, @In byte[] name, int newFolder, @In byte[] newName, int flags);

    int renameat2(int folder, @In byte[] name, int newFolder, @In byte[] newName, int flags);

    int unlinkat(int folder, @In byte[] name, int flags);

    int fchmodat(int folder, @In byte[] name, int mode, int flags);

    int fchownat(int folder, @In byte[] name, int user, int group, int flags);

    int utimensat(int folder, @In byte[] name, @In long[] times, int flags);

    long pread(int fd, @Out ByteBuffer buffer, long size, long offset);

    long pwrite(int fd, @In ByteBuffer buffer, long size, long offset);

    long sendfile(int to, int from, long[] offset, long size);

    long lseek(int fd, long offset, int whence);

    int ftruncate(int fd, long size);

    int fsync(int fd);

    int flock(int fd, int operation);

    int fcntl(int fd, int command, long argument);

    int memfd_create(@In byte[] name, int flags);

    long listxattr(@In byte[] path, @Out byte[] names, long size);

    long getxattr(@In byte[] path, @In byte[] name, @Out byte[] value, long size);

    int setxattr(@In byte[] path, @In byte[] name, @In byte[] value, long size, int flags);

    String strerror(int errno);
}
