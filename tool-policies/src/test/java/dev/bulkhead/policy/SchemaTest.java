package dev.bulkhead.policy;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.dataformat.yaml.YAMLMapper;
import com.networknt.schema.JsonSchema;
import com.networknt.schema.JsonSchemaFactory;
import com.networknt.schema.SpecVersion;
import dev.bulkhead.policy.loader.PolicyLoader;
import dev.bulkhead.policy.values.PolicyException;
import dev.bulkhead.policy.values.ToolName;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The schema and the manual against the loader, which is the authority. */
class SchemaTest {
    private static final ObjectMapper YAML = new YAMLMapper();
    private static final JsonSchema SCHEMA =
            JsonSchemaFactory.getInstance(SpecVersion.VersionFlag.V7).getSchema(PolicyLoader.schema());
    private static final Pattern VALID = Pattern.compile("Valid (?:keys|values): (.*)");

    private final JsonNode everyKey;

    SchemaTest() throws IOException {
        everyKey = YAML.readTree(Path.of("src/test/resources/every-key.yaml").toFile());
    }

    /** Calls back for each value of the sample, with its place and its part of the schema. */
    private static void walk(JsonNode value, String pointer, JsonNode rough, BiConsumer<String, JsonNode> visit) {
        JsonNode schema = resolve(rough, value);
        visit.accept(pointer, schema);
        if (value.isArray()) {
            IntStream.range(0, value.size())
                    .forEach(i -> walk(value.get(i), pointer + "/" + i, schema.path("items"), visit));
        }
        value.properties()
                .forEach(entry -> walk(
                        entry.getValue(),
                        pointer + "/" + entry.getKey(),
                        schema.has("properties")
                                ? schema.get("properties").path(entry.getKey())
                                : schema.path("additionalProperties"),
                        visit));
    }

    private static JsonNode resolve(JsonNode schema, JsonNode value) {
        if (schema.has("$ref")) {
            return resolve(SCHEMA.getSchemaNode().at(schema.get("$ref").asText().substring(1)), value);
        }
        return schema.has("anyOf") ? resolve(schema.get("anyOf").get(value.isContainerNode() ? 1 : 0), value) : schema;
    }

    private JsonNode with(String pointer, Object value) {
        JsonNode copy = everyKey.deepCopy();
        int slash = pointer.lastIndexOf('/');
        JsonNode parent = copy.at(pointer.substring(0, slash));
        JsonNode changed = YAML.valueToTree(value);
        if (parent instanceof ArrayNode list) {
            list.set(Integer.parseInt(pointer.substring(slash + 1)), changed);
        } else {
            ((ObjectNode) parent).set(pointer.substring(slash + 1), changed);
        }
        return copy;
    }

    private static Optional<String> loaderError(JsonNode document) {
        try {
            Policies.load(document.toString());
            return Optional.empty();
        } catch (PolicyException e) {
            return Optional.of(e.getMessage());
        }
    }

    private List<String> keysThatTheLoaderTakes(String pointer) {
        Matcher valid = VALID.matcher(loaderError(with(pointer + "/zzz", 1)).orElseThrow());
        assertThat(valid.find()).isTrue();
        return List.of(valid.group(1).split(", ", -1));
    }

    @Test
    void everyMapHasTheSameKeysInLoaderSchemaAndManual() throws IOException {
        String manual =
                Files.readString(Path.of("../docs/policy.md")) + Files.readString(Path.of("../docs/custom-tools.md"));
        List<String> checked = new ArrayList<>();
        walk(everyKey, "", SCHEMA.getSchemaNode(), (pointer, schema) -> {
            if (schema.has("properties")) {
                List<String> keys = keysThatTheLoaderTakes(pointer);
                assertThat(schema.get("properties").fieldNames())
                        .toIterable()
                        .as(pointer)
                        .containsExactlyInAnyOrderElementsOf(keys);
                assertThat(SCHEMA.validate(with(pointer + "/zzz", 1))).isNotEmpty();
                assertThat(keys).allMatch(key -> manual.contains(key + "`"), "is in the manual");
                checked.add(pointer);
            }
        });
        assertThat(checked)
                .contains(
                        "",
                        "/tools/execute/egress/allow/2",
                        "/secrets/API_TOKEN",
                        "/network/proxy",
                        "/custom-tools/report/arguments/title",
                        "/servers/tracker/env/TRACKER_TOKEN",
                        "/defaults/mounts/0");
    }

    @Test
    void bothTakeTheSameNumbersAndChoices() {
        List<JsonNode> documents = new ArrayList<>();
        walk(everyKey, "", SCHEMA.getSchemaNode(), (pointer, schema) -> {
            if (schema.has("minimum")) {
                int least = schema.get("minimum").asInt();
                int most = schema.get("maximum").asInt();
                IntStream.of(least - 1, least, most, most + 1).forEach(number -> documents.add(with(pointer, number)));
            }
            // Which other keys may stand beside an 'inject' or a 'type' is for the loader alone to say.
            if (schema.has("enum") && !pointer.matches(".*/([0-9]+|inject|type)")) {
                schema.get("enum").forEach(choice -> documents.add(with(pointer, choice)));
                Stream.of("zzz", "none", "read-write", "process")
                        .forEach(choice -> documents.add(with(pointer, choice)));
            }
        });
        for (Object text : List.of("512MB", "512Mi", "1.5 GiB", "90s", "1h30m", "2 days", "512", 512, "lots")) {
            documents.add(with("/defaults/limits/memory", text));
            documents.add(with("/defaults/limits/timeout", text));
        }
        assertThat(documents)
                .hasSizeGreaterThan(60)
                .allSatisfy(document -> assertThat(SCHEMA.validate(document).isEmpty())
                        .as("%s", loaderError(document))
                        .isEqualTo(loaderError(document).isEmpty()));
    }

    @Test
    void shippedPoliciesAndTheManualsExamplesPassBoth() throws IOException {
        List<String> texts = new ArrayList<>(List.of(everyKey.toString()));
        for (String name : PolicyLoader.shippedNames()) {
            texts.add(Files.readString(Path.of("policies", name + ".yaml")));
        }
        for (String page : List.of("policy.md", "egress.md", "custom-tools.md")) {
            Pattern.compile("```yaml\n(.*?)```", Pattern.DOTALL)
                    .matcher(Files.readString(Path.of("../docs", page)))
                    .results()
                    .forEach(example -> texts.add(example.group(1)));
        }
        for (String text : texts) {
            assertThat(SCHEMA.validate(YAML.readTree(text))).as(text).isEmpty();
            assertThat(Policies.load(text).tools()).containsKeys(ToolName.EXECUTE);
        }
    }
}
