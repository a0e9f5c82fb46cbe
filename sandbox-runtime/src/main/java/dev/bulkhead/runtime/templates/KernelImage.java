package dev.bulkhead.runtime.templates;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.commons.compress.compressors.lz4.BlockLZ4CompressorInputStream;
import org.apache.commons.compress.compressors.xz.XZCompressorInputStream;

/** Unpacks a kernel on the host, since an emulated guest would take seconds to do it for itself. */
final class KernelImage {
    private static final int LZ4_LEGACY = 0x184c2102;
    private static final int XZ = 0x587a37fd;

    private KernelImage() {}

    /** Finds the payload of a bzImage as the x86 boot protocol describes it. */
    static void unpack(Path bzImage, Path vmlinux) throws IOException {
        ByteBuffer image = ByteBuffer.wrap(Files.readAllBytes(bzImage)).order(ByteOrder.LITTLE_ENDIAN);
        int start = ((image.get(0x1f1) & 0xff) + 1) * 512 + image.getInt(0x248);
        // The last four bytes give the unpacked size.
        int end = start + image.getInt(0x24c) - 4;
        try (OutputStream out = Files.newOutputStream(vmlinux)) {
            if (image.getInt(start) == XZ) {
                copy(new XZCompressorInputStream(new ByteArrayInputStream(image.array(), start, end - start)), out);
            } else if (image.getInt(start) == LZ4_LEGACY) {
                for (int at = start + 4; at < end; at += 4 + image.getInt(at)) {
                    copy(
                            new BlockLZ4CompressorInputStream(
                                    new ByteArrayInputStream(image.array(), at + 4, image.getInt(at))),
                            out);
                }
            } else {
                throw new IOException("the kernel is packed with neither xz nor LZ4");
            }
        }
    }

    static void unpackModule(Path packed, Path module) throws IOException {
        try (OutputStream out = Files.newOutputStream(module)) {
            copy(new XZCompressorInputStream(new ByteArrayInputStream(Files.readAllBytes(packed))), out);
        }
    }

    private static void copy(InputStream source, OutputStream target) throws IOException {
        try (source) {
            source.transferTo(target);
        }
    }
}
