package dev.bulkhead.runtime.templates;

import dev.bulkhead.runtime.host.FolderLock;
import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.runtime.host.ScratchFolder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A folder of templates by id, and the claims that running processes have on them. A claim ends with its process. */
final class TemplateFolder implements AutoCloseable {
    static final String ID = "[0-9a-f]{32}";

    private final Path folder;
    private final Path claims;
    private final Set<String> claimed = new HashSet<>();
    private @Nullable ScratchFolder own;

    TemplateFolder(Path folder) {
        this.folder = folder;
        claims = folder.resolve("claims");
    }

    Path folder() {
        return folder;
    }

    /** For adding and removing templates. */
    FolderLock lock(Runnable onWait) throws IOException, InterruptedException {
        return FolderLock.acquire(Folders.createPrivate(folder), Duration.ofHours(2), onWait);
    }

    /** While this is held, no process makes a new claim. */
    FolderLock lockClaims() throws IOException, InterruptedException {
        return FolderLock.acquire(Folders.createPrivate(claims), Duration.ofMinutes(5), () -> {});
    }

    /** Keeps a template from being pruned. It may have gone just before, so look for it afterwards. */
    synchronized void claim(String id) throws IOException, InterruptedException {
        if (!claimed.contains(id)) {
            try (FolderLock unused = lockClaims()) {
                if (own == null) {
                    ScratchFolder.sweep(claims);
                    own = ScratchFolder.create(claims);
                }
                Files.createDirectories(own.path().resolve(id));
            }
            claimed.add(id);
        }
    }

    /** The ids that living processes have claimed. The caller holds {@link #lockClaims}. */
    Set<String> claimedByAny() throws IOException {
        ScratchFolder.sweep(claims);
        Set<String> ids = new HashSet<>();
        for (Path process : Folders.list(claims)) {
            Folders.list(process).forEach(claim -> ids.add(claim.getFileName().toString()));
        }
        return ids;
    }

    Optional<Template> load(String id) throws IOException {
        return id.matches(ID) ? Template.loadIfWhole(folder.resolve(id)) : Optional.empty();
    }

    /** Those of damaged templates too. */
    List<String> ids() throws IOException {
        List<String> ids = new ArrayList<>();
        Folders.list(folder).forEach(entry -> ids.add(entry.getFileName().toString()));
        ids.removeIf(name -> !name.matches(ID));
        return ids;
    }

    /** Takes a finished folder, unless the same template is here already. The caller holds {@link #lock}. */
    Template put(Path draft, String id) throws IOException {
        if (load(id).isEmpty()) {
            Folders.delete(folder.resolve(id));
            Folders.publish(draft, folder.resolve(id));
        }
        return Template.load(folder.resolve(id));
    }

    @Override
    public synchronized void close() throws IOException {
        claimed.clear();
        if (own != null) {
            ScratchFolder ending = own;
            own = null;
            ending.close();
        }
    }
}
