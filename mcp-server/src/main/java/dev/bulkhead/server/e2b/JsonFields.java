package dev.bulkhead.server.e2b;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import dev.bulkhead.runtime.host.JsonRecords;
import java.io.IOException;
import java.util.Base64;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.regex.Pattern;

/** A JSON object of a request. A field that is absent or null has its default, and one of another type is refused. */
record JsonFields(JsonNode json) {
    /** The variables travel to the guest in one frame. */
    private static final int MAX_MAP_BYTES = 32 << 10;

    private static final Pattern VARIABLE = Pattern.compile("[A-Za-z_]\\w*");

    static JsonFields parse(byte[] body) {
        if (body.length > E2bRequest.MAX_MESSAGE) {
            throw new E2bRefusal(413, "A request holds 8 MiB at most. Write larger content to a file.");
        }
        try {
            JsonNode json = JsonRecords.MAPPER.readTree(body);
            if (json.isObject() || json.isMissingNode() || json.isNull()) {
                return new JsonFields(json);
            }
        } catch (IOException e) {
            // Its message would quote the body.
        }
        throw E2bRefusal.invalid("The request's body is not a JSON object.");
    }

    /** Whether the field asks for anything. */
    boolean has(String name) {
        return json.hasNonNull(name)
                && !(json.get(name).isContainerNode() && json.get(name).isEmpty());
    }

    private Optional<JsonNode> field(String name, Predicate<JsonNode> fits, String kind) {
        Optional<JsonNode> value = Optional.ofNullable(json.get(name)).filter(given -> !given.isNull());
        if (value.isPresent() && !fits.test(value.get())) {
            throw E2bRefusal.invalid(name + " takes " + kind + ".");
        }
        return value;
    }

    private static boolean isText(JsonNode value) {
        return value.isTextual() && value.asText().indexOf('\0') < 0;
    }

    String text(String name) {
        return field(name, JsonFields::isText, "text without NUL characters")
                .map(JsonNode::asText)
                .orElse("");
    }

    Optional<Boolean> flag(String name) {
        return field(name, JsonNode::isBoolean, "true or false").map(JsonNode::asBoolean);
    }

    Optional<Integer> count(String name) {
        return field(
                        name,
                        value -> value.isNumber()
                                && value.canConvertToExactIntegral()
                                && value.canConvertToInt()
                                && value.asInt() >= 0,
                        "a whole number from 0 to " + Integer.MAX_VALUE)
                .map(JsonNode::asInt);
    }

    byte[] bytes(String name) {
        try {
            return Base64.getDecoder().decode(text(name));
        } catch (IllegalArgumentException e) {
            throw E2bRefusal.invalid(name + " takes base64.");
        }
    }

    JsonFields object(String name) {
        return new JsonFields(field(name, JsonNode::isObject, "an object").orElse(MissingNode.getInstance()));
    }

    List<String> texts(String name) {
        return field(
                        name,
                        list -> list.isArray() && list.valueStream().allMatch(JsonFields::isText),
                        "a list of texts without NUL characters")
                .stream()
                .flatMap(JsonNode::valueStream)
                .map(JsonNode::asText)
                .toList();
    }

    Map<String, String> map(String name) {
        JsonFields given = object(name);
        if (given.json.toString().getBytes(UTF_8).length > MAX_MAP_BYTES) {
            throw E2bRefusal.invalid(name + " holds 32 KiB at most. Write larger values to a file.");
        }
        Map<String, String> map = new LinkedHashMap<>();
        given.json.fieldNames().forEachRemaining(key -> map.put(key, given.text(key)));
        return map;
    }

    Map<String, String> variables(String name) {
        Map<String, String> variables = map(name);
        if (!variables.keySet().stream().allMatch(VARIABLE.asMatchPredicate())) {
            throw E2bRefusal.invalid(
                    "A name in " + name + " is not one of letters, digits and underscores that begins with no digit.");
        }
        return variables;
    }
}
