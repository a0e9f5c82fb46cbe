package dev.bulkhead.runtime.sandbox.store;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.github.luben.zstd.Zstd;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.FileName;
import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.runtime.host.OwnerAccess;
import dev.bulkhead.runtime.host.Programs;
import dev.bulkhead.runtime.host.Stat;
import dev.bulkhead.runtime.tree.TreeDecoder.Limits;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Random;
import jnr.ffi.LibraryLoader;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Runs as an ordinary user, whom a mode can shut out of its own files. Under root, this thread alone becomes one. */
class SandboxArchiveTest {
    private static final int NOBODY = 65534;
    private static final boolean ROOT = Programs.runningAsRoot();
    private static final FileUser USER = LibraryLoader.create(FileUser.class).load("c");
    private static final Limits ROOMY = new Limits(10_000, 64 << 20);

    // The pieces of format 1, in hex. Times are 1 s and 2 ns, then 3 s and 4 ns.
    private static final String TIMES = "0000000000000001" + "00000002" + "0000000000000003" + "00000004";
    private static final String FOLDER = "41c0" + "00" + TIMES;
    private static final String LINK = "a1ff" + "00" + TIMES + "0002" + "2e2e";
    private static final String FILE =
            "81a0" + "01" + TIMES + "0000000000000002" + "00000002" + "0".repeat(16) + "6869" + "00000000";
    private static final String FIRST_FILE_AGAIN = "0000" + "00000000";
    private static final String END = "0000";

    public interface FileUser {
        int setfsuid(int user);
    }

    @TempDir
    Path home;

    private SandboxFolder source;
    private SandboxFolder draft;

    /** The libraries are loaded first, since that user may not be able to read their jars. */
    @BeforeEach
    void becomeOrdinary() throws IOException {
        Zstd.compress(new byte[1]);
        Descriptor.of(home).close();
        if (ROOT) {
            SandboxArchive.write(new SandboxFolder(home), new SharedBases(home), new ByteArrayOutputStream());
            Files.setAttribute(home, "unix:uid", NOBODY);
            USER.setfsuid(NOBODY);
        }
        source = new SandboxFolder(Files.createDirectory(home.resolve("source")));
        draft = new SandboxFolder(home.resolve("draft"));
        Files.createDirectory(source.workspace());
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

    private byte[] written() throws IOException {
        ByteArrayOutputStream stream = new ByteArrayOutputStream();
        SandboxArchive.write(source, new SharedBases(source.folder()), stream);
        return stream.toByteArray();
    }

    private void read(byte[] archive, Limits limits) throws IOException {
        SandboxArchive.read(new ByteArrayInputStream(archive), draft, limits);
    }

    private void assertRefused(byte[] archive, Limits limits, String reason) throws IOException {
        assertThatThrownBy(() -> read(archive, limits))
                .isInstanceOf(Fault.class)
                .hasMessageContaining(reason);
        assertThat(Folders.list(home)).containsExactly(source.folder());
    }

    /** An archive of these parts, in the format's order. An empty one is absent, as the rest are. */
    private static byte[] archiveOf(String... parts) {
        StringBuilder hex = new StringBuilder();
        for (int i = 0; i < 7; i++) {
            hex.append(i < parts.length && !parts[i].isEmpty() ? "01" + parts[i] : "00");
        }
        byte[] frame = Zstd.compress(HexFormat.of().parseHex(hex));
        return ByteBuffer.allocate(20 + frame.length)
                .put("bulkhead-sandbox".getBytes(US_ASCII))
                .putInt(1)
                .put(frame)
                .array();
    }

    private static String name(String name) {
        return "%04x".formatted(name.length()) + HexFormat.of().formatHex(name.getBytes(US_ASCII));
    }

    private static void fill(Descriptor folder, Random random, int depth, List<Descriptor> linkable)
            throws IOException {
        for (int i = random.nextInt(4, 9); i > 0; i--) {
            byte[] bytes = new byte[random.nextInt(8) == 0 ? 255 : random.nextInt(3, 12)];
            for (int at = 0; at < bytes.length; at++) {
                bytes[at] = (byte) (random.nextBoolean() ? random.nextInt(1, '/') : random.nextInt('0', 256));
            }
            FileName name = FileName.of(bytes);
            int kind = random.nextInt(8);
            if (kind == 0 && !linkable.isEmpty()) {
                folder.addName(name, linkable.get(random.nextInt(linkable.size())));
                continue;
            } else if (kind == 1) {
                folder.makeLink(name, random.nextBoolean() ? bytes : "../..".getBytes(US_ASCII));
            } else if (kind == 2) {
                folder.makeNode(name, (random.nextBoolean() ? Stat.FIFO : Stat.SOCKET) | 0600);
            } else if (kind <= 4 && depth < 3) {
                folder.makeFolder(name, 0700);
            } else {
                try (Descriptor file = folder.create(name, Descriptor.WRITE, 0600)) {
                    for (int piece = random.nextInt(3); piece > 0; piece--) {
                        byte[] data = new byte[random.nextInt(random.nextInt(8) == 0 ? 600_000 : 5000)];
                        random.nextBytes(data);
                        file.write(ByteBuffer.wrap(data), random.nextInt(100_000));
                    }
                    file.setSize(file.stat().size() + random.nextInt(2) * 50_000L);
                }
            }
            try (Descriptor made = folder.child(name)) {
                if (made.stat().isFolder()) {
                    fill(made, random, depth + 1, linkable);
                } else {
                    linkable.add(made.duplicate());
                }
                if (kind != 1) {
                    made.setMode(random.nextInt(3) == 0 ? 0 : random.nextInt(02000));
                }
                made.setTimes(random.nextInt(), random.nextInt(999_999_999), random.nextInt(), random.nextInt(999));
            }
        }
    }

    private static List<String> describe(SandboxFolder sandbox) throws IOException {
        List<String> lines = new ArrayList<>();
        try (Descriptor top = Descriptor.of(sandbox.folder())) {
            describeEntries(top, "", new HashMap<>(), lines);
        }
        return lines;
    }

    private static void describeEntries(
            Descriptor folder, String path, Map<Stat.Identity, Integer> firstLines, List<String> lines)
            throws IOException {
        for (FileName name :
                folder.list(1000).stream().map(Descriptor.Entry::name).sorted().toList()) {
            try (Descriptor file = folder.child(name)) {
                Stat stat = file.stat();
                String place = path + "/" + HexFormat.of().formatHex(name.bytes());
                firstLines.putIfAbsent(stat.identity(), lines.size());
                lines.add("%s %o %d %s %s %d"
                        .formatted(
                                place,
                                stat.mode(),
                                stat.links(),
                                stat.accessed(),
                                stat.modified(),
                                firstLines.get(stat.identity())));
                try (OwnerAccess unused = OwnerAccess.toRead(file)) {
                    if (stat.isFolder()) {
                        describeEntries(file, place, firstLines, lines);
                    } else if (stat.isFile()) {
                        lines.add(stat.size() + " " + Arrays.hashCode(Files.readAllBytes(file.path())));
                    } else if (stat.type() == Stat.LINK) {
                        lines.add(Arrays.toString(file.linkTarget()));
                    }
                }
                file.setTimesFrom(stat);
            }
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2, 3, 4, 5, 6, 7, 8})
    void aRandomSandboxComesBackAsItWasAndIsLeftAsItWas(int seed) throws IOException {
        Random random = new Random(seed);
        Files.writeString(source.folder().resolve(SandboxManifest.FILE), "{}");
        for (Path part : List.of(source.output(), source.layers(), source.jobs(), source.paused())) {
            Files.writeString(Files.createDirectory(part).resolve("file"), part.toString());
        }
        for (Path volume : source.volumes()) {
            List<Descriptor> linkable = new ArrayList<>();
            try (Descriptor top = Descriptor.of(Files.createDirectories(volume))) {
                fill(top, random, 0, linkable);
                top.setMode(random.nextInt(02000));
            } finally {
                linkable.forEach(Descriptor::close);
            }
        }
        List<String> before = describe(source);
        read(written(), ROOMY);
        assertThat(describe(draft)).hasSizeGreaterThan(20).isEqualTo(before);
        assertThat(describe(source)).isEqualTo(before);
    }

    @Test
    void holesTakeNoRoomInTheStreamOrOnTheDisk() throws IOException {
        Path memory = Files.createFile(Files.createDirectory(source.paused()).resolve("memory"));
        try (Descriptor place = Descriptor.of(memory);
                Descriptor file = place.open(Descriptor.WRITE)) {
            file.write(ByteBuffer.wrap(new byte[] {7}), 5L << 30);
            file.setSize(64L << 30);
        }
        byte[] archive = written();
        assertThat(archive).hasSizeLessThan(1000);
        read(archive, ROOMY);
        assertThat(draft.paused().resolve("memory")).hasSize(64L << 30);
        assertThat(Folders.allocated(draft.paused())).isLessThan(4 << 20);
        ByteBuffer around = ByteBuffer.allocate(3);
        try (Descriptor place = Descriptor.of(draft.paused().resolve("memory"));
                Descriptor file = place.open(Descriptor.READ)) {
            file.read(around, (5L << 30) - 1);
        }
        assertThat(around.array()).containsExactly(0, 7, 0);
    }

    @Test
    void foldersMayLie300LevelsDeepAndNoMore() throws IOException {
        Path deepest = Files.createDirectories(source.workspace().resolve("d/".repeat(300)));
        read(written(), ROOMY);
        assertThat(describe(draft)).isEqualTo(describe(source));
        Folders.delete(draft.folder());

        Files.createDirectory(deepest.resolve("d"));
        ByteArrayOutputStream failed = new ByteArrayOutputStream();
        assertThatThrownBy(() -> SandboxArchive.write(source, new SharedBases(source.folder()), failed))
                .hasMessageContaining("300 levels");
        assertRefused(failed.toByteArray(), ROOMY, "300 levels");
    }

    @Test
    void aStreamThatIsCutAnywhereOrChangedInItsDataIsRefused() throws IOException {
        byte[] data = new byte[2000];
        new Random(1).nextBytes(data);
        Files.write(source.workspace().resolve("file"), data);
        byte[] archive = written();
        for (int length = 0; length < archive.length; length += length < 100 || length > 2000 ? 1 : 100) {
            assertRefused(Arrays.copyOf(archive, length), ROOMY, "cut or damaged");
        }
        assertRefused(Arrays.copyOf(archive, archive.length + 9), ROOMY, "cut or damaged");
        for (int at : new int[] {0, 20, 1000, archive.length - 1}) {
            byte[] changed = archive.clone();
            changed[at] ^= 1;
            assertRefused(changed, ROOMY, "cut or damaged");
        }
        archive[19] = 3;
        assertRefused(archive, ROOMY, "format 3, from a newer Bulkhead");
    }

    @Test
    void anArchiveMayReachItsLimitsAndNotPassThem() throws IOException {
        Files.write(source.workspace().resolve("a"), new byte[4097]);
        Files.write(Files.createDirectory(source.tmp()).resolve("b"), new byte[1]);
        assertRefused(written(), new Limits(3, 12288), "more than 3 files and folders");
        assertRefused(written(), new Limits(4, 12287), "more than 12287 bytes");
        read(written(), new Limits(4, 12288));
        assertThat(draft.tmp().resolve("b")).hasSize(1);
    }

    @Test
    void format1IsRead() throws IOException {
        read(archiveOf("", FOLDER + name("a") + FILE + name("b") + FIRST_FILE_AGAIN + name("c") + LINK + END), ROOMY);
        Path file = draft.workspace().resolve("b");
        assertThat(Files.getLastModifiedTime(file)).hasToString("1970-01-01T00:00:03.000000004Z");
        assertThat(Files.getAttribute(file, "unix:mode")).isEqualTo(0100640);
        assertThat(Files.getAttribute(file, "unix:nlink")).isEqualTo(2);
        assertThat(file).hasContent("hi");
        assertThat(Files.readSymbolicLink(draft.workspace().resolve("c"))).hasToString("..");
    }

    @Test
    void nothingLeadsOutOfTheFolderOrFromAVolumeToTheServersFiles() throws IOException {
        for (String path : List.of("..", "../out", "a/b")) {
            assertRefused(archiveOf("", FOLDER + name(path) + FILE + END), ROOMY, "not one that a file can have");
        }
        String throughLink = name("a") + LINK + name("a") + FOLDER + name("out") + FILE + END;
        assertRefused(archiveOf("", FOLDER + throughLink + END), ROOMY, "repeated");
        assertRefused(archiveOf("", LINK), ROOMY, "its workspace is not the kind");
        assertRefused(archiveOf(LINK), ROOMY, "does not belong there");
        assertRefused(archiveOf("", "", "", FOLDER + name("a") + LINK + END), ROOMY, "does not belong there");
        assertRefused(archiveOf(FILE, FOLDER + name("a") + FIRST_FILE_AGAIN + END), ROOMY, "leads to no file");
        assertRefused(archiveOf("", FOLDER + name("disk") + "61b600" + TIMES + END), ROOMY, "does not belong there");
    }
}
