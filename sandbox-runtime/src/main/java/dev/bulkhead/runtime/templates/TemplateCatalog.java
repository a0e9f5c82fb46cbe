package dev.bulkhead.runtime.templates;

import dev.bulkhead.policy.values.PolicyException;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.FolderLock;
import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.runtime.host.StoredJson;
import dev.bulkhead.runtime.host.Threads;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Consumer;

/** The operator's view of a store: what is in it, and what may go. */
public final class TemplateCatalog {
    private static final int SHORTEST_ID = 8;

    /**
     * A stored template.
     *
     * @param current the names and files for which a new sandbox would get it
     * @param bytes the size of its files, of which it shares the kernel and the Debian root with its base
     */
    public record Entry(Template template, List<String> current, long bytes) {}

    /** The ids of the templates that were removed, and how many boot states. */
    public record Pruned(List<String> templates, int bootStates) {}

    private final TemplateStore store;

    public TemplateCatalog(TemplateStore store) {
        this.store = store;
    }

    /** Those in the cache, and those that only the state folder has. Oldest first. */
    public List<Entry> list() throws IOException {
        Map<Path, Pointer> current = currentPointers();
        Set<String> ids = new TreeSet<>(store.cached.ids());
        ids.addAll(store.pinned.ids());
        List<Entry> entries = new ArrayList<>();
        for (String id : ids) {
            Optional<Template> cached = store.cached.load(id);
            Optional<Template> template = cached.isPresent() ? cached : store.pinned.load(id);
            if (template.isPresent()) {
                List<String> references = current.values().stream()
                        .filter(pointer -> pointer.id().equals(id))
                        .map(Pointer::reference)
                        .distinct()
                        .sorted()
                        .toList();
                entries.add(new Entry(template.get(), references, size(template.get())));
            }
        }
        entries.sort(Comparator.comparing(entry -> entry.template().built()));
        return entries;
    }

    private static long size(Template template) throws IOException {
        long bytes = 0;
        for (Path file : Folders.list(template.folder())) {
            bytes += Files.size(file);
        }
        return bytes;
    }

    /** By reference, or by the start of an id. */
    public Template require(String text) throws IOException, InterruptedException {
        List<Template> byId = text.length() < SHORTEST_ID
                ? List.of()
                : list().stream()
                        .map(Entry::template)
                        .filter(template -> template.id().startsWith(text))
                        .toList();
        if (byId.size() == 1) {
            store.cached.claim(byId.get(0).id());
            store.pinned.claim(byId.get(0).id());
            return byId.get(0);
        }
        return store.find(text)
                .orElseThrow(() -> new Fault(
                        Fault.Code.NOT_FOUND,
                        "The template " + text + " is not built as it is defined now. Run `bulkhead template build "
                                + text + "`, or give an id from `bulkhead template list`."));
    }

    /**
     * Removes what no sandbox, snapshot or running process needs.
     *
     * @param named the ids that sandboxes and snapshots name
     * @param all whether templates that new sandboxes would get go too
     */
    public Pruned prune(Threads.Step<Set<String>> named, boolean all, Consumer<String> progress)
            throws IOException, InterruptedException {
        try (FolderLock unusedBuilds = store.lock(progress);
                FolderLock unusedPins = store.pinned.lock(() -> {});
                FolderLock unusedCacheClaims = store.cached.lockClaims();
                FolderLock unusedStateClaims = store.pinned.lockClaims()) {
            // Claims are read first: a server that ends now has written its sandboxes down before its claims go.
            Set<String> keptInCache = store.cached.claimedByAny();
            Set<String> keptInState = store.pinned.claimedByAny();
            keptInState.addAll(named.run());
            keptInCache.addAll(keptInState);
            Map<Path, Pointer> current = currentPointers();
            if (!all) {
                current.values().forEach(pointer -> keptInCache.add(pointer.id()));
            }
            for (Path file : pointerFiles()) {
                Pointer pointer = current.get(file);
                if (pointer == null || !keptInCache.contains(pointer.id())) {
                    Files.delete(file);
                }
            }
            store.clearStaging();
            Set<String> removed = new TreeSet<>(removeOthers(store.cached, keptInCache));
            removed.addAll(removeOthers(store.pinned, keptInState));
            removed.removeAll(store.cached.ids());
            return new Pruned(List.copyOf(removed), removeBootStates(keptInCache));
        }
    }

    private static List<String> removeOthers(TemplateFolder templates, Set<String> kept) throws IOException {
        List<String> others = templates.ids();
        others.removeAll(kept);
        for (String id : others) {
            // Without its manifest, what a kill leaves of the folder is no template.
            Files.deleteIfExists(templates.folder().resolve(id).resolve(Template.MANIFEST));
            Folders.delete(templates.folder().resolve(id));
        }
        return others;
    }

    /** A boot state's name starts with its template's id. */
    private int removeBootStates(Set<String> kept) throws IOException {
        int removed = 0;
        for (Path state : Folders.list(store.bootStates)) {
            String id = state.getFileName().toString().split("-", 2)[0];
            if (id.matches(TemplateFolder.ID) && !kept.contains(id)) {
                Folders.delete(state);
                removed++;
            }
        }
        return removed;
    }

    private record Pointer(String reference, String id) {}

    private List<Path> pointerFiles() throws IOException {
        return Folders.list(store.cached.folder()).stream()
                .filter(file -> file.toString().endsWith(".json"))
                .toList();
    }

    private Map<Path, Pointer> currentPointers() throws IOException {
        Map<Path, Pointer> current = new HashMap<>();
        for (Path file : pointerFiles()) {
            Optional<Template> template = store.follow(file);
            if (template.isPresent()) {
                String reference = StoredJson.read(file, Template.FORMAT)
                        .path("reference")
                        .asText(template.get().name());
                Pointer pointer = new Pointer(reference, template.get().id());
                if (isCurrent(pointer)) {
                    current.put(file, pointer);
                }
            }
        }
        return current;
    }

    private boolean isCurrent(Pointer pointer) throws IOException {
        try {
            return store.peek(pointer.reference())
                    .filter(template -> template.id().equals(pointer.id()))
                    .isPresent();
        } catch (PolicyException | Fault e) {
            // A file with a mistake in it may be in the middle of an edit.
            return pointer.reference().startsWith("/") && Files.exists(Path.of(pointer.reference()));
        }
    }
}
