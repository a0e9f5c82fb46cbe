package dev.bulkhead.runtime.oci;

import com.fasterxml.jackson.databind.JsonNode;
import dev.bulkhead.policy.templates.ImageReference;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Architecture;
import dev.bulkhead.runtime.registry.Origin;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.SocketException;
import java.net.SocketTimeoutException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import javax.net.ssl.SSLException;
import org.apache.commons.compress.compressors.gzip.GzipCompressorInputStream;
import org.apache.commons.compress.compressors.zstandard.ZstdCompressorInputStream;
import org.apache.commons.compress.compressors.zstandard.ZstdUtils;
import org.apache.hc.core5.http.ConnectionClosedException;
import org.apache.hc.core5.http.TruncatedChunkException;

/**
 * An image whose digests have all been checked, with its layers applied.
 *
 * @param name where it came from, and the digest of its manifest
 */
public record OciImage(String name, Map<String, String> environment, ImageTree tree) {
    static final int MOST_LAYERS = 256;

    private static final int MOST_ATTEMPTS = 3;
    private static final int DEEPEST_INDEX = 4;

    /** The tree keeps its files' content in {@code scratch}. It may hold {@code capacity} bytes. */
    public static OciImage pull(
            ImageReference reference,
            Optional<String> login,
            Origin origin,
            Path scratch,
            long capacity,
            Consumer<String> progress) {
        try (ImageSource source = new RegistrySource(reference, login, origin)) {
            return read(source, reference.toString().replaceAll("@.*", ""), scratch, capacity, progress);
        } catch (IOException | IllegalArgumentException e) {
            throw unusable(reference.toString(), e);
        }
    }

    public static OciImage open(Path archive, Path scratch, long capacity, Consumer<String> progress) {
        try (ImageSource source = new ArchiveSource(archive, scratch)) {
            return read(source, archive.getFileName().toString(), scratch, capacity, progress);
        } catch (IOException | IllegalArgumentException e) {
            throw unusable(archive.toString(), e);
        }
    }

    private static Fault unusable(String image, Exception cause) {
        String why = String.valueOf(cause.getMessage()).replaceAll("\\.$", "");
        if (cause instanceof SSLException) {
            why += ". If a private CA signed the registry's certificate, set network.extra-ca";
        }
        return new Fault(Fault.Code.INSTALL_FAILED, "The image " + image + " cannot be used: " + why + ".", cause);
    }

    private static OciImage read(
            ImageSource source, String name, Path scratch, long capacity, Consumer<String> progress)
            throws IOException {
        progress.accept("reading " + name);
        Blob.Document manifest = source.top();
        for (int depth = 0; manifest.json().has("manifests") && depth < DEEPEST_INDEX; depth++) {
            List<JsonNode> fitting = fitting(manifest.json().path("manifests"));
            if (depth == 0 && source instanceof ArchiveSource) {
                requireOneImage(fitting);
            }
            String digest = digestOf(fitting.get(0));
            manifest = Blob.document(source.manifest(digest), Optional.of(digest));
        }
        JsonNode layers = manifest.json().path("layers");
        if (layers.isEmpty() || layers.size() > MOST_LAYERS) {
            throw new InvalidImageException(
                    "its manifest must list from 1 to " + MOST_LAYERS + " layers, in OCI's or Docker's form");
        }
        String configDigest = digestOf(manifest.json().path("config"));
        JsonNode config = Blob.document(source.blob(configDigest), Optional.of(configDigest))
                .json();
        if (!platform(config).equals(guestPlatform())) {
            throw new InvalidImageException(
                    "it is for " + InvalidImageException.quote(platform(config)) + ", and VMs run " + guestPlatform());
        }
        JsonNode plainDigests = config.path("rootfs").path("diff_ids");
        if (plainDigests.size() != layers.size()) {
            throw new InvalidImageException("its manifest and its configuration list different numbers of layers");
        }
        ImageTree tree = new ImageTree(scratch.resolve("content"), capacity);
        Path file = scratch.resolve("download");
        for (int i = 0; i < layers.size(); i++) {
            JsonNode layer = layers.path(i);
            progress.accept("layer " + (i + 1) + " of " + layers.size()
                    + (layer.has("size") ? " (" + (layer.path("size").asLong() >> 20) + " MiB)" : ""));
            // Nothing parses a layer before its digest has been checked.
            String digest = digestOf(layer);
            long limit = Math.min(layer.path("size").asLong(Blob.LARGEST), Blob.LARGEST);
            download(source, digest, limit, file);
            try (BufferedInputStream packed = new BufferedInputStream(Files.newInputStream(file), 1 << 16);
                    Blob plain = new Blob(
                            decompressed(packed),
                            Optional.of(plainDigests.path(i).asText()),
                            Blob.LARGEST)) {
                tree.apply(plain);
                plain.verify();
            }
            Files.delete(file);
        }
        return new OciImage(name + "@" + manifest.digest(), variables(config), tree);
    }

    private static void download(ImageSource source, String digest, long limit, Path file) throws IOException {
        for (int attempt = 1; ; attempt++) {
            try (Blob blob = new Blob(source.blob(digest), Optional.of(digest), limit)) {
                Files.copy(blob, file, StandardCopyOption.REPLACE_EXISTING);
                blob.verify();
                return;
            } catch (ConnectionClosedException
                    | TruncatedChunkException
                    | SocketException
                    | SocketTimeoutException cut) {
                if (attempt == MOST_ATTEMPTS) {
                    throw cut;
                }
            }
        }
    }

    /** A layer's own "urls" are never used, so every part comes from the image's registry. */
    private static String digestOf(JsonNode descriptor) throws InvalidImageException {
        return Blob.checked(descriptor.path("digest").asText());
    }

    /**
     * The best first: the variant that asks least of the processor, since a template may move to another host. Among
     * equals, the image specification says to take the first.
     */
    private static List<JsonNode> fitting(JsonNode manifests) throws InvalidImageException {
        List<JsonNode> fitting = manifests
                .valueStream()
                .filter(entry -> !entry.has("platform")
                        || platform(entry.path("platform")).equals(guestPlatform()))
                .sorted(Comparator.comparing((JsonNode entry) -> !entry.has("platform"))
                        .thenComparing(
                                entry -> entry.at("/platform/variant").asText().replaceFirst("^v1$", "")))
                .toList();
        if (fitting.isEmpty()) {
            throw new InvalidImageException("it has nothing for " + guestPlatform() + ", only "
                    + InvalidImageException.quote(manifests
                            .valueStream()
                            .map(entry -> platform(entry.path("platform")))
                            .collect(Collectors.joining(", "))));
        }
        return fitting;
    }

    /** An archive's own index lists what was saved. Unless those are builds of one image, none is the right guess. */
    private static void requireOneImage(List<JsonNode> entries) throws InvalidImageException {
        if (distinct(entries, "/digest") > 1
                && (entries.stream().anyMatch(entry -> !entry.has("platform"))
                        || distinct(entries, "/annotations/org.opencontainers.image.ref.name") > 1
                        || distinct(entries, "/annotations/io.containerd.image.name") > 1)) {
            throw new InvalidImageException("it holds several images for " + guestPlatform() + ". Save one alone");
        }
    }

    private static long distinct(List<JsonNode> entries, String pointer) {
        return entries.stream()
                .map(entry -> entry.at(pointer).asText())
                .distinct()
                .count();
    }

    private static String guestPlatform() {
        return Architecture.host().platform();
    }

    private static String platform(JsonNode json) {
        return json.path("os").asText() + "/" + json.path("architecture").asText();
    }

    private static Map<String, String> variables(JsonNode config) {
        Map<String, String> variables = new LinkedHashMap<>();
        for (JsonNode entry : config.path("config").path("Env")) {
            String[] parts = entry.asText().split("=", 2);
            if (parts.length == 2 && parts[0].matches("[A-Za-z_]\\w*") && parts[1].indexOf('\0') < 0) {
                variables.put(parts[0], parts[1]);
            }
        }
        return variables;
    }

    /** By the first bytes, since media types are often wrong. */
    static InputStream decompressed(BufferedInputStream in) throws IOException {
        in.mark(4);
        byte[] start = in.readNBytes(4);
        in.reset();
        if (GzipCompressorInputStream.matches(start, start.length)) {
            return GzipCompressorInputStream.builder()
                    .setInputStream(in)
                    .setDecompressConcatenated(true)
                    .get();
        }
        return ZstdUtils.matches(start, start.length) ? new ZstdCompressorInputStream(in) : in;
    }
}
