package dev.bulkhead.runtime.registry;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.loader.PolicyLoader;
import dev.bulkhead.runtime.egress.Egress;
import dev.bulkhead.runtime.fixtures.SocketConnection;
import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.runtime.secrets.SecretStore;
import dev.bulkhead.runtime.templates.Template;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Map;

/** One server's cache with one session, which listens on loopback in a guest's place. */
final class CacheFixture implements AutoCloseable {
    private static final HttpClient CLIENT =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

    final PackageCache cache;
    final CacheSession session;
    private final Egress egress;
    private final ServerSocket listener = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());

    /** The policy has to name each registry that the test uses. */
    CacheFixture(Path folder, String yaml) throws IOException {
        this(folder, yaml, template(folder, URI.create("http://unused.invalid")));
    }

    CacheFixture(Path folder, String yaml, Template template) throws IOException {
        Policy policy = PolicyLoader.load(Files.writeString(folder.resolve("policy.yaml"), "version: 1\n" + yaml));
        egress = new Egress(policy, new SecretStore(policy, Map.of()));
        cache = new PackageCache(policy, egress, folder);
        session = cache.open(template);
        Threads.start("cache-fixture", () -> {
            try {
                while (true) {
                    SocketConnection connection = SocketConnection.of(listener.accept());
                    Threads.start("cache-fixture", () -> session.accept(connection));
                }
            } catch (IOException closed) {
                // The test has ended.
            }
        });
    }

    static Template template(Path folder, URI registry) {
        return new Template(
                "id",
                "test",
                folder,
                Instant.EPOCH,
                registry,
                registry,
                Map.of("trixie", registry, "trixie-security", registry));
    }

    String url(String path) {
        return "http://127.0.0.1:" + listener.getLocalPort() + path;
    }

    /** {@code headers} are names and values in turn. */
    HttpResponse<byte[]> send(String method, String path, String... headers) throws IOException, InterruptedException {
        HttpRequest.Builder request =
                HttpRequest.newBuilder(URI.create(url(path))).method(method, HttpRequest.BodyPublishers.noBody());
        return CLIENT.send(
                (headers.length == 0 ? request : request.headers(headers)).build(),
                HttpResponse.BodyHandlers.ofByteArray());
    }

    HttpResponse<byte[]> get(String path, String... headers) throws IOException, InterruptedException {
        return send("GET", path, headers);
    }

    String problems() {
        return String.join("\n", session.drainProblems());
    }

    @Override
    public void close() throws IOException {
        listener.close();
        cache.close();
        egress.close();
    }
}
