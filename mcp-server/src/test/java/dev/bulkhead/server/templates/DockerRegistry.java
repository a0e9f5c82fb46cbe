package dev.bulkhead.server.templates;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.runtime.fixtures.FixtureImage;
import dev.bulkhead.server.support.ServerProcess;
import dev.bulkhead.server.support.Transcript;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;

/** Debian's docker-registry, on a free port of loopback. */
final class DockerRegistry implements AutoCloseable {
    private final HttpClient client = HttpClient.newHttpClient();
    private final Process process;
    private final String origin;

    DockerRegistry(Path folder) throws IOException, InterruptedException {
        Path settings = Files.writeString(
                folder.resolve("registry.yml"),
                "{version: 0.1, storage: {filesystem: {rootdirectory: '" + folder.resolve("registry")
                        + "'}}, http: {addr: '127.0.0.1:0'}}");
        process = new ProcessBuilder("docker-registry", "serve", settings.toString())
                .redirectErrorStream(true)
                .start();
        origin = "http://"
                + new Transcript(process.getInputStream())
                        .await("listening on (127.0.0.1:\\d+)\\D", ServerProcess.PATIENCE)
                        .group(1);
    }

    /** Returns the image's reference. */
    String push(String name, FixtureImage image) throws IOException, InterruptedException {
        for (Map.Entry<String, byte[]> blob : image.blobs.entrySet()) {
            String upload = send("POST", origin + "/v2/" + name + "/blobs/uploads/", "a/b", new byte[0]);
            send("PUT", upload + "&digest=" + blob.getKey(), "application/octet-stream", blob.getValue());
        }
        send("PUT", origin + "/v2/" + name + "/manifests/1", FixtureImage.MANIFEST_TYPE, image.manifest);
        return origin + "/" + name + ":1";
    }

    private String send(String method, String url, String type, byte[] body) throws IOException, InterruptedException {
        HttpResponse<String> response = client.send(
                HttpRequest.newBuilder(URI.create(url))
                        .version(HttpClient.Version.HTTP_1_1)
                        .header("Content-Type", type)
                        .method(method, HttpRequest.BodyPublishers.ofByteArray(body))
                        .build(),
                HttpResponse.BodyHandlers.ofString());
        assertThat(response.statusCode()).as(response.body()).isBetween(201, 202);
        return response.headers().firstValue("Location").orElse("");
    }

    @Override
    public void close() {
        process.destroyForcibly().onExit().join();
    }
}
