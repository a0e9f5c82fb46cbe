package dev.bulkhead.server.support;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.server.support.TestClient.Answer;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** A real server with a real client and real VMs. Closing it fails if a process or a scratch file is left. */
public final class Rig implements AutoCloseable {
    private static boolean templateBuilt = Boolean.getBoolean("bulkhead.template-built");

    /** Holds the state folder, the policy and whatever a test mounts. */
    public final Path home;

    public final Path state;

    private final Map<String, String> environment = new HashMap<>();
    private final List<String> flags = new ArrayList<>();
    private List<String> wrapper = List.of();
    private Path jar = ServerProcess.todaysJar();
    private Predicate<String> person;
    private ServerProcess server;
    private TestClient client;

    public Rig() throws IOException {
        home = Files.createTempDirectory("bulkhead-test-").toRealPath();
        state = home.resolve("state");
    }

    public Rig policy(String yaml) throws IOException {
        Path file = Files.writeString(home.resolve("policy.yaml"), yaml);
        return flags.contains("--policy") ? this : flags("--policy", file.toString());
    }

    public Rig flags(String... more) {
        flags.addAll(List.of(more));
        return this;
    }

    /** As {@link ServerProcess.Builder#through}. */
    public Rig through(String... command) {
        wrapper = List.of(command);
        return this;
    }

    /** Runs another build of the server from now on. */
    public Rig jar(Path other) {
        jar = other;
        return this;
    }

    /** Replaces the client of a server that serves HTTP. */
    public void useToken(String token) {
        client.close();
        client = server.connectAs(token);
    }

    /** Lets the client ask. The person accepts the questions that pass the test. */
    public Rig person(Predicate<String> answers) {
        person = answers;
        return this;
    }

    public Rig env(String name, String value) {
        environment.put(name, value);
        return this;
    }

    public Rig start() throws IOException, InterruptedException {
        return start(Transport.STDIO);
    }

    public Rig start(Transport transport) throws IOException, InterruptedException {
        buildTemplate();
        server = builder().start(transport);
        client = server.connect(transport, person);
        return this;
    }

    private void buildTemplate() throws IOException, InterruptedException {
        synchronized (Rig.class) {
            if (!templateBuilt) {
                ServerProcess setup = ServerProcess.builder(state).command("setup");
                assertThat(setup.process().waitFor()).as(setup.stderr().text()).isZero();
                templateBuilt = true;
            }
        }
    }

    public ServerProcess.Builder builder() {
        ServerProcess.Builder builder =
                ServerProcess.builder(state).jar(jar).through(wrapper).flags(flags.toArray(String[]::new));
        environment.forEach(builder::env);
        return builder;
    }

    public ServerProcess server() {
        return server;
    }

    public TestClient client() {
        return client;
    }

    /** What a command printed, and its exit code. */
    public record Ran(int exitCode, String out, String err) {}

    /** Runs a command with the server's flags. */
    public Ran command(String... words) throws IOException, InterruptedException {
        buildTemplate();
        ServerProcess process = builder().command(words);
        Transcript out = process.stdout();
        return new Ran(process.awaitExit(), out.awaitEnd(), process.stderr().awaitEnd());
    }

    /** Takes names and values in turn. */
    public static Map<String, Object> arguments(Object... pairs) {
        Map<String, Object> arguments = new LinkedHashMap<>();
        for (int i = 0; i < pairs.length; i += 2) {
            arguments.put((String) pairs[i], pairs[i + 1]);
        }
        return arguments;
    }

    public Answer call(String tool, Object... pairs) {
        return client.call(tool, arguments(pairs));
    }

    /** The call must not be an error. */
    public JsonNode ok(String tool, Object... pairs) {
        Answer answer = call(tool, pairs);
        assertThat(answer.isError()).as(answer.text()).isFalse();
        return answer.structured();
    }

    /** The call must be an error. Returns its text. */
    public String refused(String tool, Object... pairs) {
        Answer answer = call(tool, pairs);
        assertThat(answer.isError()).as(answer.text()).isTrue();
        assertThat(answer.structured().path("message").asText()).isEqualTo(answer.text());
        return answer.text();
    }

    public Answer execute(String code, Object... pairs) {
        Map<String, Object> arguments = arguments(pairs);
        arguments.put("code", code);
        return client.call("execute", arguments);
    }

    /** The code must end with 0, however long it takes. Returns its standard output, stripped. */
    public String out(String code, Object... pairs) {
        StringBuilder output = new StringBuilder();
        Answer answer = execute(code, pairs);
        output.append(answer.structured().path("stdout").asText());
        while (answer.structured().has("job")) {
            answer = call("job", "id", answer.structured().path("job").asText());
            output.append(answer.structured().path("stdout").asText());
        }
        assertThat(answer.structured().path("exit_code").asInt(-1))
                .as(answer.text())
                .isZero();
        return output.toString().strip();
    }

    /** Follows a job, if the answer has one, to its last answer. */
    public Answer finish(Answer first) {
        Answer answer = first;
        while (answer.structured().has("job")) {
            answer = call("job", "id", answer.structured().path("job").asText());
        }
        return answer;
    }

    /** The process of a tool's VM in a sandbox. */
    public ProcessHandle vm(String sandbox, String tool) {
        for (JsonNode vm : ok("sandbox", "action", "status", "sandbox", sandbox).path("vms")) {
            if (vm.path("tool").asText().equals(tool)) {
                return ProcessHandle.of(vm.path("pid").asLong()).orElseThrow();
            }
        }
        throw new AssertionError(sandbox + " has no " + tool + " VM");
    }

    public List<ProcessHandle> processes() {
        return server.process().descendants().toList();
    }

    /** A sandbox's folder on the host. */
    public Path folder(String sandbox) {
        return files(state.resolve("sandboxes"), 2).stream()
                .filter(path -> path.endsWith(sandbox))
                .findFirst()
                .orElseThrow();
    }

    /** Deletes every sandbox and snapshot, and fails if that leaves a process or a file. */
    public void deleteAll() {
        JsonNode all = ok("sandbox", "action", "list");
        all.path("sandboxes")
                .forEach(sandbox -> ok(
                        "sandbox",
                        "action",
                        "delete",
                        "sandbox",
                        sandbox.path("sandbox").asText()));
        all.path("snapshots")
                .forEach(snapshot -> ok(
                        "sandbox",
                        "action",
                        "delete_snapshot",
                        "snapshot",
                        snapshot.path("snapshot").asText()));
        eventually("no process is left", () -> processes().isEmpty());
        assertThat(files(state.resolve("sandboxes"), 1)).isEmpty();
        assertThat(files(state.resolve("snapshots"), 1)).isEmpty();
        assertThat(files(state.resolve("drafts"), 1)).isEmpty();
        assertThat(files(state.resolve("run"), 3))
                .allMatch(path -> path.getParent().endsWith("run"));
    }

    /** Stops the server as a client would, and fails if it leaves a process or a scratch file. */
    public void stop() throws InterruptedException {
        if (server != null && server.process().isAlive()) {
            List<ProcessHandle> children = processes();
            client.close();
            server.stop();
            awaitGone(children);
            assertThat(files(state.resolve("run"), 1)).isEmpty();
            assertThat(files(state.resolve("drafts"), 1)).isEmpty();
            assertThat(files(state.resolve("sandboxes"), 3))
                    .noneMatch(path -> path.toString().endsWith(".sock"));
            assertThat(server.stderr().awaitEnd()).doesNotContain("\tat dev.bulkhead");
        }
    }

    /** A zombie has no command, and holds nothing. */
    public static void awaitGone(List<ProcessHandle> processes) {
        eventually(
                "these have ended: " + processes,
                () -> processes.stream()
                        .noneMatch(process ->
                                process.isAlive() && process.info().command().isPresent()));
    }

    /** For changes on the host that raise no event. */
    public static void eventually(String what, BooleanSupplier condition) {
        long deadline = System.nanoTime() + ServerProcess.PATIENCE.toNanos();
        while (!condition.getAsBoolean()) {
            assertThat(deadline - System.nanoTime()).as(what).isPositive();
            LockSupport.parkNanos(50_000_000);
        }
    }

    /** Runs a call on a thread of its own. */
    public static <T> CompletableFuture<T> meanwhile(Supplier<T> call) {
        return CompletableFuture.supplyAsync(call, task -> new Thread(task).start());
    }

    public static List<Path> files(Path folder, int depth) {
        if (!Files.exists(folder)) {
            return List.of();
        }
        try (Stream<Path> all = Files.walk(folder, depth)) {
            return all.skip(1).toList();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public void close() throws IOException, InterruptedException {
        try {
            stop();
        } finally {
            Folders.delete(home);
        }
    }
}
