package dev.bulkhead.server.bench;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.bulkhead.server.support.Rig;
import dev.bulkhead.server.support.ServerProcess;
import dev.bulkhead.server.support.Transport;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;

/** Warm calls of the E2B API, each in turn with the same over MCP, to one sandbox. They are sent as the SDKs send them. */
final class E2bCalls {
    private static final ObjectMapper JSON = new ObjectMapper();
    private static final double TARGET = 1.5;

    private final HttpClient client =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    private final String origin;
    private final JsonNode sandbox;

    private E2bCalls(ServerProcess server) throws Exception {
        origin = server.stdout()
                .await("E2B_API_URL=(\\S+) ", ServerProcess.PATIENCE)
                .group(1);
        byte[] request = JSON.writeValueAsBytes(Map.of("templateID", "base", "timeout", 3600));
        sandbox = JSON.readTree(post("/v2/sandboxes", request, "X-API-Key", server.token()));
    }

    static void measure(Figures figures) throws Exception {
        try (Rig rig = new Rig().flags("--e2b-port", "0").start(Transport.HTTP)) {
            E2bCalls e2b = new E2bCalls(rig.server());
            String name = e2b.sandbox.path("sandboxID").asText();
            compare(
                    figures,
                    "E2B: warm commands.run of /bin/true",
                    () -> e2b.runCommand("/bin/true"),
                    () -> rig.out("/bin/true", "sandbox", name));
            compare(
                    figures,
                    "E2B: warm run_code of print(1)",
                    () -> e2b.runCode("print(1)"),
                    () -> rig.out("print(1)", "language", "python", "sandbox", name));
        }
    }

    private static void compare(Figures figures, String what, Samples.Action ours, Samples.Action overMcp)
            throws Exception {
        List<Samples> both = Samples.inTurns(WarmCalls.RUNS, WarmCalls.RUNS, ours, overMcp);
        figures.add(what, "ms", both.get(0), "the same over MCP", both.get(1), TARGET);
    }

    private void runCommand(String line) throws Exception {
        byte[] start = JSON.writeValueAsBytes(
                Map.of("process", Map.of("cmd", "/bin/bash", "args", List.of("-l", "-c", line)), "stdin", false));
        byte[] framed = ByteBuffer.allocate(5 + start.length)
                .put((byte) 0)
                .putInt(start.length)
                .put(start)
                .array();
        assertThat(toPort(49983, "/process.Process/Start", "application/connect+json", framed))
                .contains("exit status 0");
    }

    private void runCode(String code) throws Exception {
        assertThat(toPort(49999, "/execute", "application/json", JSON.writeValueAsBytes(Map.of("code", code))))
                .contains("stdout")
                .doesNotContain("error");
    }

    private String toPort(int port, String path, String type, byte[] body) throws Exception {
        return post(
                path,
                body,
                "Content-Type",
                type,
                "E2b-Sandbox-Id",
                sandbox.path("sandboxID").asText(),
                "E2b-Sandbox-Port",
                Integer.toString(port),
                "X-Access-Token",
                sandbox.path("envdAccessToken").asText());
    }

    private String post(String path, byte[] body, String... headers) throws Exception {
        HttpRequest request = HttpRequest.newBuilder(URI.create(origin + path))
                .headers(headers)
                .POST(HttpRequest.BodyPublishers.ofByteArray(body))
                .build();
        return client.send(request, HttpResponse.BodyHandlers.ofString()).body();
    }
}
