package dev.bulkhead.runtime.templates;

import com.fasterxml.jackson.databind.JsonNode;
import dev.bulkhead.policy.packages.PackageManager;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.ErofsImage;
import dev.bulkhead.runtime.host.StoredJson;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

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
        Map<String, URI> aptSuites,
        TemplateAdditions additions) {
    /** The host's package cache, as a guest names it. The template's apt is set up for this name. */
    public static final String CACHE_HOST = "packages.bulkhead.internal";

    /** What the agent must load before it can mount a root, each after those that it needs. */
    public static final List<String> ROOT_MODULES =
            List.of("virtio_mmio", "virtio_blk", "crc32c_generic", "libcrc32c", "erofs", "overlay");

    /** Likewise for a channel over vsock, which only Firecracker's guests load. */
    public static final List<String> VSOCK_MODULES =
            List.of("vsock", "vmw_vsock_virtio_transport_common", "vmw_vsock_virtio_transport");

    static final List<String> MODULES =
            Stream.concat(ROOT_MODULES.stream(), VSOCK_MODULES.stream()).toList();

    static final int FORMAT = 1;
    static final String MANIFEST = "template.json";
    static final String ROOT = "root.erofs";
    static final String KERNEL = "vmlinux";
    static final String LAYERS = "layers.img";
    static final String ADDITIONS = "additions.json";
    static final String CONTENTS = "contents.txt";

    /** A Debian root with nothing added. */
    public Template(String id, String name, Path folder, Instant built, URI pip, URI npm, Map<String, URI> aptSuites) {
        this(id, name, folder, built, pip, npm, aptSuites, TemplateAdditions.none(id));
    }

    static Template load(Path folder) throws IOException {
        JsonNode manifest = StoredJson.read(folder.resolve(MANIFEST), FORMAT);
        Map<String, URI> suites = new LinkedHashMap<>();
        manifest.path("apt")
                .properties()
                .forEach(suite ->
                        suites.put(suite.getKey(), URI.create(suite.getValue().asText())));
        String id = manifest.path("id").asText();
        return new Template(
                id,
                manifest.path("name").asText(),
                folder,
                Instant.parse(manifest.path("built").asText()),
                URI.create(manifest.path("pip").asText()),
                URI.create(manifest.path("npm").asText()),
                suites,
                Files.exists(folder.resolve(ADDITIONS))
                        ? TemplateAdditions.read(folder.resolve(ADDITIONS))
                        : TemplateAdditions.none(id));
    }

    /** Empty if a file is missing or plainly damaged. Cache cleaners remove single files. */
    static Optional<Template> loadIfWhole(Path folder) throws IOException {
        Optional<JsonNode> manifest = StoredJson.readIfIntact(folder.resolve(MANIFEST), FORMAT);
        if (manifest.isEmpty() || ErofsImage.isCutShort(folder.resolve(ROOT))) {
            return Optional.empty();
        }
        List<String> files = new ArrayList<>(List.of(KERNEL));
        manifest.get().path("files").forEach(name -> files.add(name.asText()));
        for (String name : files) {
            Path file = folder.resolve(name);
            if (!Files.exists(file)
                    || (name.equals(KERNEL) && Files.size(file) == 0)
                    || (name.equals(ADDITIONS)
                            && StoredJson.readIfIntact(file, FORMAT).isEmpty())) {
                return Optional.empty();
            }
        }
        return Optional.of(load(folder));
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

    /** Every VM has the same disks, so a template without layers gives its root again, which nothing reads. */
    public Path layersDisk() {
        return additions.layers().isEmpty() ? root() : folder.resolve(LAYERS);
    }

    /** What tells the agent how to put the layers together, if there are any. */
    public Optional<Path> layout() {
        return additions.layers().isEmpty() ? Optional.empty() : Optional.of(folder.resolve(ADDITIONS));
    }

    /** The {@code base} inside this template, which has the programs that building needs. */
    public Template system() {
        return new Template(additions.system(), "base", folder, built, defaultPip, defaultNpm, aptSuites);
    }

    public Template withAptSuites(Map<String, URI> suites) {
        return new Template(id, name, folder, built, defaultPip, defaultNpm, suites, additions);
    }

    /** {@code variables} with the template's own laid over them. */
    public Map<String, String> environmentOver(Map<String, String> variables) {
        return overlay(variables, additions.environment());
    }

    /** In the upper PATH, $PATH stands for the lower one. Nothing else is expanded. */
    public static Map<String, String> overlay(Map<String, String> lower, Map<String, String> upper) {
        Map<String, String> all = new LinkedHashMap<>(lower);
        all.putAll(upper);
        String path = upper.get("PATH");
        if (path != null) {
            all.put("PATH", path.replace("${PATH}", "$PATH").replace("$PATH", lower.getOrDefault("PATH", "$PATH")));
        }
        return all;
    }

    /** The path of {@code python3} or {@code node}. */
    public String interpreter(String program) {
        String path = additions.programs().get(program);
        if (path == null) {
            throw new Fault(
                    Fault.Code.INVALID_ARGUMENT,
                    "This language is not available: the template " + name + " has no " + program
                            + ". Use bash, or ask the operator for a template that has it.");
        }
        return path;
    }

    /** Refuses, before any VM starts, an install for which the template has no use or no archive. */
    public void requireInstaller(PackageManager manager) {
        String needed = manager == PackageManager.PIP ? "python3" : "node";
        if (manager == PackageManager.APT
                ? aptSuites.isEmpty()
                : !additions.programs().containsKey(needed)) {
            throw new Fault(
                    Fault.Code.INSTALL_FAILED,
                    "Nothing was installed: the template " + name
                            + (manager == PackageManager.APT
                                    ? " is not Debian, so apt has no archive. The operator can choose a Debian image."
                                    : " has no " + needed
                                            + ". The operator can add it in the template's file, or choose"
                                            + " an image that has it."));
        }
    }
}
