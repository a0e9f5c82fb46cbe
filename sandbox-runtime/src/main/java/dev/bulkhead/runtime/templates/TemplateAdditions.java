package dev.bulkhead.runtime.templates;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.bulkhead.runtime.host.StoredJson;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/**
 * What a template has beyond the {@code base} whose kernel and Debian root it carries.
 *
 * @param system the id of that base
 * @param ownRoot whether the first layer takes the place of the Debian root, which then only formats the disk
 * @param layers where each EROFS image lies in the template's layers file, oldest first
 * @param image the OCI image that the first layer came from, with its digest
 * @param programs where {@code python3} and {@code node} are, if the template has them
 */
public record TemplateAdditions(
        String system,
        boolean ownRoot,
        List<Extent> layers,
        Optional<String> image,
        Map<String, String> environment,
        Map<String, String> programs) {

    public record Extent(long offset, long size) {}

    static TemplateAdditions none(String system) {
        return new TemplateAdditions(
                system,
                false,
                List.of(),
                Optional.empty(),
                Map.of(),
                Map.of("python3", "/usr/bin/python3", "node", "/usr/bin/node"));
    }

    static TemplateAdditions read(Path file) throws IOException {
        JsonNode json = StoredJson.read(file, Template.FORMAT);
        List<Extent> layers = new ArrayList<>();
        json.path("layers")
                .forEach(layer -> layers.add(new Extent(
                        layer.path("offset").asLong(), layer.path("size").asLong())));
        return new TemplateAdditions(
                json.path("system").asText(),
                json.path("ownRoot").asBoolean(),
                List.copyOf(layers),
                Optional.ofNullable(json.path("image").textValue()),
                texts(json.path("environment")),
                texts(json.path("programs")));
    }

    /** The agent reads {@code ownRoot} and {@code layers} from this file when it boots. */
    void write(Path file) throws IOException {
        ObjectNode json =
                StoredJson.create(Template.FORMAT).put("system", system).put("ownRoot", ownRoot);
        ArrayNode extents = json.putArray("layers");
        layers.forEach(
                layer -> extents.addObject().put("offset", layer.offset()).put("size", layer.size()));
        image.ifPresent(name -> json.put("image", name));
        new TreeMap<>(environment).forEach(json.putObject("environment")::put);
        new TreeMap<>(programs).forEach(json.putObject("programs")::put);
        StoredJson.write(file, json);
    }

    private static Map<String, String> texts(JsonNode object) {
        Map<String, String> texts = new TreeMap<>();
        object.properties()
                .forEach(entry -> texts.put(entry.getKey(), entry.getValue().asText()));
        return texts;
    }
}
