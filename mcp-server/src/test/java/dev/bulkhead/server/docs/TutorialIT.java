package dev.bulkhead.server.docs;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.bulkhead.server.support.Rig;
import dev.bulkhead.server.support.ServerProcess;
import dev.bulkhead.server.support.StatelessClient;
import dev.bulkhead.server.support.TestClient;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Types docs/tutorial.md into one shell, with the build under test in place of the launcher. A block of {@code sh} must
 * succeed. In a block of {@code console}, each command after a {@code $} must print what follows it.
 */
class TutorialIT {
    private static final String END_OF_STEP = "-- end of step --";
    // A first set-up may have to build the template.
    private static final int PATIENCE_MINUTES = 15;

    @TempDir
    Path home;

    private record Step(String script, String shown) {
        /** An ellipsis stands for part of a line, or for any lines if it is alone on its own. */
        String pattern() {
            return shown.lines()
                    .map(line -> line.equals(Page.ELLIPSIS)
                            ? "(?:.*\n)*"
                            : Stream.of(line.split(Page.ELLIPSIS, -1))
                                    .map(Pattern::quote)
                                    .collect(joining(".*", "", "\n")))
                    .collect(joining());
        }
    }

    private static List<Step> steps(Page.Block block) {
        return switch (block.language()) {
            case "sh" -> List.of(new Step("set -e\n" + block.text() + "set +e", Page.ELLIPSIS));
            case "console" ->
                Stream.of(block.text().split("(?m)^\\$ "))
                        .skip(1)
                        .map(step -> step.split("\n", 2))
                        .map(step -> new Step(step[0], step[1]))
                        .toList();
            default -> List.of();
        };
    }

    private static List<Step> tutorial() {
        return Page.read("docs/tutorial.md").blocks().stream()
                .flatMap(block -> steps(block).stream())
                .toList();
    }

    @Test
    void theReadmesSessionIsTakenFromTheTutorial() {
        List<Step> session = Page.read("README.md").blocks().stream()
                .filter(block -> block.language().equals("console"))
                .flatMap(block -> steps(block).stream())
                .map(step -> new Step(step.script().replaceFirst("^\\./", ""), step.shown()))
                .toList();
        assertThat(session).isNotEmpty().isSubsetOf(tutorial());
    }

    @Test
    void itsCommandsPrintWhatItShowsAndItsSettingsStartAServerThatWorksOnTheProject() throws Exception {
        List<Step> steps = tutorial();
        String transcript = type(steps);
        String[] printed = transcript.split(END_OF_STEP + "\n", -1);
        assertThat(printed).as(transcript).hasSize(steps.size() + 1);
        for (int i = 0; i < steps.size(); i++) {
            assertThat(printed[i]).as(transcript).matches(steps.get(i).pattern());
        }

        Path project = home.resolve("bulkhead-demo");
        Process server = startAsAClientWould(project.resolve(".mcp.json"));
        try (TestClient client = StatelessClient.overStdio(server, null)) {
            TestClient.Answer answer =
                    client.call("execute", Map.of("code", "echo scone,5 >>sales.csv; cat total.txt .env"));
            assertThat(answer.structured().path("stdout").asText())
                    .as(answer.text())
                    .isEqualTo("7\n");
            assertThat(answer.structured().path("stderr").asText()).contains(".env: No such file");
            assertThat(project.resolve("sales.csv")).content().endsWith("scone,5\n");
        } finally {
            List<ProcessHandle> children = server.descendants().toList();
            server.toHandle().destroy();
            awaitEnd(server);
            Rig.awaitGone(children);
        }
    }

    private String type(List<Step> steps) throws IOException, InterruptedException {
        Path script = Files.writeString(
                home.resolve("typed.sh"),
                steps.stream()
                        .map(step -> step.script() + "\necho '" + END_OF_STEP + "'\n")
                        .collect(joining()));
        Path transcript = home.resolve("transcript");
        Process shell = atHome(List.of("bash", script.toString()))
                .directory(checkout().toFile())
                .redirectErrorStream(true)
                .redirectOutput(transcript.toFile())
                .start();
        shell.getOutputStream().close();
        awaitEnd(shell);
        return Files.readString(transcript);
    }

    /** A folder whose {@code bulkhead} runs the build under test, and which client settings therefore name. */
    private Path checkout() throws IOException {
        Path checkout = Files.createDirectory(home.resolve("bulkhead"));
        Path launcher = Files.writeString(checkout.resolve("bulkhead"), """
                #!/bin/sh
                exec "$TEST_JDK/bin/java" -XX:+UseSerialGC -XX:TieredStopAtLevel=1 $TEST_JVM_FLAG \\
                  -Xlog:disable -Xlog:all=warning:stderr \\
                  --enable-native-access=ALL-UNNAMED --add-opens=java.base/java.lang=ALL-UNNAMED \\
                  "-Dbulkhead.home=$HOME/bulkhead" -cp "$TEST_JAR" dev.bulkhead.server.cli.Main "$@"
                """);
        Files.setPosixFilePermissions(launcher, PosixFilePermissions.fromString("rwx------"));
        return checkout;
    }

    private Process startAsAClientWould(Path settings) throws IOException {
        JsonNode entry = new ObjectMapper().readTree(settings.toFile()).at("/mcpServers/bulkhead");
        List<String> command = new ArrayList<>(List.of(entry.path("command").asText()));
        entry.path("args").forEach(argument -> command.add(argument.asText()));
        return atHome(command).redirectError(ProcessBuilder.Redirect.INHERIT).start();
    }

    /** Everything but the cache of templates is the test's own. */
    private ProcessBuilder atHome(List<String> command) {
        ProcessBuilder builder = new ProcessBuilder(command).directory(home.toFile());
        Map<String, String> environment = builder.environment();
        if (!environment.getOrDefault("XDG_CACHE_HOME", "").startsWith("/")) {
            environment.put(
                    "XDG_CACHE_HOME", environment.getOrDefault("HOME", System.getProperty("user.home")) + "/.cache");
        }
        environment.remove("XDG_STATE_HOME");
        environment.putAll(Map.of(
                "HOME", home.toString(),
                "LC_ALL", "C.UTF-8",
                "TEST_JDK", System.getProperty("java.home"),
                "TEST_JVM_FLAG", Runtime.version().feature() >= 23 ? "--sun-misc-unsafe-memory-access=allow" : "",
                "TEST_JAR", ServerProcess.todaysJar().toString()));
        return builder;
    }

    private static void awaitEnd(Process process) throws InterruptedException {
        if (!process.waitFor(PATIENCE_MINUTES, TimeUnit.MINUTES)) {
            process.descendants().forEach(ProcessHandle::destroyForcibly);
            process.destroyForcibly();
            throw new AssertionError("It did not end: " + process);
        }
    }
}
