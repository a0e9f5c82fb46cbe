package dev.bulkhead.runtime.mounts;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.Errno;
import dev.bulkhead.runtime.host.FileName;
import dev.bulkhead.runtime.tree.TreePath;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * The work tree of a git folder, where both lie in one mount.
 *
 * @param names those that lead to it from the mount's root
 * @param writable whether the guest's git can change the repository at all
 */
record WorkTree(Share share, List<String> names, boolean writable) {
    private static final Pattern SETTING = Pattern.compile("(?im)^\\s*worktree\\s*=\\s*\"?([^\"\\r\\n;#]+)");
    private static final int MAX_SETTINGS = 1 << 16;

    static Optional<WorkTree> of(OpenPath gitFolder) throws Errno {
        Share share = gitFolder.share();
        if (share.guard().isEmpty() || !GitFolders.has(gitFolder.path(), "HEAD")) {
            return Optional.empty();
        }
        List<String> here = MountGuard.names(gitFolder.route());
        boolean writable = share.writable() && !share.withholds(here, true);
        return find(gitFolder, here).map(names -> new WorkTree(share, names, writable));
    }

    private static Optional<List<String>> find(OpenPath gitFolder, List<String> here) throws Errno {
        if (!here.isEmpty() && here.get(here.size() - 1).equals(GitFolders.DOT_GIT)) {
            return Optional.of(here.subList(0, here.size() - 1));
        }
        // A linked work tree's git folder names that tree's .git file, and a submodule's has core.worktree.
        String dotGit = text(gitFolder, "gitdir").strip();
        if (!dotGit.isEmpty()) {
            return resolve(gitFolder.share(), here, dotGit + "/..");
        }
        Matcher setting = SETTING.matcher(text(gitFolder, "config"));
        return setting.find()
                ? resolve(gitFolder.share(), here, setting.group(1).strip())
                : Optional.empty();
    }

    /** An absolute path may have been written by git on the host or in the guest. */
    private static Optional<List<String>> resolve(Share share, List<String> from, String path) {
        HostRoot root = share.guard().orElseThrow().root();
        List<String> names = new ArrayList<>(path.startsWith("/") ? List.of() : from);
        Optional<String> below = !path.startsWith("/")
                ? Optional.of(path)
                : Stream.of(share.at() + "/", root.real() + "/", root.given() + "/")
                        .filter((path + "/")::startsWith)
                        .map(top -> (path + "/").substring(top.length()))
                        .findFirst();
        for (String name : below.orElse("..").split("/", -1)) {
            if (name.equals("..") && names.isEmpty()) {
                return Optional.empty();
            } else if (name.equals("..")) {
                names.remove(names.size() - 1);
            } else if (!name.isEmpty() && !name.equals(".")) {
                names.add(name);
            }
        }
        return names.size() < FuseNode.MAX_DEPTH ? Optional.of(names) : Optional.empty();
    }

    private static String text(OpenPath folder, String name) throws Errno {
        FileName file = FileName.of(name);
        if (NameOperations.visible(folder, file).isEmpty()) {
            return "";
        }
        ByteBuffer bytes = ByteBuffer.allocate(MAX_SETTINGS);
        try (TreePath place = folder.path().child(file)) {
            if (place.stat().isFile()) {
                try (Descriptor content = place.descriptor().open(Descriptor.READ)) {
                    content.read(bytes, 0);
                }
            }
        }
        return new String(bytes.array(), 0, bytes.position(), UTF_8);
    }

    /** Whether git cannot see the entry's file, or could not write it although it can write the rest. */
    boolean withholds(GitIndexEntry entry) {
        return writable ? share.withholds(path(entry), entry.isFolder()) : share.hides(path(entry));
    }

    /** The entry's path in the guest. */
    String describe(GitIndexEntry entry) {
        return share.at() + "/" + String.join("/", path(entry));
    }

    private List<String> path(GitIndexEntry entry) {
        List<String> path = new ArrayList<>(names);
        path.addAll(entry.names());
        return path;
    }

    /** The names that lead to the entry's file from the mount's root. */
    List<FileName> routeTo(GitIndexEntry entry) throws Errno {
        List<FileName> route = FileName.split(String.join("/", names).getBytes(UTF_8));
        route.addAll(FileName.split(entry.path()));
        return route;
    }
}
