package dev.bulkhead.runtime.templates;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.LinkOption.NOFOLLOW_LINKS;

import dev.bulkhead.policy.templates.TemplateFile;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Hashes;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermission;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveOutputStream;
import org.apache.commons.compress.archivers.tar.TarConstants;

/** What the {@code files} of a template file come to. A link inside a folder is copied as a link, never followed. */
public final class HostFiles {
    private static final int MOST_FILES = 20_000;
    private static final long LARGEST_HASHED = 1 << 20;

    /** {@code text} is a link's target, or the content of a file that has no {@code source}. */
    private record Item(String name, byte type, int mode, Optional<Path> source, String text) {}

    private final List<Item> items = new ArrayList<>();

    private HostFiles() {}

    public static HostFiles of(TemplateFile file) throws IOException {
        HostFiles files = new HostFiles();
        for (TemplateFile.Copy copy : file.files()) {
            String name = String.join("/", copy.at().names());
            if (copy.host().isEmpty()) {
                files.items.add(
                        new Item(name, TarConstants.LF_NORMAL, copy.mode().orElse(0644), copy.host(), copy.text()));
                continue;
            }
            Path top = existing(copy.host().get()).toRealPath();
            try (Stream<Path> tree = Files.walk(top)) {
                for (Path path : tree.limit(MOST_FILES + 1L).sorted().toList()) {
                    files.add(path.equals(top) ? name : name + "/" + top.relativize(path), path, copy);
                }
            } catch (UncheckedIOException e) {
                throw new Fault(Fault.Code.INVALID_ARGUMENT, "A template cannot read " + e.getCause(), e);
            }
        }
        return files;
    }

    private void add(String name, Path path, TemplateFile.Copy copy) throws IOException {
        if (items.size() >= MOST_FILES) {
            throw new Fault(
                    Fault.Code.LIMIT_REACHED,
                    "A template copies at most " + MOST_FILES + " files. Pack " + copy.at()
                            + " in an archive, and unpack it in a setup command.");
        }
        if (Files.isSymbolicLink(path)) {
            String target = Files.readSymbolicLink(path).toString();
            items.add(new Item(name, TarConstants.LF_SYMLINK, 0777, Optional.empty(), target));
        } else if (Files.isDirectory(path)) {
            items.add(new Item(name + "/", TarConstants.LF_DIR, 0755, Optional.empty(), ""));
        } else if (Files.isRegularFile(path)) {
            boolean program = Files.getPosixFilePermissions(path).contains(PosixFilePermission.OWNER_EXECUTE);
            int mode = copy.mode().orElse(program ? 0755 : 0644);
            items.add(new Item(name, TarConstants.LF_NORMAL, mode, Optional.of(path), ""));
        } else {
            throw new Fault(
                    Fault.Code.INVALID_ARGUMENT,
                    "A template cannot copy " + path + ": it is not a file, a folder or a link.");
        }
    }

    List<String> fingerprints() throws IOException {
        List<String> all = new ArrayList<>();
        for (Item item : items) {
            all.add(item.name());
            all.add(item.type() + " " + item.mode());
            all.add(item.source().isPresent() ? fingerprint(item.source().get()) : item.text());
        }
        return all;
    }

    /** Every new sandbox asks for this, so a large file is judged by its size and time. */
    static String fingerprint(Path file) throws IOException {
        long size = Files.size(existing(file));
        return size <= LARGEST_HASHED && Files.isRegularFile(file)
                ? Hashes.of(file)
                : size + " " + Files.getLastModifiedTime(file);
    }

    private static Path existing(Path path) {
        if (!Files.isReadable(path)) {
            throw new Fault(
                    Fault.Code.NOT_FOUND,
                    "A template file names " + path + ", which is missing or unreadable. Its relative paths start at"
                            + " its own folder.");
        }
        return path;
    }

    /** All belong to root. This closes {@code out}. */
    public void writeTar(OutputStream out) throws IOException {
        try (TarArchiveOutputStream tar = new TarArchiveOutputStream(out, UTF_8.name())) {
            tar.setLongFileMode(TarArchiveOutputStream.LONGFILE_GNU);
            tar.setBigNumberMode(TarArchiveOutputStream.BIGNUMBER_STAR);
            for (Item item : items) {
                TarArchiveEntry entry = new TarArchiveEntry(item.name(), item.type());
                entry.setMode(item.mode());
                byte[] text = item.text().getBytes(UTF_8);
                if (item.type() == TarConstants.LF_SYMLINK) {
                    entry.setLinkName(item.text());
                } else {
                    entry.setSize(
                            item.source().isPresent() ? Files.size(item.source().get()) : text.length);
                }
                tar.putArchiveEntry(entry);
                if (item.source().isPresent()) {
                    try (InputStream content =
                            Files.newInputStream(item.source().get(), NOFOLLOW_LINKS)) {
                        content.transferTo(tar);
                    }
                } else if (item.type() == TarConstants.LF_NORMAL) {
                    tar.write(text);
                }
                tar.closeArchiveEntry();
            }
        }
    }
}
