package dev.bulkhead.runtime.audit.export;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.IntNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.fasterxml.jackson.databind.node.TextNode;
import com.google.protobuf.ByteString;
import com.google.protobuf.Descriptors.EnumValueDescriptor;
import com.google.protobuf.Message;
import java.io.IOException;
import java.util.HexFormat;
import java.util.List;

/** OTLP's JSON. It is protobuf's own but for ids, which are hexadecimal, and enums, which are numbers. */
final class OtlpJson {
    private static final ObjectMapper JSON = new ObjectMapper();

    private OtlpJson() {}

    static JsonNode read(ByteString body) throws IOException {
        return JSON.readTree(body.toStringUtf8());
    }

    static JsonNode of(Message message) {
        ObjectNode object = JSON.createObjectNode();
        message.getAllFields().forEach((field, value) -> object.set(field.getJsonName(), value(value)));
        return object;
    }

    private static JsonNode value(Object value) {
        if (value instanceof Message message) {
            return of(message);
        }
        if (value instanceof List<?> items) {
            return JSON.createArrayNode()
                    .addAll(items.stream().map(OtlpJson::value).toList());
        }
        if (value instanceof EnumValueDescriptor constant) {
            return IntNode.valueOf(constant.getNumber());
        }
        // Ids are the only bytes that Bulkhead sends.
        if (value instanceof ByteString id) {
            return TextNode.valueOf(HexFormat.of().formatHex(id.toByteArray()));
        }
        return value instanceof Long ? TextNode.valueOf(value.toString()) : JSON.valueToTree(value);
    }
}
