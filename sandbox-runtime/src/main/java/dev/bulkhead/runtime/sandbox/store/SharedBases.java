package dev.bulkhead.runtime.sandbox.store;

import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.Errno;
import dev.bulkhead.runtime.host.FileName;
import dev.bulkhead.runtime.host.FolderLock;
import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.runtime.host.Stat;
import dev.bulkhead.runtime.host.StoredJson;
import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.runtime.tree.FileTree;
import dev.bulkhead.runtime.tree.LayerMerge;
import dev.bulkhead.runtime.tree.Overlay;
import dev.bulkhead.runtime.tree.TreePath;
import dev.bulkhead.runtime.tree.TreeSize;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The files that a sandbox shares with its snapshots and forks. Before a large volume is copied, its content moves, by
 * one rename, to a base that never changes again. The volume and its copies then hold only what they change.
 */
public final class SharedBases {
    private static final int FORMAT = 1;

    /** Anything smaller is copied, since each base makes a lookup a little slower. */
    private static final TreeSize WORTH_SHARING = new TreeSize(64 << 20, 1000);

    private static final int MAX_HEIGHT = 8;

    /**
     * The content of base.json.
     *
     * @param shown all that the base shows, with the bases under it
     * @param heldBytes what the base and those under it hold, shown or not
     */
    record StoredBase(TreeSize shown, long heldBytes) {}

    /** {@code hiddenBytes} are in its bases, but have been removed or replaced. */
    public record VolumeSize(TreeSize shown, long hiddenBytes) {}

    private final Path all;

    public SharedBases(Path state) {
        all = state.resolve("bases");
    }

    private Path tree(BaseLink link) {
        return all.resolve(link.base()).resolve("tree");
    }

    private Path record(BaseLink link) {
        return all.resolve(link.base()).resolve("base.json");
    }

    boolean exists(BaseLink link) {
        return Files.isDirectory(tree(link));
    }

    /** A volume's folder, and then those of its bases. */
    public List<Path> layers(SandboxFolder layout, Path volume) throws IOException {
        return Stream.concat(
                        Stream.of(volume), BaseLink.of(layout, volume).stream().map(this::tree))
                .toList();
    }

    /** For use apart from the sandbox's VMs. */
    public FileTree open(SandboxFolder layout, Path volume) throws IOException {
        return open(layout, layers(layout, volume));
    }

    private static FileTree open(SandboxFolder layout, List<Path> layers) throws Errno {
        return FileTree.layered(
                layers, Optional.empty(), new Overlay(layout.staging(), new Object(), true), FileTree.Observer.NONE);
    }

    /** Walks only what the volume has changed. */
    public VolumeSize measure(SandboxFolder layout, Path volume) throws IOException {
        try (FileTree tree = open(layout, volume)) {
            StoredBase total = total(below(layout, volume, tree), TreeSize.ofUpper(tree.root()));
            return new VolumeSize(
                    total.shown(), Math.max(0, total.heldBytes() - total.shown().bytes()));
        }
    }

    private static StoredBase total(StoredBase below, TreeSize.Difference upper) {
        return new StoredBase(
                below.shown().minus(upper.hidden()).plus(upper.added()),
                below.heldBytes() + upper.added().bytes());
    }

    private StoredBase below(SandboxFolder layout, Path volume, FileTree tree) throws IOException {
        TreePath lower = tree.root().lower();
        if (lower == null) {
            return new StoredBase(TreeSize.NONE, 0);
        }
        Optional<StoredBase> stored =
                StoredJson.readIfIntact(record(BaseLink.of(layout, volume).get(0)), FORMAT, StoredBase.class);
        if (stored.isPresent()) {
            return stored.get();
        }
        TreeSize shown = TreeSize.of(lower);
        return new StoredBase(shown, shown.bytes());
    }

    /** Prepares a locked folder that no VM uses for being copied. {@code names} keeps a sweep from taking a new base. */
    void freeze(SandboxFolder layout, Owner owner, Threads.Step<FolderLock> names)
            throws IOException, InterruptedException {
        Optional<FolderLock> noCopy = FolderLock.tryAcquire(Folders.createPrivate(layout.staging()));
        if (noCopy.isEmpty()) {
            return;
        }
        try (FolderLock unused = noCopy.get()) {
            for (Path volume : layout.volumes()) {
                List<BaseLink> links = BaseLink.of(layout, volume);
                Optional<StoredBase> worthIt =
                        links.size() < MAX_HEIGHT ? ifWorthSharing(layout, volume) : Optional.empty();
                if (worthIt.isPresent()) {
                    BaseLink link = new BaseLink(
                            volume.getFileName().toString(),
                            links.isEmpty() ? 1 : links.get(0).height() + 1,
                            owner.id() + "-" + UUID.randomUUID());
                    try (FolderLock unusedToo = names.run()) {
                        // An empty base changes nothing that the volume shows, so a kill here does no harm.
                        Folders.createPrivate(tree(link));
                        link.addTo(layout);
                    }
                    recordLinks(layout, BaseLink.in(layout));
                    exchange(volume, link);
                    StoredJson.write(record(link), FORMAT, worthIt.get());
                }
            }
        }
    }

    private Optional<StoredBase> ifWorthSharing(SandboxFolder layout, Path volume) throws IOException {
        try (FileTree tree = open(layout, volume)) {
            TreeSize.Difference upper = TreeSize.ofUpper(tree.root());
            boolean large = upper.added().files() >= WORTH_SHARING.files()
                    || upper.added().bytes() >= WORTH_SHARING.bytes();
            // To read a locked file the server changes its mode for a moment, which others must not see.
            return large && !upper.locked() ? Optional.of(total(below(layout, volume, tree), upper)) : Optional.empty();
        }
    }

    /** Swaps the contents of a volume's folder and a base's. The volume keeps its mode and times. */
    private void exchange(Path volume, BaseLink link) throws IOException {
        try (Descriptor own = Descriptor.of(volume);
                Descriptor other = Descriptor.of(tree(link));
                Descriptor home = Descriptor.of(volume.resolveSibling("."));
                Descriptor base = Descriptor.of(all.resolve(link.base()))) {
            Stat stat = own.stat();
            own.setMode(stat.mode() | 0700);
            other.setMode(stat.mode() | 0700);
            home.exchange(FileName.of(link.volume()), base, FileName.of("tree"));
            other.setMode(stat.mode());
            other.setTimesFrom(stat);
        }
    }

    private static void recordLinks(SandboxFolder layout, List<BaseLink> links) throws IOException {
        SandboxManifest manifest = SandboxManifest.read(layout.folder());
        manifest.bases.clear();
        links.forEach(link -> manifest.bases.add(link.name()));
        manifest.write(layout.folder());
    }

    /**
     * Gives a locked sandbox back the bases that nothing else uses, which frees what it has removed from them.
     *
     * @param shared the bases that others name
     */
    void reclaim(SandboxFolder layout, Set<String> shared) throws IOException {
        Optional<FolderLock> noCopy = FolderLock.tryAcquire(Folders.createPrivate(layout.staging()));
        if (noCopy.isEmpty()) {
            return;
        }
        try (FolderLock unused = noCopy.get()) {
            for (Path volume : layout.volumes()) {
                for (BaseLink link : BaseLink.of(layout, volume)) {
                    if (shared.contains(link.base())) {
                        break;
                    }
                    takeBack(layout, volume, link);
                }
            }
        }
    }

    private void takeBack(SandboxFolder layout, Path volume, BaseLink link) throws IOException {
        Files.deleteIfExists(record(link));
        List<Path> layers = layers(layout, volume);
        try (Descriptor upper = Descriptor.of(volume);
                FileTree under = open(layout, layers.subList(1, layers.size()))) {
            LayerMerge.merge(upper, under.root().descriptor(), under.root().lower());
        }
        exchange(volume, link);
        recordLinks(
                layout,
                BaseLink.in(layout).stream()
                        .filter(other -> !other.equals(link))
                        .toList());
        Files.delete(link.fileIn(layout));
        Folders.delete(all.resolve(link.base()));
    }

    /** The bases that any of these folders names. */
    static Set<String> namedBy(List<Path> folders) throws IOException {
        Set<String> named = new HashSet<>();
        for (Path folder : folders) {
            try {
                BaseLink.in(new SandboxFolder(folder)).forEach(link -> named.add(link.base()));
                SandboxManifest.read(folder)
                        .bases
                        .forEach(name -> BaseLink.parse(name).ifPresent(link -> named.add(link.base())));
            } catch (NoSuchFileException e) {
                // It was a draft, and has been dropped.
            }
        }
        return named;
    }

    /** All bases' folders, by their owners' ids. */
    Map<String, List<Path>> byOwner() throws IOException {
        return Folders.list(all).stream()
                .collect(Collectors.groupingBy(
                        folder -> folder.getFileName().toString().split("-", -1)[0]));
    }
}
