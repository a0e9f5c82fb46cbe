package dev.bulkhead.server.tools;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.server.support.ServerProcess;
import dev.bulkhead.server.support.TestClient;
import dev.bulkhead.server.support.Transport;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** A server over stdio with a policy of the test's own, and calls that wait for their jobs. */
final class InstallBench implements AutoCloseable {
    private final ServerProcess server;
    private final TestClient client;

    /** Servers with one folder and one {@code owner} have the same owner, whatever their policy says. */
    InstallBench(Path folder, String owner, String policy) throws IOException {
        Path file = Files.writeString(folder.resolve(owner + ".yaml"), policy);
        server = ServerProcess.builder(folder.resolve("state"))
                .flags("--policy", file.toString())
                .stdio();
        client = server.connect(Transport.STDIO);
    }

    TestClient.Answer install(String sandbox, String manager, String... packages) {
        return finish("install_package", Map.of("sandbox", sandbox, "manager", manager, "packages", List.of(packages)));
    }

    TestClient.Answer installed(String sandbox, String manager, String... packages) {
        TestClient.Answer answer = install(sandbox, manager, packages);
        assertThat(answer.isError()).as(answer.text()).isFalse();
        return answer;
    }

    String refused(String sandbox, String manager, String... packages) {
        TestClient.Answer answer = install(sandbox, manager, packages);
        assertThat(answer.isError()).as(answer.text()).isTrue();
        return answer.text();
    }

    TestClient.Answer execute(String sandbox, String language, String code) {
        return finish("execute", Map.of("sandbox", sandbox, "language", language, "code", code));
    }

    /** What the code printed. It has to succeed. */
    String output(String sandbox, String language, String code) {
        TestClient.Answer answer = execute(sandbox, language, code);
        assertThat(answer.structured().path("exit_code").asInt(-1))
                .as(answer.text())
                .isZero();
        return answer.structured().path("stdout").asText().strip();
    }

    String description() {
        return client.tools().stream()
                .filter(tool -> tool.path("name").asText().equals("install_package"))
                .findFirst()
                .orElseThrow()
                .path("description")
                .asText();
    }

    private TestClient.Answer finish(String tool, Map<String, Object> arguments) {
        TestClient.Answer answer = client.call(tool, arguments);
        while (answer.structured().has("job")) {
            answer = client.call(
                    "job", Map.of("id", answer.structured().get("job").asText()));
        }
        return answer;
    }

    @Override
    public void close() {
        List<ProcessHandle> machines = server.process().descendants().toList();
        client.close();
        server.close();
        assertThat(machines).allSatisfy(process -> assertThat(process.onExit()).succeedsWithin(ServerProcess.PATIENCE));
    }
}
