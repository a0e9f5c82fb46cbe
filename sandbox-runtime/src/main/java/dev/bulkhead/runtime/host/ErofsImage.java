package dev.bulkhead.runtime.host;

import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.OptionalLong;

/** The read-only file systems that hold templates and layers. */
public final class ErofsImage {
    private static final int SUPERBLOCK = 1024;
    private static final int MAGIC = 0xe0f5e1e2;
    private static final int BLOCK_SIZE_BITS = SUPERBLOCK + 12;
    private static final int BLOCK_COUNT = SUPERBLOCK + 36;

    private ErofsImage() {}

    /** Whether the file has a superblock, and is as long as that says. */
    public static boolean isWhole(Path image) throws IOException {
        return !isCutShort(image) && length(image).isPresent();
    }

    /** Whether the file is missing, empty, or shorter than its superblock says. The kernel would mount the last. */
    public static boolean isCutShort(Path image) throws IOException {
        return !Files.exists(image) || Files.size(image) < length(image).orElse(1);
    }

    private static OptionalLong length(Path image) throws IOException {
        try (InputStream in = Files.newInputStream(image)) {
            ByteBuffer head = ByteBuffer.wrap(in.readNBytes(BLOCK_COUNT + 4)).order(ByteOrder.LITTLE_ENDIAN);
            return head.limit() < BLOCK_COUNT + 4 || head.getInt(SUPERBLOCK) != MAGIC
                    ? OptionalLong.empty()
                    : OptionalLong.of(Integer.toUnsignedLong(head.getInt(BLOCK_COUNT)) << head.get(BLOCK_SIZE_BITS));
        }
    }
}
