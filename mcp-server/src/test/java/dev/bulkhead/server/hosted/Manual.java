package dev.bulkhead.server.hosted;

import dev.bulkhead.server.support.ServerProcess;
import dev.bulkhead.server.support.TestClient;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.regex.Pattern;

/** The examples of docs/custom-tools.md, which the tests run with only their hosts changed. */
final class Manual {
    private Manual() {}

    /** The example that has this top-level key. */
    static String example(String key) throws IOException {
        return Pattern.compile("```yaml\n(.*?)```", Pattern.DOTALL)
                .matcher(Files.readString(ServerProcess.checkout().resolve("docs/custom-tools.md")))
                .results()
                .map(block -> block.group(1))
                .filter(yaml -> yaml.lines().anyMatch((key + ":")::equals))
                .findFirst()
                .orElseThrow();
    }

    static List<String> toolNames(TestClient client) {
        return client.tools().stream().map(tool -> tool.path("name").asText()).toList();
    }
}
