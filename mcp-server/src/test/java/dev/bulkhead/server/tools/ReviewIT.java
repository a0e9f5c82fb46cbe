package dev.bulkhead.server.tools;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.bulkhead.runtime.host.StdioSandboxNames;
import dev.bulkhead.runtime.review.ReviewFolder;
import dev.bulkhead.server.support.Rig;
import dev.bulkhead.server.support.ServerProcess;
import dev.bulkhead.server.support.SharedRig;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class ReviewIT extends SharedRig {
    private static final String GIT = "git -c user.name=test -c user.email=test@localhost";

    private final List<String> questions = new CopyOnWriteArrayList<>();
    private volatile Predicate<String> answer;
    private Path project;

    @Override
    protected void configure() throws Exception {
        project = Files.createDirectory(rig.home.resolve("project"));
        rig.policy("defaults: {mounts: [{host: project, at: /src, access: review, hide: [.env]}]}")
                .person(question -> questions.add(question) && answer.test(question));
    }

    @BeforeEach
    void makeProject() throws Exception {
        questions.clear();
        answer = question -> true;
        host("""
                find . -mindepth 1 -delete
                mkdir -p lib/deep old; seq 1 20 >lib/a.txt; echo b >lib/deep/b.txt; seq 100 120 >old/moved.txt
                echo gone >gone.txt; echo run >run.sh; printf 'build/\\n*.log\\n' >.gitignore; echo kept >kept.log
                echo secret >.env; printf 'a\\0b' >image.bin; ln -s lib/a.txt link
                git init -q; git add -f .gitignore lib old gone.txt run.sh kept.log image.bin link
                %s commit -qm first
                """.formatted(GIT));
    }

    private String host(String script) throws Exception {
        Process shell = new ProcessBuilder("bash", "-ec", script)
                .directory(project.toFile())
                .redirectErrorStream(true)
                .start();
        String output = new String(shell.getInputStream().readAllBytes(), UTF_8);
        assertThat(shell.waitFor()).as(output).isZero();
        return output.strip();
    }

    private List<String> changes(Object... more) {
        Object[] pairs =
                Stream.concat(Stream.of("action", "changes"), Stream.of(more)).toArray();
        return rig.ok("sandbox", pairs)
                .path("changes")
                .valueStream()
                .map(change -> change.path("change").asText() + " "
                        + change.path("path").asText())
                .toList();
    }

    @Test
    void everyKindOfChangeIsShownAsAPatchAndReachesTheHostOnlyWhenAPersonAgrees() throws Exception {
        String tree =
                "find . -name .git -prune -o -name build -prune -o -name .env -o -type l -printf '%p %l\\n' -o -type f"
                        + " -printf '%p %m ' -exec cksum {} \\; | LC_ALL=C sort";
        String before = host(tree);
        rig.out("""
                cd /src; sed -i 's/^7$/seven/' lib/a.txt; rm gone.txt; chmod +x run.sh; mv old new; echo more >>new/moved.txt
                printf 'c\\0d' >image.bin; ln -sfn run.sh link; rm -r lib/deep; echo file >lib/deep; echo 2 >>kept.log
                printf 'caf\\351\\r\\nno end' >'naïve "name"'; : >empty; mkdir build; touch build/{1,2}.o
                git status --short >/dev/null
                """);
        rig.ok("write_file", "path", "/src/written.txt", "content", "by write_file\n");
        assertThat(rig.ok("read_file", "path", "/src/lib/deep").path("content").asText())
                .isEqualTo("file\n");
        assertThat(host(tree)).isEqualTo(before);
        assertThat(changes())
                .containsExactly(
                        "added /src/empty",
                        "removed /src/gone.txt",
                        "changed /src/image.bin",
                        "changed /src/kept.log",
                        "changed /src/lib/a.txt",
                        "removed /src/lib/deep/b.txt",
                        "added /src/lib/deep",
                        "changed /src/link",
                        "added /src/naïve \"name\"",
                        "renamed /src/new/moved.txt",
                        "changed /src/run.sh",
                        "added /src/written.txt");
        assertThat(rig.call("sandbox", "action", "changes").text())
                .contains(
                        "-7\n+seven\n", "(mode 755)", "binary, 3 bytes", "2 files and folders with 0 bytes, in build/")
                .doesNotContain("1.o", ".git ");

        String inGuest = rig.out("cd /src; " + tree);
        ServerProcess diff = rig.builder().command("sandbox", "diff", "default");
        Files.copy(diff.process().getInputStream(), rig.home.resolve("patch"), StandardCopyOption.REPLACE_EXISTING);
        assertThat(diff.awaitExit()).isZero();
        assertThat(host("rm -rf ../copy; cp -a . ../copy; cd ../copy; git apply --whitespace=nowarn ../patch; " + tree))
                .isEqualTo(inGuest);

        answer = question -> false;
        assertThat(rig.refused("sandbox", "action", "apply")).contains("the person said no");
        assertThat(questions.get(0)).contains("removed /src/gone.txt", "| +seven");
        assertThat(host(tree)).isEqualTo(before);
        answer = question -> true;
        rig.ok("sandbox", "action", "apply");
        assertThat(host(tree)).isEqualTo(inGuest);
        assertThat(host("ls -A")).doesNotContain("build", "old", "bulkhead");
        assertThat(changes()).isEmpty();

        host("echo later >lib/a.txt; echo back >gone.txt");
        assertThat(rig.out("cat lib/a.txt gone.txt; ls build")).isEqualTo("later\nback\n1.o\n2.o");
    }

    @Test
    void aFileThatTheHostChangedTooIsAConflictAndOtherPathsCanStillBeAppliedOrDiscarded() throws Exception {
        rig.out("cd /src; echo mine >lib/a.txt; echo mine >run.sh; echo mine >both; rm -r old; touch gone.txt");
        host("echo theirs >lib/a.txt; echo theirs >both; echo theirs >old/added; echo theirs >gone.txt");
        assertThat(rig.refused("sandbox", "action", "apply"))
                .contains("Nothing was applied", "/src/lib/a.txt", "/src/both", "/src/old/added")
                .doesNotContain("gone.txt");
        assertThat(questions).isEmpty();
        assertThat(rig.command("sandbox", "apply", "default").exitCode()).isEqualTo(1);
        assertThat(host("cat lib/a.txt run.sh")).isEqualTo("theirs\nrun");

        rig.ok("sandbox", "action", "apply", "path", "run.sh");
        rig.ok("sandbox", "action", "discard", "path", "/src/old/added");
        assertThat(host("cat run.sh")).isEqualTo("mine");
        assertThat(rig.out("ls old; cat gone.txt")).isEqualTo("added\ntheirs");
        assertThat(changes())
                .containsExactly("changed /src/both", "changed /src/lib/a.txt", "removed /src/old/moved.txt");
        assertThat(rig.refused("sandbox", "action", "discard", "path", "/etc")).contains("no mount under review");
        rig.ok("sandbox", "action", "discard");
        assertThat(rig.out("cat lib/a.txt; ls old")).isEqualTo("theirs\nadded\nmoved.txt");
    }

    @Test
    void onlyWhatWasShownIsApplied() throws Exception {
        rig.out("echo shown >/src/file");
        Path kept = ReviewFolder.in(rig.folder(storedName()).resolve("reviews"))
                .get(0)
                .upper()
                .resolve("file");
        answer = question -> {
            try {
                return Files.exists(Files.writeString(kept, question.contains("+shown") ? "swapped\n" : "again\n"));
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        };
        assertThatThrownBy(() -> rig.ok("sandbox", "action", "apply"))
                .hasMessageMatching("(?s).*(requestState|files changed).*");
        assertThat(rig.command("sandbox", "diff", "default").out()).contains("+swapped");
        rig.out("echo unseen >/src/file");
        assertThat(rig.command("sandbox", "apply", "default").err()).contains("no longer those that were shown");
        assertThat(project.resolve("file")).doesNotExist();
    }

    private String storedName() {
        return Rig.files(rig.state.resolve("sandboxes"), 2).stream()
                .map(path -> path.getFileName().toString())
                .filter(name -> StdioSandboxNames.means("default", name))
                .findFirst()
                .orElseThrow();
    }

    @Test
    void hiddenAndProtectedFilesStaySoAndCommitsStayInTheSandbox() throws Exception {
        host("echo inner >lib/.env");
        assertThat(rig.execute("""
                        cd /src; cat .env; echo x >.env; echo x >.git/hooks/pre-commit; mkdir -p .vscode; echo x >.vscode/tasks.json
                        mv lib lib2; echo new >>run.sh; %s commit -qm second run.sh; git log --format=%%s
                        """.formatted(GIT)).text())
                .contains("second\nfirst", "Read-only file system")
                .doesNotContain("secret");
        assertThat(rig.call("sandbox", "action", "changes").text())
                .contains("/src/.git is never applied", "renamed /src/lib2/a.txt")
                .doesNotContain(".env", "inner", "tasks.json");
        rig.ok("sandbox", "action", "apply");
        assertThat(host("cat .env lib/.env; git log --format=%s; ls -A lib2"))
                .isEqualTo("secret\ninner\nfirst\na.txt\ndeep");
    }

    @Test
    void forksCarryTheirOwnChangesAndTheirOpenFiles() throws Exception {
        rig.out(
                "import os; os.chdir('/src'); os.mkdir('made'); os.chdir('made'); log = open('../run.sh', 'a', buffering=1)",
                "language",
                "python");
        rig.ok("sandbox", "action", "fork", "to", "other");
        rig.out("log.write('other\\n'); open('here', 'w').close()", "language", "python", "sandbox", "other");
        rig.out("log.write('first\\n')", "language", "python");
        assertThat(changes("sandbox", "other")).containsExactly("added /src/made/here", "changed /src/run.sh");
        rig.ok("sandbox", "action", "apply");
        assertThat(host("cat run.sh")).isEqualTo("run\nfirst");
        assertThat(rig.refused("sandbox", "action", "apply", "sandbox", "other"))
                .contains("conflict");

        rig.out("log.write('still open\\n')", "language", "python");
        rig.ok("sandbox", "action", "apply");
        assertThat(host("cat run.sh")).isEqualTo("run\nfirst\nstill open");
    }

    @Test
    void aClientThatCannotAskIsGivenACommandAndChangesOutlastTheServerAndTheirExpiry() throws Exception {
        try (Rig plain =
                new Rig().flags("--mount", project + ":/workspace:review").start()) {
            plain.out("echo new >file; echo scratch >/tmp/file");
            String refusal = plain.refused("sandbox", "action", "apply");
            Matcher command = Pattern.compile("`bulkhead (sandbox apply (\\S+) --id \\w+)`")
                    .matcher(refusal);
            assertThat(command.find()).as(refusal).isTrue();
            plain.stop();
            assertThat(plain.server().stderr().awaitEnd()).contains("bulkhead sandbox diff " + command.group(2));

            Path manifest = plain.folder(command.group(2)).resolve("sandbox.json");
            Files.writeString(manifest, Files.readString(manifest).replaceFirst("(\"expires\" : \")\\d{4}", "$12000"));
            plain.start();
            Rig.eventually("it has expired", () -> Files.notExists(manifest.resolveSibling("tmp/file")));
            assertThat(plain.refused("sandbox", "action", "status", "sandbox", command.group(2)))
                    .contains("expired", "unapplied changes", "kept");
            assertThat(plain.call("sandbox", "action", "changes").text()).contains("No changes", command.group(2));

            ServerProcess apply =
                    ServerProcess.builder(plain.state).command(command.group(1).split(" "));
            assertThat(apply.awaitExit()).as(apply.stderr().text()).isZero();
            assertThat(project.resolve("file")).hasContent("new");
            assertThat(plain.command("audit", "show", "--type", "file", "--json")
                            .out())
                    .contains("\"applied\"");
        }
    }
}
