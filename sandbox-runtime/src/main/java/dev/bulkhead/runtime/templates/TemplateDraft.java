package dev.bulkhead.runtime.templates;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.runtime.host.Hashes;
import dev.bulkhead.runtime.host.StoredJson;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** A template's folder while it is put together. */
final class TemplateDraft {
    private static final long ALIGNMENT = 1 << 20;
    private static final Set<String> NOT_OF_SYSTEM =
            Set.of(Template.MANIFEST, Template.LAYERS, Template.ADDITIONS, Template.CONTENTS);

    private final Path folder;
    private String system = "";

    TemplateDraft(Path folder) throws IOException {
        this.folder = Files.createDirectory(folder);
    }

    Path folder() {
        return folder;
    }

    /** From what finish-root.sh made. Each of these returns the id. */
    String base(Path products) throws IOException {
        for (Path file : Folders.list(products)) {
            if (!file.getFileName().toString().startsWith("registry-")) {
                Files.move(file, folder.resolve(file.getFileName()));
            }
        }
        return seal(
                TemplateRecipe.BASE,
                Files.readString(products.resolve("registry-pip")).strip(),
                Files.readString(products.resolve("registry-npm")).strip(),
                suites(products));
    }

    String layer(String name, Template parent, LayerBuilder.Product product) throws IOException {
        linkSystem(parent);
        TemplateAdditions below = parent.additions();
        List<TemplateAdditions.Extent> layers = new ArrayList<>();
        if (product.image().isEmpty() && !below.layers().isEmpty()) {
            append(parent.layersDisk());
            layers.addAll(below.layers());
        }
        layers.add(append(product.layer()));
        new TemplateAdditions(
                        below.system(),
                        below.ownRoot() || product.image().isPresent(),
                        layers,
                        product.image().or(below::image),
                        product.environment(),
                        product.programs())
                .write(folder.resolve(Template.ADDITIONS));
        Files.writeString(folder.resolve(Template.CONTENTS), product.contents());
        return seal(name, parent.defaultPip().toString(), parent.defaultNpm().toString(), product.aptSuites());
    }

    private void linkSystem(Template parent) throws IOException {
        for (Path file : Folders.list(parent.folder())) {
            if (!NOT_OF_SYSTEM.contains(file.getFileName().toString())) {
                linkOrCopy(file, folder.resolve(file.getFileName()));
            }
        }
        system = parent.additions().system();
    }

    private TemplateAdditions.Extent append(Path image) throws IOException {
        try (FileChannel disk = FileChannel.open(folder.resolve(Template.LAYERS), CREATE, WRITE);
                InputStream content = Files.newInputStream(image)) {
            long offset = (disk.size() + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
            return new TemplateAdditions.Extent(
                    offset, content.transferTo(Channels.newOutputStream(disk.position(offset))));
        }
    }

    private static Map<String, URI> suites(Path products) throws IOException {
        Map<String, URI> suites = new LinkedHashMap<>();
        for (String line : Files.readAllLines(products.resolve("registry-apt"))) {
            String[] suiteAndArchive = Bootstrap.withoutCredentials(line).split(" ", 2);
            suites.put(suiteAndArchive[0], URI.create(suiteAndArchive[1]));
        }
        return suites;
    }

    private String seal(String name, String pip, String npm, Map<String, URI> suites) throws IOException {
        ObjectNode manifest = StoredJson.create(Template.FORMAT)
                .put("id", identify())
                .put("name", name)
                .put("built", Instant.now().toString())
                .put("pip", pip)
                .put("npm", npm);
        ObjectNode apt = manifest.putObject("apt");
        suites.forEach((suite, archive) -> apt.put(suite, archive.toString()));
        return finish(manifest);
    }

    /** The id of the base that the draft carries: a hash of its files, unless they were linked from a known one. */
    String system() throws IOException {
        if (system.isEmpty()) {
            system = Hashes.name(hashes(true));
        }
        return system;
    }

    /** The id that the files give. */
    String identify() throws IOException {
        List<String> added = hashes(false);
        if (added.isEmpty()) {
            return system();
        }
        added.add(system());
        return Hashes.name(added);
    }

    private List<String> hashes(boolean ofSystem) throws IOException {
        List<String> lines = new ArrayList<>();
        for (Path file : Folders.list(folder)) {
            if (NOT_OF_SYSTEM.contains(file.getFileName().toString()) != ofSystem) {
                // A jailed QEMU may run as another user. The folders above keep everyone else out.
                Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("r--r--r--"));
                lines.add(file.getFileName() + " " + Hashes.of(file));
            }
        }
        return lines;
    }

    /** Follows {@link #identify}. */
    String finish(ObjectNode manifest) throws IOException {
        ArrayNode names = manifest.putArray("files");
        Folders.list(folder).forEach(file -> names.add(file.getFileName().toString()));
        StoredJson.write(folder.resolve(Template.MANIFEST), manifest);
        return manifest.path("id").asText();
    }

    static void linkOrCopy(Path file, Path target) throws IOException {
        try {
            Files.createLink(target, file);
        } catch (FileSystemException acrossFileSystems) {
            Files.copy(file, target);
            Files.setPosixFilePermissions(target, Files.getPosixFilePermissions(file));
        }
    }
}
