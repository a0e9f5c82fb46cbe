package dev.bulkhead.runtime.registry;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.BufferedInputStream;
import java.io.BufferedReader;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import java.util.zip.GZIPInputStream;
import org.apache.commons.io.input.BoundedInputStream;
import org.tukaani.xz.XZInputStream;

/**
 * A suite's Packages index as a hash table on disk, by file name. Reading Debian's takes seconds, and holding it
 * would take tens of megabytes in each server.
 */
final class AptPackages {
    static final String FORMAT = "apt-packages-1";

    private static final int BUCKETS = 512;
    private static final long LARGEST_INDEX = 512L << 20;
    private static final int XZ_MEMORY_KIB = 128 << 10;
    private static final Set<String> FIELDS =
            Set.of("Filename", "Package", "Version", "Size", "SHA256", "Depends", "Pre-Depends");

    /** {@code needs} holds every alternative. */
    record Entry(String name, String version, long size, Digest digest, List<String> needs) {}

    private AptPackages() {}

    static void build(String indexName, FileChannel index, OutputStream table) throws IOException {
        InputStream packed = new BufferedInputStream(Channels.newInputStream(index), 1 << 16);
        InputStream plain = indexName.endsWith(".xz")
                ? new XZInputStream(packed, XZ_MEMORY_KIB)
                : indexName.endsWith(".gz") ? new GZIPInputStream(packed) : packed;
        List<ByteArrayOutputStream> buckets =
                Stream.generate(ByteArrayOutputStream::new).limit(BUCKETS).toList();
        try (BufferedReader lines = new BufferedReader(new InputStreamReader(
                BoundedInputStream.builder()
                        .setInputStream(plain)
                        .setMaxCount(LARGEST_INDEX)
                        .get(),
                ISO_8859_1))) {
            Map<String, String> stanza = new HashMap<>();
            for (String line; (line = lines.readLine()) != null; ) {
                int colon = line.indexOf(':');
                if (line.isBlank()) {
                    add(stanza, buckets);
                } else if (colon > 0 && FIELDS.contains(line.substring(0, colon))) {
                    stanza.put(
                            line.substring(0, colon),
                            line.substring(colon + 1).strip().replace('\t', ' '));
                }
            }
            add(stanza, buckets);
        }
        DataOutputStream sizes = new DataOutputStream(table);
        for (ByteArrayOutputStream bucket : buckets) {
            sizes.writeInt(bucket.size());
        }
        for (ByteArrayOutputStream bucket : buckets) {
            bucket.writeTo(table);
        }
    }

    private static void add(Map<String, String> stanza, List<ByteArrayOutputStream> buckets) {
        String file = stanza.getOrDefault("Filename", "");
        if (!file.isEmpty()) {
            String line = String.join(
                    "\t",
                    file,
                    stanza.getOrDefault("Package", ""),
                    stanza.getOrDefault("Version", ""),
                    stanza.getOrDefault("Size", ""),
                    stanza.getOrDefault("SHA256", ""),
                    stanza.getOrDefault("Depends", "") + "," + stanza.getOrDefault("Pre-Depends", ""));
            buckets.get(bucket(file)).writeBytes((line + "\n").getBytes(ISO_8859_1));
        }
        stanza.clear();
    }

    private static int bucket(String file) {
        return Math.floorMod(file.hashCode(), BUCKETS);
    }

    static Optional<Entry> find(FileChannel table, String file) throws IOException {
        DataInputStream input = new DataInputStream(new BufferedInputStream(Channels.newInputStream(table)));
        long start = 4L * BUCKETS;
        for (int i = 0; i < bucket(file); i++) {
            start += input.readInt();
        }
        int size = input.readInt();
        byte[] bucket = Channels.newInputStream(table.position(start)).readNBytes(size);
        return new String(bucket, ISO_8859_1)
                .lines()
                .filter(line -> line.startsWith(file + "\t"))
                .map(line -> line.split("\t", -1))
                .map(fields -> new Entry(
                        fields[1],
                        fields[2],
                        fields[3].matches("[0-9]{1,18}") ? Long.parseLong(fields[3]) : -1,
                        new Digest("sha256", fields[4]),
                        names(fields[5])))
                .findFirst();
    }

    private static List<String> names(String relations) {
        return Arrays.stream(relations.split("[,|]", -1))
                .map(relation -> relation.strip().replaceFirst("[ :(].*", ""))
                .filter(name -> !name.isEmpty())
                .toList();
    }
}
