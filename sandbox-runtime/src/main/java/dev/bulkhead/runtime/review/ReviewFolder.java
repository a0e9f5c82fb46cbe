package dev.bulkhead.runtime.review;

import dev.bulkhead.policy.mounts.Access;
import dev.bulkhead.policy.mounts.HideGlob;
import dev.bulkhead.policy.mounts.Mount;
import dev.bulkhead.policy.mounts.Protection;
import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.runtime.host.Hashes;
import dev.bulkhead.runtime.host.Stat;
import dev.bulkhead.runtime.host.StoredJson;
import dev.bulkhead.runtime.tree.TreeCopy;
import dev.bulkhead.runtime.tree.TreeSize;
import java.io.IOException;
import java.io.StreamCorruptedException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Where a sandbox keeps its changes to one host folder. It is named by a hash of that folder's real path. */
public record ReviewFolder(Path folder) {
    private static final int FORMAT = 1;
    private static final String UPPER = "upper";
    private static final String RECORD = "review.json";
    private static final String ORIGINALS = "originals.jsonl";

    /** The mount as the last VM had it, for an operator's command that is not given the policy. */
    record StoredMount(String host, String at, List<String> hide, List<Protection> unprotect) {}

    public static ReviewFolder of(Path reviews, Path realHost) {
        return new ReviewFolder(reviews.resolve(Hashes.name(List.of(realHost.toString()))));
    }

    public static List<ReviewFolder> in(Path reviews) throws IOException {
        return Folders.list(reviews).stream()
                .filter(folder -> Files.isDirectory(folder)
                        && folder.getFileName().toString().matches("[0-9a-f]{32}"))
                .map(ReviewFolder::new)
                .toList();
    }

    /** What the sandbox has added, changed and removed, as a layer. */
    public Path upper() {
        return folder.resolve(UPPER);
    }

    Originals originals() {
        return new Originals(folder.resolve(ORIGINALS));
    }

    /** Present while an apply is under way, or has been cut short. */
    Path journal() {
        return folder.resolve("apply");
    }

    public void prepare(Path realHost, Mount mount) throws IOException {
        if (!Files.isDirectory(upper())) {
            Folders.createPrivate(upper());
            Files.setAttribute(upper(), "unix:mode", 0755);
        }
        StoredMount stored = new StoredMount(
                realHost.toString(),
                mount.at().toString(),
                mount.hide().stream().map(HideGlob::toString).toList(),
                mount.unprotected().stream().sorted().toList());
        if (!stored().equals(Optional.of(stored))) {
            StoredJson.write(folder.resolve(RECORD), FORMAT, stored);
        }
    }

    private Optional<StoredMount> stored() throws IOException {
        return StoredJson.readIfIntact(folder.resolve(RECORD), FORMAT, StoredMount.class);
    }

    /** Empty if its record is missing or damaged. The next VM with that mount writes it again. */
    public Optional<Mount> mount() throws IOException {
        try {
            return stored().map(stored -> new Mount(
                    Path.of(stored.host()),
                    GuestPath.parse(stored.at()),
                    Access.READ_WRITE,
                    true,
                    stored.hide().stream().map(HideGlob::parse).toList(),
                    Set.copyOf(stored.unprotect())));
        } catch (IllegalArgumentException damaged) {
            return Optional.empty();
        }
    }

    public TreeSize size() throws IOException {
        try (Descriptor top = Descriptor.of(upper())) {
            return TreeSize.ofUpper(top);
        }
    }

    boolean isUntouched() throws IOException {
        return Folders.list(upper()).isEmpty() && !Files.exists(journal());
    }

    /** An apply that was cut short stays with the sandbox that began it. */
    public void copyTo(Path reviews, TreeCopy copy) throws IOException {
        ReviewFolder other = new ReviewFolder(Folders.createPrivate(reviews.resolve(folder.getFileName())));
        copy.copy(
                upper(),
                other.upper(),
                mount().map(mount -> mount.at().toString()).orElse("a reviewed mount"));
        for (String name : List.of(RECORD, ORIGINALS)) {
            if (Files.exists(folder.resolve(name))) {
                Files.copy(folder.resolve(name), other.folder.resolve(name));
            }
        }
    }

    /** For folders from an archive. The server opens all but the layers' content by path, so none of it may be a link. */
    public static void requireOwnFiles(Path reviews) throws IOException {
        if (Files.exists(reviews)) {
            try (Descriptor top = Descriptor.of(reviews)) {
                requireOwnFiles(top, 0);
            }
        }
    }

    private static void requireOwnFiles(Descriptor folder, int depth) throws IOException {
        for (Descriptor.Entry entry : folder.list(Integer.MAX_VALUE)) {
            Stat stat = folder.stat(entry.name());
            if (!stat.isFolder() && !(stat.isFile() && stat.links() == 1)) {
                throw new StreamCorruptedException("a review's record is not a plain file");
            }
            if (stat.isFolder() && !(depth == 1 && entry.name().toString().equals(UPPER))) {
                try (Descriptor inside = folder.folder(entry.name())) {
                    requireOwnFiles(inside, depth + 1);
                }
            }
        }
    }
}
