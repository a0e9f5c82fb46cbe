package dev.bulkhead.runtime.sandbox.store;

import static java.nio.file.LinkOption.NOFOLLOW_LINKS;
import static java.nio.file.StandardCopyOption.REPLACE_EXISTING;

import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.ErofsImage;
import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.runtime.review.ReviewFolder;
import dev.bulkhead.runtime.templates.TemplateStore;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Makes the locked folder of a sandbox or a snapshot usable after some of it was damaged or lost. It gives up only
 * what depended on the lost part, and leaves a note of that for the next result.
 */
final class SandboxRepair {
    /** The manifest as it was found, for an operator who can bring back what was lost. */
    static final String OLD_MANIFEST = SandboxManifest.FILE + ".before-repair";

    private static final System.Logger LOG = System.getLogger(SandboxRepair.class.getName());

    private final SandboxFolder layout;
    private final SandboxManifest manifest;
    private final List<String> losses = new ArrayList<>();
    private boolean memoryFits = true;

    private SandboxRepair(SandboxFolder layout, SandboxManifest manifest) {
        this.layout = layout;
        this.manifest = manifest;
    }

    /** Changes and stores the manifest, if there is anything to repair. */
    static void run(SandboxFolder layout, SandboxManifest manifest, TemplateStore templates, SharedBases bases)
            throws IOException {
        SandboxRepair repair = new SandboxRepair(layout, manifest);
        repair.checkManifest();
        repair.checkFolders();
        repair.checkBases(bases);
        repair.checkTemplates(templates);
        repair.checkLayers();
        if (!repair.losses.isEmpty()) {
            repair.finish();
        }
    }

    private void checkManifest() {
        if (manifest.damaged.isEmpty()) {
            return;
        }
        if (!manifest.owner.isKnown()) {
            throw new Fault(
                    Fault.Code.STORAGE_FAILED,
                    "Its " + SandboxManifest.FILE
                            + " is damaged, so its owner is not known. That owner's next call to it"
                            + " repairs it. `bulkhead sandbox cp` gives a sandbox's files meanwhile.");
        }
        if (Collections.disjoint(manifest.damaged, List.of("templates", "layers"))) {
            losses.add("Part of the sandbox's record (" + String.join(", ", manifest.damaged)
                    + ") was damaged on the host, and has been written again. Files and packages are intact.");
            return;
        }
        manifest.layers.clear();
        memoryFits = false;
        losses.add("The sandbox's record was damaged on the host, and has been written again. Its files are intact."
                + " Any packages that it had must be installed again.");
    }

    private void checkFolders() throws IOException {
        if (makeIfMissing(layout.workspace())) {
            losses.add(lostVolume(GuestPath.WORKSPACE));
        }
        if (makeIfMissing(layout.tmp())) {
            Files.setAttribute(layout.tmp(), "unix:mode", 01777);
            losses.add(lostVolume(GuestPath.TMP));
        }
        for (ReviewFolder review : ReviewFolder.in(layout.reviews())) {
            if (makeIfMissing(review.upper())) {
                losses.add(
                        "The host's folder for the unapplied changes to a reviewed mount was missing, so they are lost.");
            }
        }
        makeIfMissing(layout.output());
        makeIfMissing(layout.layers());
    }

    private void checkBases(SharedBases bases) throws IOException {
        Set<BaseLink> links = new HashSet<>(BaseLink.in(layout));
        manifest.bases.forEach(name -> BaseLink.parse(name).ifPresent(links::add));
        manifest.bases.clear();
        for (BaseLink link : links) {
            if (!bases.exists(link)) {
                Files.deleteIfExists(link.fileIn(layout));
                losses.add("A host folder that /" + link.volume() + " shared with a snapshot or a fork was missing, so"
                        + " the files in it are lost. Those written since that copy are intact.");
                continue;
            }
            manifest.bases.add(link.name());
            if (!Files.exists(link.fileIn(layout))) {
                link.addTo(layout);
            }
        }
    }

    private static String lostVolume(GuestPath volume) {
        return "The host's folder for " + volume + " was missing, so the files in it are lost. It is empty now.";
    }

    private static boolean makeIfMissing(Path folder) throws IOException {
        if (Files.isDirectory(folder)) {
            return false;
        }
        if (Files.exists(folder, NOFOLLOW_LINKS)) {
            Files.move(folder, folder.resolveSibling(folder.getFileName() + ".before-repair"), REPLACE_EXISTING);
        }
        Files.createDirectory(folder);
        return true;
    }

    /** Packages fit only the system that they were installed on. */
    private void checkTemplates(TemplateStore templates) throws IOException {
        for (Map.Entry<String, String> used : Map.copyOf(manifest.templates).entrySet()) {
            if (!templates.hasWhole(used.getValue())) {
                manifest.templates.remove(used.getKey());
                memoryFits = false;
                losses.add("The sandbox's template " + used.getValue()
                        + " was missing or damaged on the host, so it gets today's. Its files are intact.");
                List.copyOf(manifest.layers).forEach(this::dropLayer);
            }
        }
    }

    private void checkLayers() throws IOException {
        for (String hash : List.copyOf(manifest.layers)) {
            if (!ErofsImage.isWhole(layout.layer(hash))) {
                dropLayer(hash);
            }
        }
    }

    private void dropLayer(String hash) {
        String asked = manifest.installs.remove(hash);
        manifest.layers.remove(hash);
        memoryFits = false;
        losses.add("The packages of " + (asked == null ? "one install" : "the install of " + asked) + " (layer "
                + hash.substring(0, Math.min(hash.length(), 12)) + ") are lost on the host. Install them again.");
    }

    private void finish() throws IOException {
        LOG.log(System.Logger.Level.WARNING, "Repaired " + layout.folder() + ". " + String.join(" ", losses));
        if (!memoryFits && Files.exists(layout.paused())) {
            // First, so that a kill cannot leave a saved VM beside a manifest that it does not fit.
            Folders.delete(layout.paused());
            losses.add("Its saved VM depended on that, so its processes, variables and own disk were lost.");
        }
        Path file = layout.folder().resolve(SandboxManifest.FILE);
        if (Files.exists(file)) {
            Files.copy(file, layout.folder().resolve(OLD_MANIFEST), REPLACE_EXISTING);
        }
        manifest.damaged.clear();
        manifest.notes.addAll(losses);
        manifest.write(layout.folder());
    }
}
