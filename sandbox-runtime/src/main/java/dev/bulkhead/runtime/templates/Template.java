package dev.bulkhead.runtime.templates;

import com.fasterxml.jackson.databind.JsonNode;
import dev.bulkhead.runtime.host.StoredJson;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Path;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * A built template. Its files never change, and its id is a hash of them.
 *
 * @param defaultPip where the template's own pip would look, and likewise for npm
 * @param aptSuites the archive of each Debian suite that the template was built from
 */
public record Template(
        String id,
        String name,
        Path folder,
        Instant built,
        URI defaultPip,
        URI defaultNpm,
        Map<String, URI> aptSuites) {
    /** The host's package cache, as a guest names it. The template's apt is set up for this name. */
    public static final String CACHE_HOST = "packages.bulkhead.internal";

    /** What the agent must load before it can mount a root, each after those that it needs. */
    public static final List<String> MODULES =
            List.of("virtio_mmio", "virtio_blk", "crc32c_generic", "libcrc32c", "erofs", "overlay");

    static final int FORMAT = 1;
    static final String MANIFEST = "template.json";
    static final String ROOT = "root.erofs";
    static final String KERNEL = "vmlinux";

    static Template load(Path folder) throws IOException {
        JsonNode manifest = StoredJson.read(folder.resolve(MANIFEST), FORMAT);
        Map<String, URI> suites = new LinkedHashMap<>();
        manifest.path("apt")
                .properties()
                .forEach(suite ->
                        suites.put(suite.getKey(), URI.create(suite.getValue().asText())));
        return new Template(
                manifest.path("id").asText(),
                manifest.path("name").asText(),
                folder,
                Instant.parse(manifest.path("built").asText()),
                URI.create(manifest.path("pip").asText()),
                URI.create(manifest.path("npm").asText()),
                suites);
    }

    public Path root() {
        return folder.resolve(ROOT);
    }

    public Path kernel() {
        return folder.resolve(KERNEL);
    }

    /** The file is missing if the kernel has the module built in. */
    public Path module(String module) {
        return folder.resolve(module + ".ko");
    }
}
