package dev.bulkhead.runtime.templates;

import dev.bulkhead.policy.templates.TemplateLoader;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.FolderLock;
import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.runtime.host.Hashes;
import dev.bulkhead.runtime.host.StoredJson;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;

/**
 * The built templates in the cache folder, and the copies that sandboxes have pinned in the state
 * folder. A template appears by one rename, so a killed build leaves nothing that could be used.
 * A reference is a template's name or its file's absolute path.
 */
public final class TemplateStore implements AutoCloseable {
    static final String IMPORTED = ".imported.json";

    final TemplateFolder cached;
    final TemplateFolder pinned;
    final Path bootStates;

    /** The folder's lock keeps no order, so a tenant that starts a failing build again and again could keep it. */
    private final Lock builds = new ReentrantLock(true);

    /** Fills a draft, and returns the id. */
    interface Assembly {
        String fill(TemplateDraft draft, Path staging) throws IOException, InterruptedException;
    }

    public TemplateStore(Path cacheFolder, Path stateFolder) {
        cached = new TemplateFolder(cacheFolder.resolve("templates"));
        pinned = new TemplateFolder(stateFolder.resolve("templates"));
        bootStates = cacheFolder.resolve("boot-states");
    }

    /** The template that today's definition was built into, if it has been. It is not pruned until this is closed. */
    public Optional<Template> find(String reference) throws IOException, InterruptedException {
        Optional<Template> found = peek(reference);
        if (found.isEmpty()) {
            return found;
        }
        cached.claim(found.get().id());
        return cached.load(found.get().id());
    }

    /** Which of python3 and node the template has. Empty if it stands on an image, and is yet to be built. */
    public Optional<Set<String>> interpreters(String reference) throws IOException {
        Optional<Template> known = TemplateLoader.isName(reference) ? imported(reference) : peek(reference);
        if (known.isPresent()) {
            return Optional.of(known.get().additions().programs().keySet());
        }
        if (reference.equals(TemplateRecipe.BASE)) {
            return Optional.of(TemplateAdditions.none("").programs().keySet());
        }
        TemplateRecipe recipe = TemplateRecipe.of(reference);
        return recipe.inherits() ? interpreters(recipe.parent().orElseThrow()) : Optional.empty();
    }

    /** For a fault that a model will read. */
    public Fault withoutHostPaths(Exception cause, String reference) {
        return TemplateFaults.of(cause, reference, List.of(cached.folder(), pinned.folder(), bootStates));
    }

    /** As {@link #find}, with no claim. */
    Optional<Template> peek(String reference) throws IOException {
        Optional<Template> imported = imported(reference);
        if (imported.isPresent()) {
            return imported;
        }
        TemplateRecipe recipe = TemplateRecipe.of(reference);
        Optional<Template> parent =
                recipe.parent().isPresent() ? peek(recipe.parent().get()) : Optional.empty();
        return recipe.parent().isPresent() && parent.isEmpty() ? parent : follow(pointer(recipe, parent));
    }

    public Template findOrBuild(String reference, LayerBuilder layerBuilder, Consumer<String> progress)
            throws IOException, InterruptedException {
        Optional<Template> found = find(reference);
        if (found.isPresent()) {
            return found.get();
        }
        if (!builds.tryLock(0, TimeUnit.SECONDS)) {
            progress.accept("Waiting for another template's build");
            builds.lockInterruptibly();
        }
        try (FolderLock unused = lock(progress)) {
            return obtain(reference, new HashSet<>(), false, layerBuilder, progress);
        } finally {
            builds.unlock();
        }
    }

    /** Builds templates anew, with those whose files they inherit, each once. The old ones stay until they are pruned. */
    public List<Template> refresh(List<String> references, LayerBuilder layerBuilder, Consumer<String> progress)
            throws IOException, InterruptedException {
        references.forEach(TemplateRecipe::of);
        try (FolderLock unused = lock(progress)) {
            Set<String> fresh = new HashSet<>();
            // Every template changes with base, so base goes first if any of them is going to refresh it.
            if (references.stream().anyMatch(TemplateStore::inheritsBase)
                    && (references.contains(TemplateRecipe.BASE)
                            || imported(TemplateRecipe.BASE).isEmpty())) {
                obtain(TemplateRecipe.BASE, fresh, true, layerBuilder, progress);
            }
            for (String reference : references) {
                obtain(reference, fresh, true, layerBuilder, progress);
            }
            List<Template> templates = new ArrayList<>();
            for (String reference : references) {
                templates.add(obtain(reference, fresh, false, layerBuilder, progress));
            }
            return templates;
        }
    }

    private static boolean inheritsBase(String reference) {
        if (TemplateLoader.isName(reference)) {
            return TemplateRecipe.SHIPPED.contains(reference);
        }
        TemplateRecipe recipe = TemplateRecipe.of(reference);
        return recipe.inherits() && inheritsBase(recipe.parent().orElseThrow());
    }

    private Template obtain(
            String reference, Set<String> fresh, boolean refresh, LayerBuilder layerBuilder, Consumer<String> progress)
            throws IOException, InterruptedException {
        Optional<Template> found = refresh && fresh.add(reference) ? Optional.empty() : find(reference);
        if (found.isPresent()) {
            return found.get();
        }
        TemplateRecipe recipe = TemplateRecipe.of(reference);
        Optional<Template> parent = Optional.empty();
        if (recipe.parent().isPresent()) {
            String below = recipe.parent().get();
            boolean refreshBelow =
                    refresh && recipe.inherits() && imported(below).isEmpty();
            parent = Optional.of(obtain(below, fresh, refreshBelow, layerBuilder, progress));
        }
        // Named before the build, so that a file that changes meanwhile is not taken for built.
        Path pointer = pointer(recipe, parent);
        Template built = build(
                recipe,
                parent,
                layerBuilder,
                step -> progress.accept("Building template " + recipe.name() + ": " + step));
        point(pointer, reference, built);
        if (TemplateLoader.isName(reference)) {
            Files.deleteIfExists(importPointer(reference));
        }
        return built;
    }

    private Template build(
            TemplateRecipe recipe, Optional<Template> parent, LayerBuilder layerBuilder, Consumer<String> progress)
            throws IOException, InterruptedException {
        progress.accept("starting (this happens once, and can take a few minutes)");
        return add((draft, staging) -> {
            if (recipe instanceof TemplateRecipe.Layer layer) {
                LayerBuilder.Product product = layerBuilder.make(layer.file(), parent.orElseThrow(), staging, progress);
                progress.accept("storing it");
                return draft.layer(recipe.name(), parent.orElseThrow(), product);
            }
            BaseDefinition definition = new TemplateRecipe.Base().definition();
            Path products = new Bootstrap(definition, staging).run(progress);
            progress.accept("storing it");
            return draft.base(products);
        });
    }

    FolderLock lock(Consumer<String> progress) throws IOException, InterruptedException {
        return cached.lock(() -> progress.accept("Waiting for another process that is building a template"));
    }

    /** The caller holds {@link #lock}. */
    Template add(Assembly assembly) throws IOException, InterruptedException {
        Path staging = clearStaging();
        try {
            TemplateDraft draft =
                    new TemplateDraft(Folders.createPrivate(staging).resolve("template"));
            String id = assembly.fill(draft, staging);
            cached.claim(id);
            return cached.put(draft.folder(), id);
        } finally {
            Folders.delete(staging);
        }
    }

    /** Removes what a killed build left. The caller holds {@link #lock}. */
    Path clearStaging() throws IOException, InterruptedException {
        Path staging = cached.folder().resolve("building");
        Bootstrap.cleanUpAfter(staging);
        Folders.delete(staging);
        return staging;
    }

    /** Keeps a template in the state folder, so that clearing the cache breaks no stored sandbox. */
    public Template pin(Template template) throws IOException, InterruptedException {
        pinned.claim(template.id());
        try (FolderLock unused = pinned.lock(() -> {})) {
            Optional<Template> there = pinned.load(template.id());
            if (there.isPresent()) {
                return there.get();
            }
            Path draft = pinned.folder().resolve("pinning");
            Folders.delete(draft);
            Files.createDirectory(draft);
            for (Path file : Folders.list(template.folder())) {
                TemplateDraft.linkOrCopy(file, draft.resolve(file.getFileName()));
            }
            return pinned.put(draft, template.id());
        }
    }

    public Template pinned(String id) throws IOException, InterruptedException {
        // The claim in the cache keeps its boot states.
        cached.claim(id);
        pinned.claim(id);
        Optional<Template> template = pinned.load(id);
        return template.isPresent()
                ? template.get()
                : pin(cached.load(id)
                        .orElseThrow(() -> new Fault(
                                Fault.Code.STORAGE_FAILED,
                                "This sandbox's template " + id + " is missing from " + pinned.folder()
                                        + ". Restore it from a backup, or use another sandbox.")));
    }

    /** Whether {@link #pinned} can give it. */
    public boolean hasWhole(String id) throws IOException {
        return pinned.load(id).isPresent() || cached.load(id).isPresent();
    }

    private Optional<Template> imported(String reference) throws IOException {
        return TemplateLoader.isName(reference) ? follow(importPointer(reference)) : Optional.empty();
    }

    Optional<Template> follow(Path pointer) throws IOException {
        try {
            return cached.load(
                    StoredJson.read(pointer, Template.FORMAT).path("id").asText());
        } catch (NoSuchFileException e) {
            return Optional.empty();
        }
    }

    static void point(Path pointer, String reference, Template template) throws IOException {
        StoredJson.write(
                pointer,
                StoredJson.create(Template.FORMAT).put("id", template.id()).put("reference", reference));
    }

    Path importPointer(String name) {
        return cached.folder().resolve(name + IMPORTED);
    }

    private Path pointer(TemplateRecipe recipe, Optional<Template> parent) throws IOException {
        List<String> inputs = new ArrayList<>(recipe.inputs());
        parent.ifPresent(template -> inputs.add(template.id()));
        return cached.folder().resolve(recipe.name() + "-" + Hashes.name(inputs) + ".json");
    }

    @Override
    public void close() throws IOException {
        try (pinned) {
            cached.close();
        }
    }
}
