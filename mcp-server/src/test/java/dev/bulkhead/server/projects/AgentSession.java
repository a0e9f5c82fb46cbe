package dev.bulkhead.server.projects;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.ObjectMapper;
import dev.bulkhead.runtime.host.Programs;
import dev.bulkhead.server.support.Rig;
import dev.bulkhead.server.support.ServerProcess;
import dev.bulkhead.server.support.TestClient;
import dev.bulkhead.server.support.TestClient.Answer;
import dev.bulkhead.server.support.Transport;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;

/**
 * What a coding agent does with a project that has a bug, over stdio and under the settings that {@code client-config
 * --project} prints. The steps are fixed, and no model chooses them.
 */
final class AgentSession {
    private final Rig rig;
    private final Path project;
    private final String policy;
    private final List<String> questions = new CopyOnWriteArrayList<>();
    private final StringBuilder steps = new StringBuilder();
    private TestClient client;
    private int calls;

    /** {@code steps} gives the seconds of each. */
    record Effort(int calls, Duration time, String steps) {}

    /** What code printed, with the notes, and how it ended. */
    private record Printed(int exitCode, String text) {}

    AgentSession(Rig rig, Path project, String policy) {
        this.policy = policy;
        this.rig = rig;
        this.project = project;
    }

    /** {@code install} may be empty, where the tests' command fetches and builds. {@code passed} is in its output. */
    Effort fix(PlantedBug bug, String install, String test, String passed) throws IOException, InterruptedException {
        Path file = project.resolve(bug.file());
        String right = Files.readString(file);
        assertThat(right).containsOnlyOnce(bug.right());
        String wrong = right.replace(bug.right(), bug.wrong());
        Files.writeString(file, wrong);
        git("init", "-q");
        git("add", "-A");
        git(
                "-c",
                "user.name=Test",
                "-c",
                "user.email=test@example.org",
                "-c",
                "commit.gpgsign=false",
                "commit",
                "-qm",
                "Start");
        // A published archive may have files that its repository ignores.
        String untouched = git("status", "--porcelain", "--ignored");

        try (ServerProcess server = rig.builder().flags(settings()).stdio();
                TestClient connected = server.connect(Transport.STDIO, questions::add)) {
            client = connected;
            long started = System.nanoTime();
            if (!install.isEmpty()) {
                Printed installed = run("install", install);
                assertThat(installed.exitCode()).as(installed.text()).isZero();
            }
            Printed failing = run("failing tests", test);
            assertThat(failing.exitCode()).as(failing.text()).isNotZero();
            assertThat(failing.text()).containsPattern("FAIL|not ok");

            edit(bug);
            Printed passing = run("passing tests", test);
            assertThat(passing.exitCode()).as(passing.text()).isZero();
            assertThat(passing.text()).contains(passed);

            assertThat(git("status", "--porcelain", "--ignored"))
                    .as("the host's folder before the apply")
                    .isEqualTo(untouched);
            reviewAndApply(bug);
            assertThat(file).hasContent(right);
            assertThat(git("status", "--porcelain", "--ignored"))
                    .isEqualTo(("M " + bug.file() + "\n" + untouched).strip());
            return new Effort(calls, Duration.ofNanos(System.nanoTime() - started), steps.toString());
        }
    }

    private void edit(PlantedBug bug) {
        long started = System.nanoTime();
        String search = "git grep -hnF -f - " + bug.file();
        String line = ok("execute", "code", search, "stdin", bug.wrong())
                .structured()
                .path("stdout")
                .asText()
                .split(":", 2)[0];
        assertThat(ok("read_file", "path", bug.file(), "start_line", line, "max_lines", 5)
                        .text())
                .contains(bug.wrong());
        assertThat(ok("edit_file", "path", bug.file(), "old_text", bug.wrong(), "new_text", bug.right())
                        .text())
                .contains(bug.right());
        took("edit", started);
    }

    private void reviewAndApply(PlantedBug bug) {
        long started = System.nanoTime();
        assertThat(ok("sandbox", "action", "changes").text()).contains(bug.file(), bug.right());
        ok("sandbox", "action", "apply", "path", bug.file());
        assertThat(questions).singleElement().asString().contains(bug.file());
        took("review", started);
    }

    /** The flags with which a client would start the server, but for the state folder, which the rig adds. */
    private String[] settings() throws IOException, InterruptedException {
        Rig.Ran printed =
                rig.command("client-config", "claude-code", "--project", project.toString(), "--policy", policy);
        assertThat(printed.exitCode()).as(printed.err()).isZero();
        List<String> words = new ArrayList<>();
        new ObjectMapper()
                .readTree(printed.out())
                .at("/mcpServers/bulkhead/args")
                .forEach(word -> words.add(word.asText()));
        words.remove("stdio");
        int state = words.indexOf("--state-dir");
        words.subList(state, state + 2).clear();
        return words.toArray(String[]::new);
    }

    private Printed run(String step, String code) {
        long started = System.nanoTime();
        Answer answer = ok("execute", "code", code);
        StringBuilder text = new StringBuilder(answer.text());
        while (answer.structured().has("job")) {
            answer = ok("job", "id", answer.structured().path("job").asText(), "until", "end");
            text.append('\n').append(answer.text());
        }
        took(step, started);
        return new Printed(answer.structured().path("exit_code").asInt(-1), text.toString());
    }

    private Answer ok(String tool, Object... pairs) {
        calls++;
        Answer answer = client.call(tool, Rig.arguments(pairs), progress -> {});
        assertThat(answer.isError()).as(answer.text()).isFalse();
        return answer;
    }

    private void took(String step, long started) {
        steps.append(steps.isEmpty() ? "" : ", ")
                .append(step + " "
                        + Duration.ofNanos(System.nanoTime() - started).toSeconds() + " s");
    }

    private String git(String... words) throws InterruptedException {
        List<String> command = new ArrayList<>(List.of("git", "-C", project.toString()));
        command.addAll(List.of(words));
        Programs.Output output = Programs.run(command, true);
        assertThat(output.succeeded()).as(output.text()).isTrue();
        return output.text().strip();
    }
}
