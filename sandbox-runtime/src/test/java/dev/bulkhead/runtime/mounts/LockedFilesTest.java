package dev.bulkhead.runtime.mounts;

import static dev.bulkhead.runtime.mounts.Kernel.GETATTR;
import static dev.bulkhead.runtime.mounts.Kernel.MKDIR;
import static dev.bulkhead.runtime.mounts.Kernel.READ;
import static dev.bulkhead.runtime.mounts.Kernel.READDIR;
import static dev.bulkhead.runtime.mounts.Kernel.UNLINK;
import static dev.bulkhead.runtime.mounts.Kernel.WRITABLE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.bulkhead.policy.tools.Limits;
import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.runtime.audit.AuditTrail;
import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.FileName;
import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.runtime.host.OwnerAccess;
import dev.bulkhead.runtime.host.Programs;
import dev.bulkhead.runtime.host.Stat;
import dev.bulkhead.runtime.tree.TreeCopy;
import dev.bulkhead.runtime.tree.TreeSize;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import jnr.ffi.LibraryLoader;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Runs as an ordinary user, whom a mode can shut out of its own files. Under root, this thread alone becomes one. */
class LockedFilesTest {
    private static final int NOBODY = 65534;
    private static final boolean ROOT = Programs.runningAsRoot();
    private static final FileUser USER = LibraryLoader.create(FileUser.class).load("c");

    public interface FileUser {
        int setfsuid(int user);
    }

    @TempDir
    Path home;

    private Path volume;

    @BeforeEach
    void becomeOrdinary() throws IOException {
        if (ROOT) {
            Files.setAttribute(home, "unix:uid", NOBODY);
            USER.setfsuid(NOBODY);
        }
        volume = Files.createDirectory(home.resolve("volume"));
    }

    @AfterEach
    void becomeWhatItWas() throws IOException {
        if (ROOT) {
            USER.setfsuid(0);
        }
        for (Path tree : Folders.list(home)) {
            Folders.delete(tree);
        }
    }

    private static void copy(Path from, Path to) throws IOException {
        new TreeCopy((path, content) -> Files.readAllBytes(content)).copy(from, to, "volume");
    }

    private void chmod(String path, int mode) throws IOException {
        try (Descriptor file = Descriptor.of(volume.resolve(path))) {
            file.setMode(mode);
        }
    }

    private static List<String> describe(Descriptor file, String path) throws IOException {
        Stat stat = file.stat();
        List<String> lines = new ArrayList<>(List.of(String.join(
                " ",
                path,
                Integer.toOctalString(stat.mode()),
                stat.links() + "",
                stat.accessed() + "",
                stat.modified() + "")));
        try (OwnerAccess unused = OwnerAccess.toRead(file)) {
            for (Descriptor.Entry entry : stat.isFolder() ? file.list(10_000) : List.<Descriptor.Entry>of()) {
                try (Descriptor child = file.child(entry.name())) {
                    lines.addAll(describe(child, path + "/" + entry.name()));
                }
            }
        }
        return lines.stream().sorted().toList();
    }

    private static List<String> describe(Path tree) throws IOException {
        try (Descriptor top = Descriptor.of(tree)) {
            return describe(top, "");
        }
    }

    @Test
    void countingAndCopyingKeepModesTimesAndEveryHardLink() throws IOException {
        Path file =
                Files.writeString(Files.createDirectories(volume.resolve("a/b")).resolve("file"), "content");
        Path store = Files.createDirectory(volume.resolve("store"));
        Files.createLink(store.resolve("again"), file);
        for (int i = 0; i < 2100; i++) {
            Files.createLink(store.resolve("second" + i), Files.createFile(store.resolve("first" + i)));
        }
        try (Descriptor top = Descriptor.of(volume)) {
            top.makeLink(FileName.of("link"), "a".getBytes(UTF_8));
            try (Descriptor link = top.child(FileName.of("link"))) {
                link.setTimes(1, 2, 3, 4);
                top.addName(FileName.of("same-link"), link);
            }
        }
        chmod("a/b/file", 0);
        chmod("a/b", 0300);
        chmod("a", 0);
        chmod("", 0100);
        assertThatThrownBy(() -> Files.readString(file)).isInstanceOf(AccessDeniedException.class);
        List<String> before = describe(volume);

        try (Descriptor top = Descriptor.of(volume)) {
            assertThat(TreeSize.ofUpper(top).bytes()).isEqualTo(7);
        }
        copy(volume, home.resolve("copy"));
        assertThat(describe(volume)).isEqualTo(before);
        assertThat(describe(home.resolve("copy"))).isEqualTo(before);
    }

    private List<Share> shares() {
        return List.of(Share.of(GuestPath.WORKSPACE, volume, true, new DiskUsage(0, 0), Limits.DEFAULT));
    }

    private Kernel pauseAndResume(Kernel kernel) throws IOException {
        Path saved = Files.createTempDirectory(home, "saved");
        kernel.server.changes();
        kernel.server.save(saved);
        kernel.close();
        try (ServerMounts mounts = new ServerMounts(home.resolve("state"))) {
            return new Kernel(FileServer.load(shares(), saved, AuditTrail.none(), mounts.of("")));
        } finally {
            Folders.delete(saved);
        }
    }

    @Test
    void openFilesOutlastAPauseWhateverTheirModesAndTheirFolders() throws IOException {
        Kernel first = new Kernel(new FileServer(shares()));
        long folder = first.number(MKDIR, WRITABLE, 0755, 0, "folder");
        long inside = first.create(folder, "read-only", 0444, "inside");
        long gone = first.create(WRITABLE, "gone", 0, "unlinked");
        long goneNode = first.find("gone");
        try (Descriptor file = Descriptor.of(volume.resolve("gone"))) {
            file.setTimes(5, 0, 5, 0);
        }
        first.ask(UNLINK, WRITABLE, "gone");
        chmod("folder", 0);
        List<String> before = describe(volume);

        try (Kernel kernel = pauseAndResume(pauseAndResume(first))) {
            assertThat(describe(volume)).isEqualTo(before);
            assertThat(kernel.write(folder, inside, "written")).isZero();
            ByteBuffer attributes = kernel.ask(GETATTR, goneNode);
            assertThat(attributes.getLong(64)).as("modified").isEqualTo(5);
            assertThat(attributes.getInt(92)).as("mode").isEqualTo(Stat.FILE);
            assertThat(new String(kernel.ask(READ, goneNode, gone, 0L, 100).array(), UTF_8))
                    .endsWith("unlinked");
        }
    }

    @Test
    void anOpenFileThatAnotherHasMovedIsTheSameFileAfterAPause() throws IOException {
        Kernel first = new Kernel(new FileServer(shares()));
        long handle = first.create(WRITABLE, "log", 0644, "old");
        Path moved = Files.move(volume.resolve("log"), volume.resolve("log.1"));
        Files.writeString(volume.resolve("log"), "fresh");
        try (Kernel kernel = pauseAndResume(pauseAndResume(first))) {
            assertThat(kernel.write(WRITABLE, handle, "new")).isZero();
        }
        assertThat(moved).hasContent("new");
        assertThat(volume.resolve("log")).hasContent("fresh");
    }

    @Test
    void aFolderThatIsBeingEmptiedIsListedToItsEndAfterAPause() throws IOException {
        for (String name : List.of("one", "two")) {
            Files.createFile(volume.resolve(name));
        }
        Kernel first = new Kernel(new FileServer(shares()));
        ByteBuffer start = first.ask(READDIR, WRITABLE, 0L, 0L, 96);
        boolean oneIsFirst = UTF_8.decode(start.duplicate().rewind()).toString().contains("one");
        first.ask(UNLINK, WRITABLE, oneIsFirst ? "one" : "two");
        try (Kernel kernel = pauseAndResume(first)) {
            long afterTheThirdEntry = start.getLong(16 + 2 * 32 + 8);
            assertThat(new String(
                            kernel.ask(READDIR, WRITABLE, 0L, afterTheThirdEntry, 96)
                                    .array(),
                            UTF_8))
                    .contains(oneIsFirst ? "two" : "one");
        }
    }

    @Test
    void aListingThatTheFirstReleasePausedGoesOnByItsCount() throws IOException {
        Files.createDirectory(volume.resolve("d"));
        Path saved = Files.createDirectory(volume.resolveSibling("released"));
        Files.writeString(saved.resolve("files.json"), """
                {"format": 1, "lastNode": 5, "lastHandle": 1, "roots": {"/workspace": 2}, "names": [[2, "ZA==", 5, 1, 16384, 1]],
                 "handles": [{"id": 1, "node": 5, "root": "/workspace", "writable": false,
                              "listing": [["b25l", 7, 32768], ["dHdv", 8, 32768]]}]}
                """);
        try (ServerMounts held = new ServerMounts(volume.resolveSibling("state"));
                Kernel kernel = new Kernel(FileServer.load(shares(), saved, AuditTrail.none(), held.of("")))) {
            assertThat(new String(kernel.ask(READDIR, 5, 1L, 3L, 96).array(), UTF_8))
                    .contains("two")
                    .doesNotContain("one");
        }
    }
}
