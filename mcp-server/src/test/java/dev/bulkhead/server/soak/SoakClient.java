package dev.bulkhead.server.soak;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.bulkhead.server.support.Rig;
import dev.bulkhead.server.support.TestClient;
import dev.bulkhead.server.support.TestClient.Answer;
import java.util.Map;
import java.util.Random;

/** Makes mixed calls to one sandbox. Each reply must hold that call's own word, or what only this sandbox was told. */
final class SoakClient {
    private final TestClient client;
    private final String sandbox;
    private final String identity;
    private final Random random;
    private String written = "";
    private int calls;

    SoakClient(TestClient client, String tenant, String sandbox, long seed) {
        this.client = client;
        this.sandbox = sandbox;
        identity = tenant + "/" + sandbox;
        random = new Random(seed);
    }

    int calls() {
        return calls;
    }

    void visitUntil(int callsInAll) {
        if (calls == 0) {
            output("bash", "ME=" + identity);
            write(identity);
        }
        while (calls < callsInAll) {
            String word = identity + "#" + calls;
            int choice = random.nextInt(100);
            if (choice < 35) {
                assertThat(output("bash", "echo $ME '" + word + "' \"$(<note)\""))
                        .isEqualTo(identity + " " + word + " " + written);
            } else if (choice < 45) {
                assertThat(output("python", "print('" + word + "', open('note').read())"))
                        .isEqualTo(word + " " + written);
            } else if (choice < 65) {
                write(word.repeat(1 + random.nextInt(200)));
            } else if (choice < 85) {
                assertThat(ok("read_file", "path", "note").path("content").asText())
                        .isEqualTo(written);
            } else if (choice < 90) {
                assertThat(ok("sandbox", "action", "status").path("sandbox").asText())
                        .isEqualTo(sandbox);
            } else if (choice < 95) {
                Answer refusal = call("read_file", "path", word);
                assertThat(refusal.structured().path("error").asText()).isEqualTo("not_found");
                assertThat(refusal.text()).contains(word);
            } else if (choice < 99) {
                assertThat(follow(ok("execute", "code", "echo $ME '" + word + "'", "background", true)))
                        .isEqualTo(identity + " " + word);
            } else {
                pause();
            }
        }
    }

    void pause() {
        assertThat(ok("sandbox", "action", "pause").path("state").asText()).isEqualTo("paused");
    }

    void delete() {
        ok("sandbox", "action", "delete");
    }

    private void write(String content) {
        assertThat(ok("write_file", "path", "note", "content", content)
                        .path("size")
                        .asInt())
                .isEqualTo(content.length());
        written = content;
    }

    private String output(String language, String code) {
        return follow(ok("execute", "language", language, "code", code));
    }

    private String follow(JsonNode first) {
        JsonNode result = first;
        StringBuilder output = new StringBuilder(result.path("stdout").asText());
        while (result.has("job")) {
            result = client.call("job", Map.of("id", result.path("job").asText()))
                    .structured();
            output.append(result.path("stdout").asText());
        }
        assertThat(result.path("exit_code").asInt(-1))
                .as("%s: %s", identity, result)
                .isZero();
        return output.toString().strip();
    }

    private JsonNode ok(String tool, Object... pairs) {
        Answer answer = call(tool, pairs);
        assertThat(answer.isError()).as("%s: %s", identity, answer.text()).isFalse();
        return answer.structured();
    }

    private Answer call(String tool, Object... pairs) {
        Map<String, Object> arguments = Rig.arguments(pairs);
        arguments.put("sandbox", sandbox);
        calls++;
        return client.call(tool, arguments);
    }
}
