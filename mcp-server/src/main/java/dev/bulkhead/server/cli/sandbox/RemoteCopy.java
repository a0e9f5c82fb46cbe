package dev.bulkhead.server.cli.sandbox;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.FileName;
import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.runtime.tree.TreeCopy;
import dev.bulkhead.runtime.tree.TreePath;
import dev.bulkhead.server.remote.RemoteServer;
import dev.bulkhead.server.transfer.FileAddress;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveInputStream;

/** {@code sandbox cp} with {@code --url}, by the server's file route. */
record RemoteCopy(RemoteServer server) {
    private static final int PERMISSIONS = 0777;

    /** As {@link FileCopy#copy}. */
    String copy(String source, String target) throws IOException, InterruptedException {
        Optional<FileAddress> from = FileCopy.inSandbox(source);
        Optional<FileAddress> to = FileCopy.inSandbox(target);
        FileCopy.requireOneSide(from, to);
        try {
            return from.isPresent()
                    ? out(from.get(), Path.of(target).toAbsolutePath())
                    : in(Path.of(source).toRealPath(), to.orElseThrow());
        } catch (IOException e) {
            throw new Fault(
                    Fault.Code.STOPPED,
                    "Cannot copy " + source + " to " + target + ": " + e + ". A file is copied whole or not at all.",
                    e);
        }
    }

    private String in(Path source, FileAddress target) throws IOException, InterruptedException {
        List<Path> all;
        try (Stream<Path> walk = Files.walk(source)) {
            all = walk.toList();
        }
        for (Path path : all) {
            if (!Files.isDirectory(path, LinkOption.NOFOLLOW_LINKS)
                    && !Files.isRegularFile(path, LinkOption.NOFOLLOW_LINKS)) {
                throw new Fault(
                        Fault.Code.INVALID_ARGUMENT,
                        "Nothing was copied: " + path
                                + " is a link or a special file, which cannot be sent. Pack the folder with tar, and copy that.");
            }
        }
        String top = target.path()
                + (List.of(GuestPath.WORKSPACE, GuestPath.TMP).contains(target.path()) || server.isFolder(target)
                        ? "/" + source.getFileName()
                        : "");
        for (Path path : all) {
            FileAddress place = new FileAddress(target.sandbox(), GuestPath.parse(top + "/" + source.relativize(path)));
            if (Files.isDirectory(path)) {
                server.makeFolder(place);
            } else {
                server.upload(path, (int) Files.getAttribute(path, "unix:mode") & PERMISSIONS, place);
            }
        }
        return top;
    }

    private String out(FileAddress source, Path target) throws IOException, InterruptedException {
        List<String> names = source.path().names();
        Path place = (Files.isDirectory(target) && !names.isEmpty()
                        ? target.resolve(names.get(names.size() - 1))
                        : target)
                .normalize();
        RemoteServer.Download download = server.download(source);
        Path draft = Files.createTempDirectory(requireNonNull(place.getParent()), ".bulkhead-copy-");
        try (InputStream content = download.content()) {
            Path fetched = draft.resolve("fetched");
            if (!download.isFolder()) {
                Files.copy(content, fetched);
                Files.move(fetched, place, StandardCopyOption.ATOMIC_MOVE);
                return place.toString();
            }
            unpack(content, fetched);
            try (Descriptor from = Descriptor.of(fetched);
                    Descriptor folder = Descriptor.of(place.resolveSibling("."))) {
                new TreeCopy((path, file) -> {})
                        .copy(
                                TreePath.of(from),
                                TreePath.of(folder),
                                FileName.of(place.getFileName().toString()),
                                source.path().toString());
            }
            return place.toString();
        } finally {
            Folders.delete(draft);
        }
    }

    /** Each entry must go into a folder that an earlier one made, so no name and no link leads out of {@code top}. */
    static void unpack(InputStream archive, Path top) throws IOException {
        Set<Path> folders = new HashSet<>(Set.of(requireNonNull(top.getParent())));
        TarArchiveInputStream tar = new TarArchiveInputStream(archive, UTF_8.name());
        for (TarArchiveEntry entry; (entry = tar.getNextEntry()) != null; ) {
            Path path =
                    top.resolve(entry.getName().replaceFirst("^[^/]*/?", "")).normalize();
            if (!path.startsWith(top) || !folders.contains(path.getParent())) {
                throw new IOException("the archive has an entry outside its folder");
            }
            if (entry.isDirectory()) {
                folders.add(Files.createDirectory(path));
                Files.setAttribute(path, "unix:mode", (entry.getMode() & PERMISSIONS) | 0700);
            } else if (entry.isSymbolicLink()) {
                Files.createSymbolicLink(path, Path.of(entry.getLinkName()));
            } else {
                Files.copy(tar, path);
                Files.setLastModifiedTime(path, entry.getLastModifiedTime());
                Files.setAttribute(path, "unix:mode", entry.getMode() & PERMISSIONS);
            }
        }
        // A transfer that was cut short fails here at the latest.
        archive.transferTo(OutputStream.nullOutputStream());
    }
}
