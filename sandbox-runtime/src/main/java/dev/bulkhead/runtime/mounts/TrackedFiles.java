package dev.bulkhead.runtime.mounts;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bulkhead.policy.Mount;
import java.io.IOException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;

/**
 * Finds hidden files that a mounted repository would give away all the same. It reads git's index
 * itself, since running git would obey settings that a guest may have written.
 */
final class TrackedFiles {
    private static final int MAX_INDEX = 64 << 20;
    private static final int MAX_NAME = 4096;
    private static final int SIGNATURE = 0x44495243;
    private static final int TIMES_AND_SHA1 = 60;
    private static final int HAS_MORE_FLAGS = 0x4000;

    private TrackedFiles() {}

    static Optional<String> firstHidden(Mount mount, Path project) throws IOException {
        Path index = project.resolve(GitFolders.DOT_GIT).resolve("index");
        if (!Files.isRegularFile(index, LinkOption.NOFOLLOW_LINKS)
                || Files.size(index) > MAX_INDEX
                || mount.hiddenBy(List.of(GitFolders.DOT_GIT)).isPresent()) {
            return Optional.empty();
        }
        try {
            return firstHidden(mount, ByteBuffer.wrap(Files.readAllBytes(index)));
        } catch (BufferUnderflowException | IllegalArgumentException | IndexOutOfBoundsException e) {
            return Optional.empty(); // not an index of the kind that gitformat-index(5) describes for SHA-1
        }
    }

    private static Optional<String> firstHidden(Mount mount, ByteBuffer index) {
        boolean known = index.getInt() == SIGNATURE;
        boolean sharesPrefixes = index.getInt() == 4;
        byte[] name = new byte[MAX_NAME];
        int length = 0;
        for (int count = index.getInt(); known && count > 0; count--) {
            int start = index.position();
            if ((index.position(start + TIMES_AND_SHA1).getChar() & HAS_MORE_FLAGS) != 0) {
                index.getChar();
            }
            length = sharesPrefixes ? length - number(index) : 0;
            for (byte next; (next = index.get()) != 0; ) {
                name[length++] = next;
            }
            if (!sharesPrefixes) {
                index.position(start + ((index.position() - start + 7) & ~7));
            }
            String path = new String(name, 0, length, UTF_8);
            if (mount.hiddenBy(List.of(path.split("/", -1))).isPresent()) {
                return Optional.of(path);
            }
        }
        return Optional.empty();
    }

    private static int number(ByteBuffer index) {
        byte next = index.get();
        int value = next & 0x7f;
        while (next < 0) {
            next = index.get();
            value = (value + 1) << 7 | (next & 0x7f);
        }
        return value;
    }
}
