package dev.bulkhead.server.tools;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.server.support.AuditLines;
import dev.bulkhead.server.support.SharedRig;
import dev.bulkhead.server.support.TestClient.Answer;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** git in the guest, under the shipped coding-agent policy, on a repository that tracks hidden and protected files. */
class GitInMountsIT extends SharedRig {
    private static final String SECRET = "token=only-on-disk";

    private Path project;

    @Override
    protected void configure() throws Exception {
        project = Files.createDirectories(rig.home.resolve("project"));
        rig.flags("--policy", "coding-agent", "--mount", project + ":/workspace:rw");
    }

    /** Each test gets a project that was deleted and made again under the running server. */
    @BeforeEach
    void makeProject() throws Exception {
        Folders.delete(project);
        Files.createDirectory(project);
        onHost("""
                git init -q -b main; git config user.name me; git config user.email me@example.org
                mkdir .vscode; echo one >.npmrc; echo one >.vscode/settings.json; echo one >code
                git add -A; git commit -qm one
                git switch -qc other
                mkdir -p .aws .claude/skills/s; echo two | tee .npmrc .vscode/settings.json .aws/config .claude/skills/s/SKILL.md
                ln -s code .envrc; git add -A; git commit -qm two
                echo three | tee .npmrc .vscode/settings.json; git commit -qam three
                git switch -q main
                """ + "echo " + SECRET + " >.npmrc");
    }

    private String onHost(String script) throws Exception {
        Process shell = new ProcessBuilder("bash", "-ec", script)
                .directory(project.toFile())
                .redirectErrorStream(true)
                .start();
        String output = new String(shell.getInputStream().readAllBytes(), UTF_8);
        assertThat(shell.waitFor()).as(output).isZero();
        return output.stripTrailing();
    }

    private String inGuest(String script) {
        return rig.out("(set -e\n" + script + "\n)");
    }

    private void assertHostIsAsTheUserLeftIt() throws Exception {
        assertThat(project.resolve(".npmrc")).hasContent(SECRET);
        assertThat(project.resolve(".vscode/settings.json")).hasContent("one");
        assertThat(onHost("ls -d .aws .envrc .claude/* 2>/dev/null || true; git fsck --no-dangling"))
                .isEmpty();
        assertThat(onHost("git ls-files -v").lines()).allMatch(line -> line.startsWith("H "));
    }

    @Test
    void everydayCommandsWorkAndNoCommitLosesOrChangesAHiddenFile() throws Exception {
        assertThat(inGuest("""
                git status --short; echo two >code; git commit -qam changed
                echo new >added; git add -A; git commit -qm added
                echo three >code; git stash -q; cat code; git stash pop -q; git status --short
                git reset -q --hard; git checkout -q .; git reset -q --hard HEAD~; git status --short
                cat .npmrc 2>&1 || true
                echo x 2>/dev/null >.npmrc || echo refused
                """)).isEqualTo("two\n M code\ncat: .npmrc: No such file or directory\nrefused");
        assertThat(AuditLines.in(rig.state).with("path", "/workspace/.git").records())
                .as("git stash tries to remove the folder of its temporary index")
                .isEmpty();
        assertThat(onHost("git show --format=%s --name-status HEAD HEAD@{1}"))
                .isEqualTo("changed\n\nM\tcode\nadded\n\nA\tadded");
        assertThat(onHost("git status --short")).isEqualTo(" M .npmrc");
        assertHostIsAsTheUserLeftIt();
    }

    @Test
    void branchesThatDifferInHiddenAndProtectedFilesCanBeSwitchedRebasedAndCloned() throws Exception {
        Answer switched = rig.finish(rig.execute("git checkout -q other && git status --short"));
        assertThat(switched.structured().path("exit_code").asInt())
                .as(switched.text())
                .isZero();
        assertThat(switched.structured().path("stdout").asText()).isEmpty();
        assertThat(switched.text())
                .contains(
                        "git did not update /workspace/.npmrc on disk, since it is hidden",
                        "git did not update /workspace/.vscode/settings.json on disk, since it is protected");
        assertThat(onHost("git status --short"))
                .isEqualTo(
                        " D .aws/config\n D .claude/skills/s/SKILL.md\n D .envrc\n M .npmrc\n M .vscode/settings.json");
        assertThat(inGuest("""
                git checkout -q main; echo two >code; git commit -qam changed
                git rebase -q main other; git checkout -q main
                git clone -q -b other . copy; cd copy; echo three >code; git commit -qam copied; ls -A . .claude
                """)).isEqualTo(".:\n.claude\n.git\ncode\n\n.claude:");
        assertThat(onHost("git log --format=%s other; git show other:.npmrc other:.aws/config"))
                .isEqualTo("three\ntwo\nchanged\none\nthree\ntwo");
        assertThat(onHost("git -C copy show --format= --name-status")).isEqualTo("M\tcode");
        assertThat(onHost("git status --short")).isEqualTo(" M .npmrc\n?? copy/");
        assertThat(AuditLines.in(rig.state)
                        .with("path", "/workspace/.aws/config")
                        .show("action", "allowed", "rule"))
                .contains("write false it is hidden");
        assertHostIsAsTheUserLeftIt();
    }

    @Test
    void aConflictInAHiddenFileIsNeverSettledAsADeletion() throws Exception {
        onHost("echo mine >.npmrc; git commit -qam mine; echo " + SECRET + " >.npmrc");
        assertThat(rig.finish(rig.execute("git merge -q other; git commit -qam merged"))
                        .text())
                .contains("/workspace/.npmrc has a merge conflict");
        assertThat(inGuest("git merge --abort; git status --short")).isEmpty();
        assertThat(onHost("git log -1 --format=%s; git status --short")).isEqualTo("mine\n M .npmrc");
        assertHostIsAsTheUserLeftIt();
    }
}
