package dev.bulkhead.server.hosted;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.runtime.fixtures.JsonSamples;
import dev.bulkhead.runtime.host.Hashes;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class PinFormatTest {
    private static final String SAMPLE = """
            {"format": 1, "policy": "policy", "server": "s", "program": "5f",
             "accepted": {"a": {"name": "a"}}, "seen": {"b": {"name": "b", "title": null}}
            """;

    @TempDir
    Path state;

    private Path file() {
        return state.resolve("pins/s-" + Hashes.name(List.of("policy", "s")) + "/pins.json");
    }

    private PinFile pins() {
        return new PinFile(state, "policy", new ToolName("s"));
    }

    @Test
    void pinsAreReadAndWrittenWithTheSameFields() throws Exception {
        String sample = SAMPLE + ", \"seenBy\": [\"red\"]}";
        JsonSamples.put(file(), sample);
        ToolPins read = pins().read().orElseThrow();
        assertThat(read.program()).isEqualTo("5f");
        assertThat(read.accepted()).containsOnlyKeys("a");
        assertThat(read.seen()).containsOnlyKeys("b");
        assertThat(read.seenBy()).containsExactly("red");

        Files.delete(file());
        pins().update(none -> read);
        JsonSamples.assertHolds(file(), sample);
    }

    @Test
    void afterDamageNoToolIsOfferedUntilTheOperatorAcceptsItAgain() throws Exception {
        JsonSamples.put(file(), SAMPLE + "}");
        Map<String, JsonNode> listed = pins().read().orElseThrow().accepted();
        Files.writeString(file(), "{");

        ToolPins seen = pins().update(old -> old.orElseThrow().after("5f", ToolPins.EVERYONE, listed));

        assertThat(seen.offered()).isEmpty();
        assertThat(seen.accepting(seen.changes(name -> true)).offered()).containsOnlyKeys("a");
    }

    @Test
    void pinsThatNameNoTenantConcernAll() throws IOException {
        JsonSamples.put(file(), SAMPLE + "}");
        assertThat(pins().read().orElseThrow().concerns("blue")).isTrue();
    }
}
