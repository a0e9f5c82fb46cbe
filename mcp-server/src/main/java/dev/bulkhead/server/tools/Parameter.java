package dev.bulkhead.server.tools;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** One argument of a tool. Schemas stay flat, with one type to a property, since many clients take no more. */
record Parameter(String name, String type, String description, boolean required, List<String> choices) {
    static final Parameter SANDBOX =
            text("sandbox", "The sandbox to use, made on first use. Sandboxes share nothing. Default: default.");

    static Parameter text(String name, String description) {
        return new Parameter(name, "string", description, false, List.of());
    }

    static Parameter integer(String name, String description) {
        return new Parameter(name, "integer", description, false, List.of());
    }

    static Parameter flag(String name, String description) {
        return new Parameter(name, "boolean", description, false, List.of());
    }

    static Parameter texts(String name, String description) {
        return new Parameter(name, "array", description, false, List.of());
    }

    /** Unless it is required, the first choice is the default. */
    static Parameter choice(String name, String description, List<String> choices) {
        return new Parameter(name, "string", description, false, choices);
    }

    Parameter asRequired() {
        return new Parameter(name, type, description, true, choices);
    }

    Map<String, Object> property() {
        Map<String, Object> property = new LinkedHashMap<>();
        property.put("type", type);
        property.put("description", description);
        if (type.equals("array")) {
            property.put("items", Map.of("type", "string"));
        }
        if (!choices.isEmpty()) {
            property.put("enum", choices);
        }
        return property;
    }

    static Map<String, Object> schema(List<Parameter> parameters) {
        Map<String, Object> properties = new LinkedHashMap<>();
        parameters.forEach(parameter -> properties.put(parameter.name(), parameter.property()));
        Map<String, Object> schema = new LinkedHashMap<>();
        schema.put("type", "object");
        schema.put("properties", properties);
        schema.put(
                "required",
                parameters.stream()
                        .filter(Parameter::required)
                        .map(Parameter::name)
                        .toList());
        schema.put("additionalProperties", false);
        return schema;
    }
}
