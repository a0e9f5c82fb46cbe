package dev.bulkhead.runtime.oci;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarFile;

/** An image in a tar file: an OCI layout, or what older versions of Docker save. */
final class ArchiveSource implements ImageSource {
    private static final int MOST_LINKS = 8;

    private final TarFile tar;
    private final Map<String, TarArchiveEntry> entries = new HashMap<>();
    private final Map<String, String> savedParts = new HashMap<>();

    ArchiveSource(Path archive, Path scratch) throws IOException {
        Path plain = archive;
        try (BufferedInputStream raw = new BufferedInputStream(Files.newInputStream(archive));
                InputStream content = OciImage.decompressed(raw)) {
            if (!content.equals(raw)) {
                plain = scratch.resolve("archive.tar");
                Files.copy(new Blob(content, Optional.empty(), Blob.LARGEST), plain);
            }
        }
        tar = new TarFile(plain);
        tar.getEntries().forEach(entry -> entries.put(entry.getName().replaceFirst("^(\\./)+", ""), entry));
    }

    @Override
    public Blob.Document top() throws IOException {
        if (entries.containsKey("index.json")) {
            return Blob.document(open("index.json"), Optional.empty());
        }
        if (!entries.containsKey("manifest.json")) {
            throw new InvalidImageException("it has neither index.json nor manifest.json, so it is not a saved image");
        }
        JsonNode images = Blob.document(open("manifest.json"), Optional.empty()).json();
        if (images.size() != 1) {
            throw new InvalidImageException("it holds " + images.size() + " images. Save one alone");
        }
        return asManifest(images.path(0));
    }

    /** Docker's form has no digests of its own. The configuration is named by its hash, and has the layers'. */
    private Blob.Document asManifest(JsonNode image) throws IOException {
        String configName = image.path("Config").asText();
        String configDigest = "sha256:" + configName.replaceAll(".*[/:]|\\.json$", "");
        savedParts.put(configDigest, configName);
        ObjectNode manifest = JsonNodeFactory.instance.objectNode();
        manifest.putObject("config").put("digest", configDigest);
        ArrayNode layers = manifest.putArray("layers");
        for (JsonNode name : image.path("Layers")) {
            if (layers.size() > OciImage.MOST_LAYERS) {
                break;
            }
            try (Blob layer = new Blob(open(name.asText()), Optional.empty(), Blob.LARGEST)) {
                String digest = layer.verify();
                savedParts.put(digest, name.asText());
                layers.addObject().put("digest", digest);
            }
        }
        return new Blob.Document(manifest, configDigest);
    }

    @Override
    public InputStream manifest(String digest) throws IOException {
        return blob(digest);
    }

    @Override
    public InputStream blob(String digest) throws IOException {
        return open(savedParts.getOrDefault(digest, "blobs/" + digest.replace(':', '/')));
    }

    /** Docker saves a repeated layer as a link to the first. */
    private InputStream open(String name) throws IOException {
        TarArchiveEntry entry = entries.get(name);
        for (int links = 0; entry != null && entry.isSymbolicLink() && links < MOST_LINKS; links++) {
            entry = entries.get(entry.getLinkName().replaceFirst("^(\\.\\.?/)+", ""));
        }
        if (entry == null || entry.isSymbolicLink()) {
            throw new InvalidImageException("the archive lacks " + InvalidImageException.quote(name));
        }
        return tar.getInputStream(entry);
    }

    @Override
    public void close() throws IOException {
        tar.close();
    }
}
