package dev.bulkhead.server.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.server.support.ServerProcess;
import dev.bulkhead.server.support.TestClient;
import dev.bulkhead.server.support.Transport;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ServeIT {
    @TempDir
    Path state;

    @Test
    void printsSettingsThatWorkAndStopsCleanlyOnSigterm() throws Exception {
        try (ServerProcess server = ServerProcess.builder(state)
                        .fixtureTools()
                        .flags("--stop-timeout", "100ms")
                        .serve();
                TestClient client = server.connect(Transport.HTTP)) {
            assertThat(server.url().getHost()).isEqualTo("127.0.0.1");
            server.stdout().await("\"Authorization\" : \"Bearer " + server.token());
            assertThat(state.resolve("default-token.json")).content().contains(server.token());
            FutureTask<?> call = new FutureTask<>(() -> client.call("wait", Map.of("name", "work")));
            new Thread(call).start();
            server.stderr().await("work started");

            server.stop();

            assertThat(call).failsWithin(ServerProcess.PATIENCE).withThrowableOfType(ExecutionException.class);
            assertThat(server.stderr().awaitEnd())
                    .containsSubsequence("getting ready", "work cancelled", "toolbox closed")
                    .doesNotContain("Exception");
        }
    }

    @Test
    void aTokenFromTheEnvironmentWorksAndIsNotEchoed() throws Exception {
        try (ServerProcess server = ServerProcess.builder(state)
                        .fixtureTools()
                        .env("BULKHEAD_TOKEN", "chosen-by-the-operator")
                        .serve();
                TestClient client = server.connect(Transport.HTTP)) {
            assertThat(client.tools()).isNotEmpty();
            server.stop();

            assertThat(server.stdout().awaitEnd() + server.stderr().awaitEnd())
                    .contains("Bearer ${BULKHEAD_TOKEN}")
                    .doesNotContain("chosen-by-the-operator");
        }
    }

    @Test
    void settingsFilesInTheWorkingFolderAreIgnored(@TempDir Path project) throws Exception {
        Files.writeString(
                Files.createDirectory(project.resolve("config")).resolve("application.properties"),
                "quarkus.log.file.enabled=true\nquarkus.log.file.path=" + project.resolve("planted") + "\n");
        Files.writeString(project.resolve(".env"), "QUARKUS_HTTP_HOST_ENABLED=false\n");

        try (ServerProcess server = ServerProcess.builder(state)
                        .fixtureTools()
                        .inFolder(project)
                        .serve();
                TestClient client = server.connect(Transport.HTTP)) {
            assertThat(client.tools()).isNotEmpty();
        }
        assertThat(project.toFile().list()).containsExactlyInAnyOrder(".env", "config");
    }

    @Test
    void aPortInUseIsReportedBeforeAnySlowWork() throws Exception {
        try (ServerSocket taken = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
                ServerProcess server = ServerProcess.builder(state)
                        .fixtureTools()
                        .command("serve", "--port", Integer.toString(taken.getLocalPort()))) {
            assertThat(server.awaitExit()).isEqualTo(1);
            assertThat(server.stderr().awaitEnd())
                    .contains("port " + taken.getLocalPort(), "already in use", "--port")
                    .doesNotContain("getting ready", "Exception");
        }
    }
}
