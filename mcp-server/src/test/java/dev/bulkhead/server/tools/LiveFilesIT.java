package dev.bulkhead.server.tools;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.server.support.Rig;
import dev.bulkhead.server.support.SharedRig;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.stream.Stream;
import org.assertj.core.api.Assertions;
import org.junit.jupiter.api.Test;

/** What running programs see of others' changes, and the usual tools in each kind of shared folder. */
class LiveFilesIT extends SharedRig {
    private static final List<String> FOLDERS = List.of("/workspace", "/rw", "/review");

    /** Prints each inotify event of some folders, as its path and its kind. */
    private static final String WATCHER = """
            import ctypes, os, struct
            libc = ctypes.CDLL(None); queue = libc.inotify_init()
            kinds = {0x2: 'modify', 0x8: 'close', 0x100: 'create', 0x200: 'delete', 0x400: 'gone'}
            paths = {libc.inotify_add_watch(queue, path.encode(), sum(kinds)): path for path in ['/rw', '/review', '/workspace', '/rw/saved']}
            print('ready', flush=True)
            while True:
                events = os.read(queue, 4096)
                while events:
                    watch, mask, _, size = struct.unpack_from('iIII', events)
                    path = os.path.join(paths[watch], events[16:16 + size].rstrip(b'\\0').decode()).rstrip('/')
                    kind = kinds.get(mask & 0xfff); events = events[16 + size:]
                    print(path, kind, open(path).read() if kind == 'close' else '', flush=True)
            """;

    @Override
    protected void configure() throws Exception {
        rig.flags("--mount", Files.createDirectory(rig.home.resolve("rw")) + ":/rw:rw")
                .flags("--mount", Files.createDirectory(rig.home.resolve("review")) + ":/review:review");
    }

    /** Reads a job's output from its file, since a call to the sandbox would refresh the guest's caches. */
    private void awaitLogged(String... expected) {
        Path log = rig.folder("w").resolve("tmp/log");
        Rig.eventually(
                "the log has " + List.of(expected),
                () -> Files.exists(log) && Stream.of(expected).allMatch(Assertions.contentOf(log.toFile())::contains));
    }

    @Test
    void watchersHearOfOthersChangesWithNoCallAndOfTheirOwnOnlyOnce() throws Exception {
        Path rw = rig.home.resolve("rw");
        for (String name : List.of("rw/edited", "rw/saved", "rw/removed", "review/edited")) {
            Files.writeString(rig.home.resolve(name), "old");
        }
        rig.ok("write_file", "path", "/tmp/watch.py", "content", WATCHER, "sandbox", "w");
        rig.out("cat /rw/* /review/*; python3 /tmp/watch.py >/tmp/log 2>&1 &", "sandbox", "w");
        awaitLogged("ready");
        rig.out("echo own >/rw/own; echo own >/review/own", "sandbox", "w");

        Files.writeString(rw.resolve("edited"), "new");
        Files.writeString(rig.home.resolve("review/edited"), "reviewed");
        Files.move(
                Files.writeString(rig.home.resolve("draft"), "replaced"),
                rw.resolve("saved"),
                StandardCopyOption.ATOMIC_MOVE);
        Files.delete(rw.resolve("removed"));
        Files.createDirectory(rw.resolve("folder"));
        rig.ok("write_file", "path", "written", "content", "by another VM", "sandbox", "w");
        awaitLogged(
                "/rw/edited modify",
                "/rw/edited close new",
                "/review/edited close reviewed",
                "/rw/saved gone",
                "/rw/saved close replaced",
                "/rw/removed delete",
                "/rw/folder create",
                "/workspace/written create",
                "/workspace/written close by another VM");
        assertThat(rig.out("cat /tmp/log", "sandbox", "w"))
                .containsOnlyOnce("/rw/own close")
                .containsOnlyOnce("/review/own close");
        assertThat(rw.resolve("edited")).hasContent("new");
        assertThat(rig.out("ls /rw", "sandbox", "w")).isEqualTo("edited\nfolder\nown\nsaved");
    }

    @Test
    void whatChangesDuringAPauseOrByAnotherNameIsSeenByTheNextCall() throws Exception {
        Path folder = Files.createDirectories(rig.home.resolve("review/paused"));
        for (String name : List.of("edited", "removed", "linked")) {
            Files.writeString(folder.resolve(name), "old ");
        }
        Path outside = Files.createLink(rig.home.resolve("other-name"), folder.resolve("linked"));
        String look = "cd /review/paused; cat added edited linked removed 2>/dev/null; true";
        assertThat(rig.out(look)).isEqualTo("old old old");
        Files.writeString(outside, "linked ");
        assertThat(rig.out(look)).isEqualTo("old linked old");
        rig.ok("sandbox", "action", "pause");
        Files.writeString(folder.resolve("added"), "added ");
        Files.writeString(folder.resolve("edited"), "new ");
        Files.delete(folder.resolve("removed"));
        assertThat(rig.out(look)).isEqualTo("added new linked");
        Folders.delete(folder);
    }

    @Test
    void sqliteSocketsFifosWorkTreesAndArchivesWorkInEachKindOfFolder() throws Exception {
        for (String folder : FOLDERS) {
            assertThat(rig.out("""
                    import os, socket, sqlite3
                    os.chdir('%s'); os.mkdir('tools'); os.chdir('tools')
                    one, two = (sqlite3.connect('db', isolation_level=None) for _ in range(2))
                    print(one.execute('pragma journal_mode=wal').fetchone()[0])
                    one.execute('create table t (n)'); two.execute('insert into t values (7)')
                    print(one.execute('select n from t').fetchone()[0]); one.close(); two.close()
                    server, client = socket.socket(socket.AF_UNIX), socket.socket(socket.AF_UNIX)
                    server.bind('socket'); server.listen(); os.rename('socket', 'moved'); client.connect('moved')
                    client.send(b'heard'); print(server.accept()[0].recv(9).decode())
                    """.formatted(folder), "language", "python"))
                    .as(folder)
                    .isEqualTo("wal\n7\nheard");
            assertThat(rig.out("""
                    set -e; cd %s/tools; mkfifo fifo; echo piped >fifo & cat fifo; ls -F | xargs
                    git init -q --template= repo; cd repo; echo 1 >file; ln -s file link; ln file hard; touch -d 2001-01-01 file
                    git add .; git -c user.name=a -c user.email=a@localhost commit -qm one; git worktree add -q ../tree; cat ../tree/link
                    cd ..; cp -a repo copy; stat -c '%%h %%y' copy/hard | cut -c-12; cd /; rm -r "$OLDPWD"
                    """.formatted(folder))).as(folder).isEqualTo("piped\ndb fifo| moved=\n1\n2 2001-01-01");
        }
    }
}
