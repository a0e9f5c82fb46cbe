package dev.bulkhead.runtime.packages;

import com.fasterxml.jackson.annotation.JsonUnwrapped;
import dev.bulkhead.policy.packages.PackageRules;
import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.runtime.audit.AuditScope;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.FolderLock;
import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.runtime.host.Hashes;
import dev.bulkhead.runtime.host.StoredJson;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Semaphore;
import java.util.function.Consumer;

/**
 * One manager's part of a {@link ToolImage}, in a folder of the state that is named for all that shapes it. The installer
 * gets nothing from any caller, so policies that ask one account for the same share it.
 */
public final class ToolPackageLayer {
    private static final int FORMAT = 1;
    private static final String FOLDER = "tool-packages";
    private static final String CONTENTS = "contents.json";
    private static final Duration KEPT_UNUSED = Duration.ofDays(90);

    /** {@code image} names a file beside it, or is empty. */
    record StoredToolLayer(@JsonUnwrapped LayerContents contents, String image) {}

    private final Installations installations;
    private final ToolImage below;
    private final Specifiers wanted;
    private final PackageRules rules;
    private final Path folder;

    ToolPackageLayer(Installations installations, ToolImage below, Specifiers wanted) throws IOException {
        this.installations = installations;
        this.below = below;
        this.wanted = wanted;
        rules = installations.policy().packages(wanted.manager());
        String key = Hashes.name(List.of(
                below.template().id(),
                Hashes.name(below.layers().stream()
                        .map(layer -> layer.getFileName().toString())
                        .toList()),
                wanted.manager().id(),
                installations.cache().open(below.template()).account(wanted.manager()),
                Boolean.toString(rules.scripts()),
                Hashes.name(wanted.packages())));
        folder = installations.state().resolve(FOLDER).resolve(key);
    }

    /** Empty if the template has all that was asked for. */
    Optional<Path> obtain(AuditScope scope, Semaphore installers, Consumer<String> progress)
            throws IOException, InterruptedException {
        Installation installation = installations.request(wanted, scope);
        Duration patience =
                installations.policy().tool(ToolName.INSTALL_PACKAGE).limits().timeout();
        try (FolderLock unused = FolderLock.acquire(
                Folders.createPrivate(folder),
                patience,
                () -> progress.accept("Waiting for the same install elsewhere"))) {
            Optional<StoredToolLayer> stored = stored();
            if (stored.isPresent()) {
                return image(stored.get());
            }
            progress.accept("Waiting for other tools' installs");
            installers.acquire();
            try {
                return image(install(installation, progress));
            } catch (Fault fault) {
                installation.recordFailure(fault);
                throw fault;
            } finally {
                installers.release();
            }
        }
    }

    private StoredToolLayer install(Installation installation, Consumer<String> progress)
            throws IOException, InterruptedException {
        // No owner's id has this form, so no sandbox's install is ever taken for this one.
        Installation.Base base = new Installation.Base("operator", below.template(), below.layers());
        try (Installation.Built layer = installation.build(base, vm -> {}, progress)) {
            String image = layer.image().isPresent() ? Hashes.of(layer.image().get()) + ".erofs" : "";
            if (layer.image().isPresent()) {
                Folders.publish(layer.image().get(), folder.resolve(image));
            }
            installation.recordSuccess(layer, List.of());
            StoredToolLayer record = new StoredToolLayer(layer.contents(), image);
            StoredJson.write(folder.resolve(CONTENTS), FORMAT, record);
            for (Path file : Folders.list(folder)) {
                if (!file.endsWith(CONTENTS) && !file.endsWith(image)) {
                    Folders.delete(file);
                }
            }
            return record;
        }
    }

    /** What is damaged, or what today's rules refuse, counts as missing. */
    private Optional<StoredToolLayer> stored() throws IOException {
        try {
            StoredToolLayer record = StoredJson.read(folder.resolve(CONTENTS), FORMAT, StoredToolLayer.class);
            return record.contents().refusal(rules, Instant.now()).isEmpty()
                            && markUsed(image(record).orElse(folder.resolve(CONTENTS)))
                    ? Optional.of(record)
                    : Optional.empty();
        } catch (NoSuchFileException | Fault e) {
            return Optional.empty();
        }
    }

    private Optional<Path> image(StoredToolLayer record) {
        return Optional.of(record.image()).filter(name -> !name.isEmpty()).map(folder::resolve);
    }

    /** Returns whether the file is still there. */
    static boolean markUsed(Path file) {
        var unused = file.toFile().getParentFile().setLastModified(System.currentTimeMillis());
        return Files.exists(file);
    }

    /** Removes the layers that no policy has used for a long time. */
    public static void sweep(Path state) throws IOException {
        long oldest = Instant.now().minus(KEPT_UNUSED).toEpochMilli();
        for (Path entry : Folders.list(state.resolve(FOLDER))) {
            Optional<FolderLock> lock =
                    entry.toFile().lastModified() < oldest ? FolderLock.tryAcquire(entry) : Optional.empty();
            if (lock.isPresent()) {
                try (FolderLock unused = lock.get()) {
                    Folders.delete(entry);
                }
            }
        }
    }
}
