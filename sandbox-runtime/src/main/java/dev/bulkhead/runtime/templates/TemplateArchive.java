package dev.bulkhead.runtime.templates;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.bulkhead.policy.templates.TemplateLoader;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.FolderLock;
import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.runtime.host.StoredJson;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.DateTimeException;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveInputStream;
import org.apache.commons.compress.archivers.tar.TarArchiveOutputStream;
import org.apache.commons.compress.archivers.tar.TarConstants;
import org.apache.commons.compress.compressors.zstandard.ZstdCompressorInputStream;
import org.apache.commons.compress.compressors.zstandard.ZstdCompressorOutputStream;

/** Moves a built template between hosts, as a zstd-compressed tar of its folder. */
public final class TemplateArchive {
    private static final long LARGEST_IMAGE = 64L << 30;
    private static final long LARGEST_OTHER = 16 << 20;
    private static final List<String> IMAGES = List.of(Template.ROOT, Template.KERNEL, Template.LAYERS);

    /** A template, and the name by which policies now reach it. */
    public record Imported(String name, Template template) {}

    private TemplateArchive() {}

    public static void export(Template template, Path archive, Consumer<String> progress) throws IOException {
        Path place = archive.toAbsolutePath();
        if (!Files.isDirectory(place.resolveSibling("")) || (Files.exists(place) && !Files.isRegularFile(place))) {
            throw new Fault(Fault.Code.INVALID_ARGUMENT, archive + " must be a file in a folder that exists.");
        }
        Path draft = Files.createTempFile(place.resolveSibling(""), ".bulkhead-export-", "");
        try {
            try (OutputStream file = Files.newOutputStream(draft);
                    TarArchiveOutputStream tar =
                            new TarArchiveOutputStream(new ZstdCompressorOutputStream(file), 512)) {
                tar.setBigNumberMode(TarArchiveOutputStream.BIGNUMBER_STAR);
                for (Path part : Folders.list(template.folder())) {
                    TarArchiveEntry entry =
                            new TarArchiveEntry(part.getFileName().toString());
                    entry.setSize(Files.size(part));
                    report("Packing", entry, progress);
                    tar.putArchiveEntry(entry);
                    Files.copy(part, tar);
                    tar.closeArchiveEntry();
                }
            }
            Folders.publish(draft, place);
        } finally {
            Files.deleteIfExists(draft);
        }
    }

    /** The name is the template's own unless one is given. It takes the place of a shipped template of that name. */
    public static Imported importInto(
            TemplateStore store, Path archive, Optional<String> name, Consumer<String> progress)
            throws IOException, InterruptedException {
        name.ifPresent(TemplateArchive::checked);
        if (!Files.isReadable(archive) || Files.isDirectory(archive)) {
            throw new Fault(Fault.Code.NOT_FOUND, archive + " is missing, or is not a file that can be read.");
        }
        try (FolderLock unused = store.lock(progress)) {
            Template template = store.add((draft, staging) -> {
                try {
                    return unpack(archive, draft, staging.resolve(Template.MANIFEST), progress);
                } catch (IOException | IllegalArgumentException | DateTimeException e) {
                    throw new Fault(
                            Fault.Code.INVALID_ARGUMENT,
                            archive + " was not imported: " + e.getMessage()
                                    + ". It must be a whole file from `bulkhead template export`.",
                            e);
                }
            });
            String chosen = checked(name.orElse(template.name().toLowerCase(Locale.ROOT)));
            TemplateStore.point(store.importPointer(chosen), chosen, template);
            return new Imported(chosen, template);
        }
    }

    private static String checked(String name) {
        if (!TemplateLoader.isName(name)) {
            throw new Fault(
                    Fault.Code.INVALID_ARGUMENT,
                    "'" + name + "' cannot be a template's name. Give --name up to 63 lower-case letters, digits and"
                            + " hyphens.");
        }
        return name;
    }

    private static String unpack(Path archive, TemplateDraft draft, Path manifestFile, Consumer<String> progress)
            throws IOException {
        Set<String> awaited = new HashSet<>(IMAGES);
        awaited.addAll(List.of(Template.MANIFEST, Template.ADDITIONS, Template.CONTENTS, "packages.txt"));
        Template.MODULES.forEach(module -> awaited.add(module + ".ko"));
        try (InputStream file = new BufferedInputStream(Files.newInputStream(archive));
                TarArchiveInputStream tar = new TarArchiveInputStream(new ZstdCompressorInputStream(file))) {
            for (TarArchiveEntry entry; (entry = tar.getNextEntry()) != null; ) {
                String name = entry.getName();
                if (!awaited.remove(name) || entry.getLinkFlag() != TarConstants.LF_NORMAL || entry.isSparse()) {
                    throw new IOException("it holds " + name.replaceAll("\\p{Cntrl}", "?") + ", which no template has");
                }
                if (entry.getSize() > (IMAGES.contains(name) ? LARGEST_IMAGE : LARGEST_OTHER)) {
                    throw new IOException("its " + name + " is too large");
                }
                report("Unpacking", entry, progress);
                Files.copy(
                        tar,
                        name.equals(Template.MANIFEST)
                                ? manifestFile
                                : draft.folder().resolve(name));
            }
        }
        for (String name : List.of(Template.MANIFEST, Template.ROOT, Template.KERNEL)) {
            if (awaited.contains(name)) {
                throw new IOException("it has no " + name);
            }
        }
        progress.accept("Checking its files");
        ObjectNode manifest = (ObjectNode) StoredJson.read(manifestFile, Template.FORMAT);
        if (!draft.identify().equals(manifest.path("id").asText())) {
            throw new IOException("its files do not match its id");
        }
        String id = draft.finish(manifest);
        Template template = Template.load(draft.folder());
        // Builds boot the carried base under its id, so a false one would plant a boot state for the true base.
        if (!template.additions().system().equals(draft.system())
                || !template.name().matches("[A-Za-z0-9-]{0,63}")
                || !Files.exists(template.layersDisk())) {
            throw new IOException("its description is damaged");
        }
        return id;
    }

    private static void report(String doing, TarArchiveEntry entry, Consumer<String> progress) {
        if (IMAGES.contains(entry.getName())) {
            progress.accept(doing + " " + entry.getName() + " (" + (entry.getSize() >> 20) + " MiB)");
        }
    }
}
