package dev.bulkhead.runtime.review;

import dev.bulkhead.runtime.audit.Printable;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.Errno;
import dev.bulkhead.runtime.host.FileName;
import dev.bulkhead.runtime.host.Hashes;
import dev.bulkhead.runtime.host.Stat;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.security.DigestOutputStream;
import java.security.MessageDigest;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import org.apache.commons.io.input.BoundedInputStream;

/**
 * A file or a link as a review knows it.
 *
 * @param mode its type and, for a file, its permissions
 * @param hash SHA-256 of its content or its target
 */
public record FileVersion(int mode, long size, String hash) {
    /** Empty for what is missing, and for a folder. Anything but a file or a link has a version that none equals. */
    static Optional<FileVersion> of(Descriptor folder, FileName name) throws IOException {
        if (folder.find(name).filter(stat -> !stat.isFolder()).isEmpty()) {
            return Optional.empty();
        }
        try (Descriptor file = folder.child(name)) {
            return Optional.of(of(file));
        }
    }

    static FileVersion of(Descriptor file) throws IOException {
        Stat stat = file.stat();
        if (!stat.isFile() && stat.type() != Stat.LINK) {
            return new FileVersion(stat.type(), 0, "");
        }
        return copy(file, OutputStream.nullOutputStream());
    }

    /** Returns the version that was read. */
    static FileVersion copy(Descriptor file, OutputStream to) throws IOException {
        Stat stat = file.stat();
        MessageDigest digest = Hashes.digest();
        // A file that a program goes on filling must not fill the reader's memory.
        try (InputStream content = BoundedInputStream.builder()
                .setInputStream(open(file, stat))
                .setMaxCount(stat.size() + 1)
                .get()) {
            long size = content.transferTo(new DigestOutputStream(to, digest));
            return new FileVersion(modeOf(stat), size, HexFormat.of().formatHex(digest.digest()));
        }
    }

    private static InputStream open(Descriptor file, Stat stat) throws IOException {
        if (stat.type() == Stat.LINK) {
            return new ByteArrayInputStream(file.linkTarget());
        }
        if (!stat.isFile()) {
            throw new Errno(Errno.ESTALE);
        }
        return Files.newInputStream(file.path());
    }

    static int modeOf(Stat stat) {
        return stat.isFile() ? Stat.FILE | (stat.mode() & 0777) : stat.type();
    }

    public boolean isLink() {
        return mode == Stat.LINK;
    }

    boolean isSpecial() {
        return hash.isEmpty();
    }

    /** git knows only whether a file's owner may run it. */
    int gitMode() {
        return isLink() ? mode : (mode & 0100) == 0 ? 0100644 : 0100755;
    }

    /** Fails if the file at that route is no longer this version, in which case what was written is not to be used. */
    void copyFrom(Descriptor root, List<FileName> route, OutputStream to) throws IOException {
        try (Descriptor file = root.below(route)) {
            if (file.stat().size() == size && copy(file, to).equals(this)) {
                return;
            }
        } catch (Errno e) {
            if (!List.of(Errno.ENOENT, Errno.ENOTDIR, Errno.ESTALE).contains(e.number())) {
                throw e;
            }
        }
        throw new Fault(
                Fault.Code.BUSY,
                Printable.quoted(Change.text(route)) + " changed while it was being read, so nothing was applied. Let"
                        + " what writes to it finish, and try again.");
    }
}
