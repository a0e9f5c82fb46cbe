package dev.bulkhead.server.remote;

import com.fasterxml.jackson.databind.ObjectMapper;
import dev.bulkhead.policy.SandboxAction;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.sandbox.store.SandboxName;
import dev.bulkhead.server.auth.ServerToken;
import dev.bulkhead.server.http.WebAddress;
import dev.bulkhead.server.protocol.ToolResult;
import dev.bulkhead.server.transfer.FileAddress;
import java.io.IOException;
import java.io.InputStream;
import java.net.ConnectException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import javax.net.ssl.SSLHandshakeException;

/** The routes of a server that are not MCP. */
public final class RemoteServer {
    static final Duration TO_CONNECT = Duration.ofSeconds(20);
    private static final Duration FOR_AN_ACTION = Duration.ofMinutes(10);
    private static final Duration FOR_AN_UPLOAD = Duration.ofMinutes(61);
    private static final int LARGEST_ANSWER = 32 << 20;
    private static final ObjectMapper JSON = new ObjectMapper();

    /** A file's content, or a folder as a tar archive. Reading fails if it is cut short. */
    public record Download(boolean isFolder, InputStream content) {}

    private record Done(String text, Map<String, Object> fields) {}

    final URI origin;
    final String authorization;
    final HttpClient http = HttpClient.newBuilder()
            .connectTimeout(TO_CONNECT)
            .version(HttpClient.Version.HTTP_1_1)
            .build();

    public RemoteServer(String url, Map<String, String> environment) {
        origin = WebAddress.origin("--url", url);
        if (!WebAddress.isPrivateInTransit(origin)) {
            throw new Fault(
                    Fault.Code.INVALID_ARGUMENT,
                    "--url needs https unless it is on loopback. Plain HTTP would show the token to the network.");
        }
        String token = environment.getOrDefault(ServerToken.VARIABLE, "").strip();
        if (!token.matches("[!-~]+")) {
            throw new Fault(
                    Fault.Code.INVALID_ARGUMENT,
                    "With --url, put a token of that server in " + ServerToken.VARIABLE + ".");
        }
        authorization = "Bearer " + token;
    }

    /** Fails, in the server's own words, if it cannot be reached or refuses the token. */
    public void check() throws IOException, InterruptedException {
        send(request("/api/me")).body().close();
    }

    /** Does one action of the {@code sandbox} tool. {@code query} may have {@code path} and {@code id}. */
    public ToolResult act(SandboxName sandbox, SandboxAction action, Map<String, String> query)
            throws IOException, InterruptedException {
        String fields = query.entrySet().stream()
                .map(field -> field.getKey() + "=" + FileAddress.encode(field.getValue()))
                .collect(Collectors.joining("&"));
        try (InputStream answer = send(request("/v1/sandboxes/" + sandbox + "/" + action.id() + "?" + fields)
                        .POST(HttpRequest.BodyPublishers.noBody()))
                .body()) {
            Done done = JSON.readValue(answer.readNBytes(LARGEST_ANSWER), Done.class);
            return new ToolResult(done.text(), done.fields(), List.of(), false);
        }
    }

    public Download download(FileAddress file) throws InterruptedException {
        HttpResponse<InputStream> response = send(request("/v1/files/" + file.encoded()));
        return new Download(isArchive(response), response.body());
    }

    public boolean isFolder(FileAddress file) throws IOException, InterruptedException {
        HttpResponse<InputStream> response =
                exchange(request("/v1/files/" + file.encoded()).method("HEAD", HttpRequest.BodyPublishers.noBody()));
        response.body().close();
        return response.statusCode() == 200 && isArchive(response);
    }

    private static boolean isArchive(HttpResponse<?> response) {
        return response.headers().allValues("Content-Type").contains("application/x-tar");
    }

    public void upload(Path source, int permissions, FileAddress target) throws IOException, InterruptedException {
        String mode = permissions < 0100 ? "" : "?mode=" + Integer.toOctalString(permissions);
        send(request("/v1/files/" + target.encoded() + mode)
                        .timeout(FOR_AN_UPLOAD)
                        .PUT(HttpRequest.BodyPublishers.ofFile(source)))
                .body()
                .close();
    }

    public void makeFolder(FileAddress target) throws IOException, InterruptedException {
        send(request("/v1/files/" + target.encoded() + "/").PUT(HttpRequest.BodyPublishers.noBody()))
                .body()
                .close();
    }

    private HttpRequest.Builder request(String target) {
        return HttpRequest.newBuilder(URI.create(origin + target))
                .header("Authorization", authorization)
                .timeout(FOR_AN_ACTION);
    }

    private HttpResponse<InputStream> exchange(HttpRequest.Builder request) throws InterruptedException {
        try {
            return http.send(request.build(), HttpResponse.BodyHandlers.ofInputStream());
        } catch (IOException e) {
            throw unreachable(e);
        }
    }

    private HttpResponse<InputStream> send(HttpRequest.Builder request) throws InterruptedException {
        HttpResponse<InputStream> response = exchange(request);
        if (response.statusCode() == 200) {
            return response;
        }
        String unexplained = origin + " answered with status " + response.statusCode() + ". Is it a Bulkhead server?";
        try (InputStream body = response.body()) {
            throw new Fault(
                    Fault.Code.DENIED,
                    JSON.readTree(body.readNBytes(LARGEST_ANSWER))
                            .at("/error/message")
                            .asText(unexplained));
        } catch (IOException e) {
            throw new Fault(Fault.Code.DENIED, unexplained, e);
        }
    }

    Fault unreachable(Throwable cause) {
        String why = cause instanceof ConnectException
                ? "nothing answers there"
                : Objects.requireNonNullElse(cause.getMessage(), cause.toString());
        String mend = cause instanceof SSLHandshakeException
                ? "If its certificate is your company's own, add that to the JDK's trust store."
                : "Check --url, and that the server runs.";
        return new Fault(Fault.Code.STOPPED, "The connection to " + origin + " failed: " + why + ". " + mend, cause);
    }
}
