package dev.bulkhead.server.tools;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.runtime.fixtures.TestCa;
import dev.bulkhead.server.support.AuditLines;
import dev.bulkhead.server.support.Rig;
import dev.bulkhead.server.support.SharedRig;
import dev.bulkhead.server.support.TestClient.Answer;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Code runs as root here, and remounts what the guest's kernel would refuse, so that only the host stands in its way. */
class MountsIT extends SharedRig {
    private Path project;
    private Path outside;

    @Override
    protected void configure() throws Exception {
        project = Files.createDirectories(rig.home.resolve("project"));
        outside = Files.writeString(rig.home.resolve("outside"), "untouched");
        Files.createDirectories(project.resolve("nested"));
        Files.createDirectories(project.resolve("conf"));
        Files.writeString(Files.createDirectories(rig.home.resolve("docs")).resolve("guide"), "read me");
        Files.createSymbolicLink(rig.home.resolve("docs-link"), Path.of("docs"));
        Files.writeString(rig.home.resolve("single"), "one");
        Files.writeString(project.resolve(".env"), "KEY=hidden");
        Files.writeString(project.resolve("conf/token"), "a-secret-in-a-file");
        Files.writeString(project.resolve("conf/ca.pem"), new TestCa().pem());
        git("init", "-q", ".");
        git("add", ".env");
        git("init", "-q", "--bare", "deep/er/bare.git");
        rig.policy("""
                defaults:
                  user: root
                  mounts:
                    - {host: project, at: /src, access: read-write, hide: [.env, "*.key", /vault/inner]}
                    - {host: project/nested, at: /nested}
                    - {host: single, at: /etc/single, access: read-write}
                network: {extra-ca: project/conf/ca.pem}
                secrets:
                  TOKEN: {from-file: project/conf/token, hosts: [api.test]}
                """).flags("--mount", rig.home.resolve("docs-link") + ":/docs");
    }

    private String git(String... arguments) throws Exception {
        List<String> command = new ArrayList<>(List.of("git", "-C", project.toString()));
        command.addAll(List.of(arguments));
        Process git = new ProcessBuilder(command).redirectErrorStream(true).start();
        String output = new String(git.getInputStream().readAllBytes(), UTF_8).strip();
        assertThat(git.waitFor()).as(output).isZero();
        return output;
    }

    /** Returns the commands that worked. */
    private String succeeding(String... commands) {
        return rig.out(
                "cd /src; while IFS= read -r c; do (eval \"$c\") >/dev/null 2>&1 && echo \"$c\"; done; true",
                "stdin",
                String.join("\n", commands) + "\n");
    }

    @Test
    void aReadOnlyMountStaysSoAfterRootRemountsIt() {
        assertThat(rig.out("id -u; mount -o remount,bind,rw /docs && cat /docs/guide"))
                .isEqualTo("0\nread me");
        assertThat(succeeding(
                        "echo x >/docs/guide",
                        "touch /docs/new",
                        "rm /docs/guide",
                        "chmod 777 /docs/guide",
                        "mv /docs/guide /docs/b",
                        "truncate -s 0 /docs/guide",
                        "mkdir /docs/d",
                        "ln -s a /docs/l",
                        "touch /src/new",
                        "cd /run/bulkhead/private/shared; ln */guide $(dirname */new)/"))
                .isEqualTo("touch /src/new");
        assertThat(rig.execute("touch /docs/new").text()).contains("/docs is read-only for this tool");
        assertThat(rig.refused("write_file", "path", "/docs/guide", "content", "x"))
                .contains("cannot be written");
        assertThat(rig.home.resolve("docs/guide")).hasContent("read me");
    }

    @Test
    void eachRefusedWriteIsOnRecordOnceUnderItsOwnName() throws Exception {
        Files.writeString(rig.home.resolve("docs/module.py"), "");
        String code = "cd /docs; echo x >guide; mkdir made; rm -f module.py; python3 -c 'import module'";
        assertThat(rig.finish(rig.execute(code)).text()).contains("/docs is read-only for this tool");
        assertThat(AuditLines.in(rig.state)
                        .ofCode(code)
                        .with("type", "file")
                        .with("allowed", false)
                        .show("action", "path"))
                .containsExactly(
                        "write /docs/guide", "mkdir /docs/made", "delete /docs/module.py", "mkdir /docs/__pycache__");
        rig.refused("write_file", "sandbox", "refusals", "path", "/docs/guide", "content", "x");
        rig.refused("write_file", "sandbox", "refusals", "path", "/docs/fresh", "content", "x");
        assertThat(rig.refused("write_file", "sandbox", "refusals", "path", "/src/.git/hooks/new", "content", "x"))
                .contains("/src/.git/hooks is protected")
                .doesNotContain("draft");
        assertThat(AuditLines.in(rig.state)
                        .with("sandbox", "refusals")
                        .with("type", "file")
                        .show("action", "path", "allowed", "rule"))
                .satisfiesExactly(
                        line -> assertThat(line).isEqualTo("write /docs/guide false /docs is read-only for this tool."),
                        line -> assertThat(line).isEqualTo("write /docs/fresh false /docs is read-only for this tool."),
                        line -> assertThat(line)
                                .startsWith("write /src/.git/hooks/new false /src/.git/hooks is protected"));
    }

    @Test
    void aMountedFolderThatIsSwappedForALinkStaysTheOneThatWasMounted() throws Exception {
        Path elsewhere = Files.createDirectories(rig.home.resolve("elsewhere"));
        Files.writeString(elsewhere.resolve("guide"), "outside");
        assertThat(rig.out("cat /docs/guide")).isEqualTo("read me");
        Path away = Files.move(rig.home.resolve("docs"), rig.home.resolve("docs.old"));
        Files.createSymbolicLink(rig.home.resolve("docs"), elsewhere);
        try {
            assertThat(rig.execute("cat /docs/guide").text())
                    .startsWith("read me")
                    .contains("replaced by a link");
            assertThat(rig.ok("read_file", "path", "/docs/guide")
                            .path("content")
                            .asText())
                    .as("in a VM that starts after the swap")
                    .isEqualTo("read me");
            rig.ok("sandbox", "action", "pause");
            assertThat(rig.out("cat /docs/guide")).isEqualTo("read me");
            assertThat(rig.command("policy", "check").err()).contains("a link has since been put there");
        } finally {
            Files.delete(rig.home.resolve("docs"));
            Files.move(away, rig.home.resolve("docs"));
        }
    }

    @Test
    void hiddenNamesCannotBeListedReadCreatedOrReachedByLinkOrRename() throws Exception {
        Files.writeString(Files.createDirectories(project.resolve("vault")).resolve("inner"), "hidden");
        assertThat(rig.out("cd /src; touch plain; ls -A . vault conf"))
                .contains("plain", "ca.pem")
                .doesNotContain(".env", "inner", "token");
        assertThat(succeeding(
                        "cat .env",
                        "cat .ENV",
                        "stat .env",
                        "echo x >.env",
                        "touch a.key",
                        "ln .env copy",
                        "ln -s .env l && cat l",
                        "mv .env shown",
                        "mv plain .env",
                        "ln plain b.key",
                        "mv vault open",
                        "cat vault/inner",
                        "cat conf/token",
                        "rm -r vault",
                        "mv plain moved"))
                .isEqualTo("mv plain moved");
        assertThat(rig.refused("read_file", "path", "/src/.env")).contains("does not exist");
        assertThat(rig.refused("write_file", "path", "/src/.env", "content", "x"))
                .contains("the policy hides");
        assertThat(project.resolve(".env")).hasContent("KEY=hidden");
        assertThat(rig.server().stderr().text()).contains("git tracks that file, so .git still holds");
    }

    @Test
    void linksNeverReachOutsideEvenWhenTheHostSwapsAFolderForOne() throws Exception {
        Files.createSymbolicLink(project.resolve("escape"), outside);
        Files.writeString(Files.createDirectories(project.resolve("swapped")).resolve("outside"), "inside");
        rig.out(
                "cd /src; mkdir t; ln -s " + rig.home
                        + " t/up; tar -cf up.tar -C t up; rm t/up; mkdir t/up; echo x >t/up/outside; tar -rf up.tar -C t up/outside");
        String job = rig.execute(
                        "cd /src/swapped; cat outside; read; cat outside; echo x >outside; echo x >new",
                        "background",
                        true)
                .structured()
                .path("job")
                .asText();
        assertThat(rig.ok("job", "id", job).path("stdout").asText()).isEqualTo("inside");
        Files.move(project.resolve("swapped"), project.resolve("was"));
        Files.createSymbolicLink(project.resolve("swapped"), rig.home);
        assertThat(rig.finish(rig.call("job", "id", job, "action", "input", "input", "\n"))
                        .text())
                .doesNotContain("untouched");
        assertThat(succeeding(
                        "cat escape",
                        "cat ../outside",
                        "cat swapped/outside",
                        "mkdir x && tar -xf up.tar -C x",
                        "readlink escape"))
                .isEqualTo("readlink escape");
        assertThat(rig.refused("read_file", "path", "/src/escape")).doesNotContain("untouched");
        rig.call("write_file", "path", "/src/escape", "content", "x");
        assertThat(outside).hasContent("untouched");
        assertThat(rig.home.resolve("new")).doesNotExist();
    }

    @Test
    void whatWouldRunOnTheHostCannotBeChangedOrReplaced() throws Exception {
        String config = Files.readString(project.resolve(".git/config"));
        assertThat(succeeding(
                        "echo x >>.git/config",
                        "git config core.pager evil",
                        "touch .git/hooks/pre-commit",
                        "echo x >.git/commondir",
                        "touch .git/config.worktree",
                        "ln .git/config alias",
                        "chmod 777 .git/hooks",
                        "mv .git old",
                        "mv .git/hooks .git/h",
                        "rm .git/HEAD",
                        "mv deep shallow",
                        "rm deep/er/bare.git/HEAD",
                        "echo x >>deep/er/bare.git/config",
                        "mkdir objects && touch HEAD",
                        "echo {} >.mcp.json",
                        "echo {} >.MCP.json",
                        "mkdir -p .claude && echo {} >.claude/settings.local.json",
                        "mv .claude c",
                        "mkdir -p v && touch v/mcp.json && mv v .vscode",
                        "ln -s v .cursor",
                        "mkdir -p .github/hooks",
                        "mkdir -p conf/.Claude/Skills",
                        "mkdir .idea",
                        "mkdir -p g/hooks && touch g/hooks/h.json && mv g conf/.github",
                        "touch app.code-workspace",
                        "echo x >conf/ca.pem",
                        "mv conf c2",
                        "rmdir nested",
                        "mv nested n2",
                        "touch .claude/notes.md",
                        "mkdir -p node_modules/p && touch node_modules/p/.mcp.json",
                        "mv node_modules/p p"))
                .isEqualTo("touch .claude/notes.md\nmkdir -p node_modules/p && touch node_modules/p/.mcp.json");
        assertThat(rig.refused("write_file", "path", "/src/.git/config", "content", "x"))
                .contains("is protected", "unprotect: [git]");
        assertThat(project.resolve(".git/config")).hasContent(config);
        assertThat(rig.command("policy", "explain", "--write", "/src/.git/hooks/x")
                        .out())
                .startsWith("No,")
                .contains("git folder");
        assertThat(rig.command("policy", "explain", "--write", "/src/main.c").out())
                .startsWith("Yes,");
    }

    @Test
    void thePolicyAndBulkheadsOwnFoldersAreReadOnlyAndAMountCanLiftTheRest() throws Exception {
        try (Rig own = new Rig()) {
            Path folder = Files.createDirectories(own.home.resolve("project/.git/hooks"))
                    .getParent()
                    .getParent();
            Files.createDirectory(folder.resolve("installation"));
            Path policy = Files.writeString(folder.resolve("policy.yaml"), """
                    defaults:
                      user: root
                      mounts: [{host: ., at: /src, access: rw, unprotect: [git, client-settings]}]
                    """);
            own.flags("--policy", policy.toString())
                    .env("_JAVA_OPTIONS", "-Dbulkhead.home=" + folder.resolve("installation"))
                    .start();
            Answer answer = own.execute(
                    "cd /src; touch .mcp.json .git/hooks/x && echo lifted; echo >>policy.yaml || rm policy.yaml || touch installation/x || echo kept");
            assertThat(answer.text())
                    .startsWith("lifted\nkept")
                    .contains("the policy or a file that it names", "Bulkhead's installation or cache");
        }
    }

    @Test
    void setuidBitsAreDroppedAndNoSocketOrDevicePasses() throws Exception {
        try (ServerSocketChannel socket = ServerSocketChannel.open(StandardProtocolFamily.UNIX)) {
            socket.bind(UnixDomainSocketAddress.of(project.resolve("agent.sock")));
            assertThat(succeeding(
                            "stat agent.sock",
                            "mknod null c 1 3",
                            "mkfifo pipe",
                            "mknod /tmp/null c 1 3",
                            "touch suid && chmod 6755 suid"))
                    .isEqualTo("mkfifo pipe\ntouch suid && chmod 6755 suid");
        }
        assertThat(project.resolve("pipe")).doesNotExist();
        assertThat((int) Files.getAttribute(project.resolve("suid"), "unix:mode") & 07777)
                .isEqualTo(0755);
    }

    @Test
    void gitSqliteMmapLocksModesAndLinksWorkAndTheHostAgrees() throws Exception {
        assertThat(rig.out("""
                set -e; cd /src; mkdir work; cd work
                printf '#!/bin/sh\\necho built\\n' >build; chmod +x build; ln -s build run; ln build again; ./run
                python3 - <<'END'
                import mmap, sqlite3
                db = sqlite3.connect("data.db"); db.execute("pragma journal_mode=wal"); db.execute("create table t(n)")
                db.executemany("insert into t values (?)", [(n,) for n in range(100)]); db.commit()
                print(sqlite3.connect("data.db").execute("select sum(n) from t").fetchone()[0]); db.close()
                with open("mapped", "w+b") as file:
                    file.write(b"......"); file.flush()
                    with mmap.mmap(file.fileno(), 0) as view: view[:] = b"mapped"
                END
                flock build flock -n build true || echo locked
                exec 5<>gone; rm gone; echo unlinked >&5; cat /dev/fd/5
                git init -q; git config user.name me; git add -A; git commit -qm inner; git status --short
                cd ..; echo x >tracked; git add tracked; git commit -qm outer; git switch -qc config-work
                """)).isEqualTo("built\n4950\nlocked\nunlinked");
        assertThat(project.resolve("work/mapped")).hasContent("mapped");
        assertThat(project.resolve("work/build")).isExecutable();
        assertThat(Files.readSymbolicLink(project.resolve("work/run"))).isEqualTo(Path.of("build"));
        assertThat(git("-C", "work", "status", "--short")).isEmpty();
        assertThat(git("log", "--format=%s")).isEqualTo("outer");
    }

    @Test
    void anEditOnTheHostShowsInTheNextCallAlsoForASingleFile() throws Exception {
        Path file = Files.writeString(
                Files.createDirectories(project.resolve("edits")).resolve("a"), "old");
        assertThat(rig.out("cd /src/edits; cat a /etc/single; ls; test ! -e b")).isEqualTo("oldonea");
        var time = Files.getLastModifiedTime(file);
        Files.setLastModifiedTime(Files.writeString(file, "new"), time);
        Files.writeString(file.resolveSibling("b"), "+");
        Files.move(
                Files.writeString(rig.home.resolve("draft"), "two"),
                rig.home.resolve("single"),
                StandardCopyOption.ATOMIC_MOVE);
        assertThat(rig.out("cat a b /etc/single; ls")).isEqualTo("new+twoa\nb");
        rig.ok("write_file", "path", "/etc/single", "content", "3");
        assertThat(rig.home.resolve("single")).hasContent("3");
    }
}
