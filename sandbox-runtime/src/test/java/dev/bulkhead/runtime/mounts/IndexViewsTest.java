package dev.bulkhead.runtime.mounts;

import static dev.bulkhead.runtime.mounts.Kernel.CREATE;
import static dev.bulkhead.runtime.mounts.Kernel.LOOKUP;
import static dev.bulkhead.runtime.mounts.Kernel.OPEN;
import static dev.bulkhead.runtime.mounts.Kernel.READ;
import static dev.bulkhead.runtime.mounts.Kernel.RELEASE;
import static dev.bulkhead.runtime.mounts.Kernel.RENAME;
import static dev.bulkhead.runtime.mounts.Kernel.WRITABLE;
import static dev.bulkhead.runtime.mounts.Kernel.WRITE;
import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.runtime.host.Errno;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The host's own git judges what a guest is shown, and what is left when the guest has stored it again. */
class IndexViewsTest {
    private static final String FILES = """
            mkdir -p conf; echo x | tee .env conf/.env kept conf/%s $(seq -f conf/f%%g 200) >/dev/null
            git add -A; git -c user.name=me -c user.email=me@example.org commit -qm first
            """.formatted("n".repeat(200));

    @TempDir
    Path home;

    private MountedProject project;

    @BeforeEach
    void start() throws IOException {
        project = new MountedProject(home);
    }

    @AfterEach
    void stop() {
        project.close();
    }

    private static byte[] read(Kernel kernel, String folder) {
        ByteBuffer entry = kernel.ask(LOOKUP, kernel.find(folder), "index");
        long node = entry.getLong(16);
        long handle = kernel.number(OPEN, node, 0, 0);
        byte[] reply = kernel.ask(READ, node, handle, 0L, FuseReply.MAX_DATA).array();
        kernel.ask(RELEASE, node, handle);
        assertThat(entry.getLong(64)).as("the size that the guest is told").isEqualTo(reply.length - 16);
        return Arrays.copyOfRange(reply, 16, reply.length);
    }

    private static void store(Kernel kernel, String folder, byte[] index) {
        long git = kernel.find(folder);
        long handle = kernel.create(git, "index.lock", 0644, "");
        for (int at = 0; at < index.length; at += 2048) {
            byte[] part = Arrays.copyOfRange(index, at, Math.min(at + 2048, index.length));
            assertThat(kernel.errno(WRITE, git, handle, (long) at, part.length, 0, 0L, 0L, part))
                    .isZero();
        }
        kernel.ask(RELEASE, git, handle);
        assertThat(kernel.errno(RENAME, git, git, "index.lock", "index")).isZero();
    }

    private String skippedIn(byte[] index) throws Exception {
        return project.run("GIT_INDEX_FILE=" + Files.write(home.resolve("view"), index) + " git ls-files -v | grep ^S");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "git init -q; FILES",
                "git init -q --object-format=sha256; FILES",
                "git init -q; FILES git update-index --index-version 4",
                "git init -q; FILES touch later; git add -N later",
                "git init -q; git config index.threads 2; git config core.untrackedCache true; FILES git status",
                "git init -q; FILES git update-index --split-index; echo y >.env; git rm -q conf/f7; touch a; git add -A"
            })
    void theGuestSeesHiddenFilesSkippedAndTheHostNeverDoes(String making) throws Exception {
        project.run(making.replace("FILES", FILES));
        String state = "git ls-files -v --stage --debug; git status --short; git fsck --no-dangling";
        String before = project.run(state);
        Kernel kernel = project.startVm();
        byte[] view = read(kernel, ".git");
        assertThat(skippedIn(view)).isEqualTo("S .env\nS conf/.env");
        store(kernel, ".git", view);
        assertThat(withoutFlags(project.run(state))).isEqualTo(withoutFlags(before));
    }

    /** Those include git's own notes on how it has read an entry. */
    private static String withoutFlags(String listing) {
        return listing.replaceAll("flags: \\w+", "");
    }

    @Test
    void marksThatTheUserSetStayAndTheFileIsTheSameToTheByte() throws Exception {
        project.run("git init -q;" + FILES + "git update-index --skip-worktree .env kept");
        byte[] before = Files.readAllBytes(project.folder.resolve(".git/index"));
        Kernel kernel = project.startVm();
        store(kernel, ".git", read(kernel, ".git"));
        assertThat(project.folder.resolve(".git/index")).hasBinaryContent(before);
    }

    @Test
    void linkedWorkTreesAndSubmodulesAreJudgedByWhereTheirFilesAre() throws Exception {
        project.run("git init -q;" + FILES + """
                    git worktree add -q linked; git -c protocol.file.allow=always submodule add -q "$PWD" part
                    """);
        Kernel kernel = project.startVm();
        for (String folder : List.of(".git/worktrees/linked", ".git/modules/part")) {
            assertThat(skippedIn(read(kernel, folder))).as(folder).isEqualTo("S .env\nS conf/.env");
        }
    }

    @Test
    void theUsersEditOfAProtectedFileIsLeftOutWithOneNote() throws Exception {
        project.run("git init -q; echo {} >.mcp.json;" + FILES);
        Kernel kernel = project.startVm();
        assertThat(skippedIn(read(kernel, ".git"))).isEqualTo("S .env\nS .mcp.json\nS conf/.env");
        assertThat(kernel.server.drainNotes()).isEmpty();
        project.run("echo edited | tee .env .mcp.json");
        store(kernel, ".git", read(kernel, ".git"));
        assertThat(kernel.server.drainNotes()).singleElement().asString().contains("/app/.mcp.json as unchanged");
        read(kernel, ".git");
        assertThat(kernel.server.drainNotes()).isEmpty();
        assertThat(project.run("git status --short")).isEqualTo(" M .env\n M .mcp.json");
    }

    @Test
    void anIndexThatCannotBeReadCannotBeLocked() throws Exception {
        project.run("git init -q;" + FILES + "printf '\\x09' | dd of=.git/index bs=1 seek=7 conv=notrunc status=none");
        Kernel kernel = project.startVm();
        assertThat(kernel.errno(CREATE, kernel.find(".git"), 2, 0644, 0L, "index.lock"))
                .isEqualTo(Errno.EACCES);
        assertThat(kernel.server.drainNotes()).singleElement().asString().contains("of an unknown kind");
    }

    @ParameterizedTest
    @ValueSource(strings = {"--index-version 2", "--index-version 4", "--split-index"})
    void aDamagedIndexIsStillShownAtTheSizeThatTheGuestIsTold(String kind) throws Exception {
        project.run("git init -q; touch .env a ab b; git add -A; git update-index " + kind);
        Path index = project.folder.resolve(".git/index");
        byte[] whole = Files.readAllBytes(index);
        Kernel kernel = project.startVm();
        Random random = new Random(1);
        for (int at = 0; at < whole.length; at++) {
            byte[] damaged = whole.clone();
            damaged[at] = (byte) random.nextInt();
            Files.move(Files.write(home.resolve("next"), damaged), index, StandardCopyOption.ATOMIC_MOVE);
            assertThat(read(kernel, ".git")).isNotEmpty();
        }
    }

    @Test
    void aWriteToAHiddenFileIsPassedOverOnlyWhileTheIndexIsLockedEvenAcrossAPause() throws Exception {
        project.run("git init -q;" + FILES);
        Kernel first = project.startVm();
        assertThat(first.errno(CREATE, WRITABLE, 2, 0644, 0L, ".env")).isEqualTo(Errno.EACCES);
        long git = first.find(".git");
        first.create(git, "index.lock", 0644, "");
        long placeholder = first.number(CREATE, WRITABLE, 2, 0644, 0L, ".env");
        Kernel kernel = project.pauseAndResume(first, home.resolve("saved"));
        assertThat(kernel.write(placeholder, 0, "planted")).isZero();
        assertThat(kernel.errno(OPEN, placeholder, 0, 0)).isEqualTo(Errno.EACCES);
        kernel.create(WRITABLE, ".mcp.json", 0644, "planted");
        assertThat(kernel.errno(Kernel.UNLINK, git, "index.lock")).isZero();
        assertThat(kernel.errno(CREATE, WRITABLE, 2, 0644, 0L, ".env")).isEqualTo(Errno.EACCES);
        kernel.server.changes();
        assertThat(kernel.find(".env")).isZero();
        assertThat(project.run("git status --short")).isEmpty();
    }
}
