package dev.bulkhead.runtime.registry;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.zip.GZIPInputStream;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveInputStream;
import org.apache.commons.compress.archivers.zip.ZipArchiveEntry;
import org.apache.commons.compress.archivers.zip.ZipFile;
import org.apache.commons.io.input.BoundedInputStream;

/** A Python package's METADATA or PKG-INFO: header lines, and then a description. */
final class CoreMetadata {
    static final Downloads.Cap CAP = new Downloads.Cap(16 << 20, "the cache's limit for metadata");

    private static final long LARGEST_SOURCE = 1L << 30;

    private final List<String> headers;

    CoreMetadata(byte[] content) {
        headers = new String(content, UTF_8)
                .lines()
                .takeWhile(line -> !line.isEmpty())
                .toList();
    }

    List<String> all(String field) {
        return headers.stream()
                .filter(line -> line.regionMatches(true, 0, field + ":", 0, field.length() + 1))
                .map(line -> line.substring(field.length() + 1).strip())
                .toList();
    }

    Optional<String> first(String field) {
        return all(field).stream().findFirst();
    }

    static byte[] inWheel(FileChannel wheel, String name) throws CacheProblem {
        String cause = "it has no METADATA of at most 16MiB";
        try {
            Optional<byte[]> metadata = inZip(wheel, "[^/]+\\.dist-info/METADATA");
            if (metadata.isPresent()) {
                return metadata.get();
            }
        } catch (IOException e) {
            cause = "it is not a zip archive";
        }
        throw CacheProblem.failed("Could not read the wheel " + name + ": " + cause + ".");
    }

    /** Empty if there is none to be read. The client then builds the package to learn what it needs. */
    static byte[] inSource(FileChannel archive, String name) {
        String place = "[^/]+/PKG-INFO";
        try {
            return (name.endsWith(".zip") ? inZip(archive, place) : inTarball(archive, place)).orElse(new byte[0]);
        } catch (IOException unreadable) {
            return new byte[0];
        }
    }

    private static Optional<byte[]> inZip(FileChannel archive, String place) throws IOException {
        try (ZipFile zip = ZipFile.builder()
                .setSeekableByteChannel(archive)
                .setIgnoreLocalFileHeader(true)
                .get()) {
            for (ZipArchiveEntry entry : Collections.list(zip.getEntries())) {
                if (entry.getName().matches(place)) {
                    return bounded(zip.getInputStream(entry));
                }
            }
        }
        return Optional.empty();
    }

    private static Optional<byte[]> inTarball(FileChannel archive, String place) throws IOException {
        try (TarArchiveInputStream tar = new TarArchiveInputStream(BoundedInputStream.builder()
                .setInputStream(new GZIPInputStream(Channels.newInputStream(archive), 1 << 16))
                .setMaxCount(LARGEST_SOURCE)
                .get())) {
            for (TarArchiveEntry entry; (entry = tar.getNextEntry()) != null; ) {
                if (entry.getName().matches(place)) {
                    return bounded(tar);
                }
            }
        }
        return Optional.empty();
    }

    private static Optional<byte[]> bounded(InputStream content) throws IOException {
        return Optional.of(content.readNBytes((int) CAP.bytes() + 1)).filter(bytes -> bytes.length <= CAP.bytes());
    }
}
