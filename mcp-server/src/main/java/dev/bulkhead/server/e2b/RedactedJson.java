package dev.bulkhead.server.e2b;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.bulkhead.runtime.secrets.Redaction;

/** Takes secrets out of JSON, one name or value at a time, so that it stays JSON. */
final class RedactedJson {
    private RedactedJson() {}

    static JsonNode of(JsonNode json, Redaction redaction) {
        if (redaction.redactor().isEmpty()) {
            return json;
        }
        if (json.isObject()) {
            ObjectNode cleared = JsonNodeFactory.instance.objectNode();
            json.properties()
                    .forEach(field -> cleared.set(redaction.apply(field.getKey()), of(field.getValue(), redaction)));
            return cleared;
        }
        if (json.isArray()) {
            ArrayNode cleared = JsonNodeFactory.instance.arrayNode();
            json.forEach(item -> cleared.add(of(item, redaction)));
            return cleared;
        }
        String cleared = redaction.apply(json.asText());
        return cleared.equals(json.asText()) ? json : JsonNodeFactory.instance.textNode(cleared);
    }
}
