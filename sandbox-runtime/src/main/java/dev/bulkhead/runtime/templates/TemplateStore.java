package dev.bulkhead.runtime.templates;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.FolderLock;
import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.runtime.host.Hashes;
import dev.bulkhead.runtime.host.Resources;
import dev.bulkhead.runtime.host.StoredJson;
import java.io.IOException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * The built templates in the cache folder, and the copies that sandboxes have pinned in the state
 * folder. A template appears by one rename, so a killed build leaves nothing that could be used.
 */
public final class TemplateStore {
    private final Path cached;
    private final Path pinned;

    public TemplateStore(Path cacheFolder, Path stateFolder) {
        cached = cacheFolder.resolve("templates");
        pinned = stateFolder.resolve("templates");
    }

    /** The template that today's definition of {@code name} was built into, if it has been. */
    public Optional<Template> find(String name) throws IOException {
        Path pointer = pointer(name);
        return Files.exists(pointer)
                ? load(cached.resolve(
                        StoredJson.read(pointer, Template.FORMAT).path("id").asText()))
                : Optional.empty();
    }

    public Template findOrBuild(String name, Consumer<String> progress) throws IOException, InterruptedException {
        Optional<Template> found = find(name);
        if (found.isPresent()) {
            return found.get();
        }
        try (FolderLock unused = FolderLock.acquire(
                Folders.createPrivate(cached),
                Bootstrap.PATIENCE,
                () -> progress.accept("Waiting for another process that is building a template"))) {
            found = find(name);
            return found.isPresent()
                    ? found.get()
                    : build(name, step -> progress.accept("Building template " + name + ": " + step));
        }
    }

    private Template build(String name, Consumer<String> progress) throws IOException, InterruptedException {
        Path staging = cached.resolve("building");
        Bootstrap.cleanUpAfter(staging);
        Folders.delete(staging);
        try {
            progress.accept("starting (this happens once, and takes a few minutes)");
            Path products =
                    new Bootstrap(Definition.parse(definition(name)), Folders.createPrivate(staging)).run(progress);
            progress.accept("storing it");
            Path draft = Files.createDirectory(staging.resolve("template"));
            String id = assemble(name, products, draft);
            if (load(cached.resolve(id)).isEmpty()) {
                Folders.delete(cached.resolve(id));
                Folders.publish(draft, cached.resolve(id));
            }
            StoredJson.write(pointer(name), StoredJson.create(Template.FORMAT).put("id", id));
            return Template.load(cached.resolve(id));
        } finally {
            Folders.delete(staging);
        }
    }

    private static String assemble(String name, Path products, Path draft) throws IOException {
        for (Path file : Folders.list(products)) {
            if (!file.getFileName().toString().startsWith("registry-")) {
                Files.move(file, draft.resolve(file.getFileName()));
            }
        }
        List<String> contents = new ArrayList<>();
        for (Path file : Folders.list(draft)) {
            // A jailed QEMU may run as another user. The folders above keep everyone else out.
            Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("r--r--r--"));
            contents.add(file.getFileName() + " " + Hashes.of(file));
        }
        String id = Hashes.name(contents);
        ObjectNode manifest = StoredJson.create(Template.FORMAT)
                .put("id", id)
                .put("name", name)
                .put("built", Instant.now().toString())
                .put("pip", Files.readString(products.resolve("registry-pip")).strip())
                .put("npm", Files.readString(products.resolve("registry-npm")).strip());
        ObjectNode suites = manifest.putObject("apt");
        for (String line : Files.readAllLines(products.resolve("registry-apt"))) {
            String[] suiteAndArchive = Bootstrap.withoutCredentials(line).split(" ", 2);
            suites.put(suiteAndArchive[0], suiteAndArchive[1]);
        }
        StoredJson.write(draft.resolve(Template.MANIFEST), manifest);
        return id;
    }

    /** Keeps a template in the state folder, so that clearing the cache breaks no stored sandbox. */
    public Template pin(Template template) throws IOException, InterruptedException {
        Path place = pinned.resolve(template.id());
        try (FolderLock unused = FolderLock.acquire(Folders.createPrivate(pinned), Duration.ofMinutes(5), () -> {})) {
            if (load(place).isEmpty()) {
                Path draft = pinned.resolve("pinning");
                Folders.delete(draft);
                Folders.delete(place);
                Files.createDirectory(draft);
                for (Path file : Folders.list(template.folder())) {
                    linkOrCopy(file, draft.resolve(file.getFileName()));
                }
                Folders.publish(draft, place);
            }
            return Template.load(place);
        }
    }

    public Template pinned(String id) throws IOException, InterruptedException {
        Optional<Template> template = load(pinned.resolve(id));
        return template.isPresent()
                ? template.get()
                : pin(load(cached.resolve(id))
                        .orElseThrow(() -> new Fault(
                                Fault.Code.STORAGE_FAILED,
                                "This sandbox's template " + id + " is missing from " + pinned
                                        + ". Restore it from a backup, or use another sandbox.")));
    }

    private static void linkOrCopy(Path file, Path target) throws IOException {
        try {
            Files.createLink(target, file);
        } catch (FileSystemException acrossFileSystems) {
            Files.copy(file, target);
            Files.setPosixFilePermissions(target, Files.getPosixFilePermissions(file));
        }
    }

    /** Cache cleaners remove single files, so the large ones are checked too. */
    private static Optional<Template> load(Path folder) throws IOException {
        boolean whole = List.of(Template.MANIFEST, Template.ROOT, Template.KERNEL).stream()
                .allMatch(file -> Files.exists(folder.resolve(file)));
        return whole ? Optional.of(Template.load(folder)) : Optional.empty();
    }

    private Path pointer(String name) {
        return cached.resolve(name + "-" + Hashes.name(List.of(definition(name), Bootstrap.recipe())) + ".json");
    }

    private static String definition(String name) {
        return Resources.text(TemplateStore.class, "shipped/" + name + ".yaml");
    }
}
