package dev.bulkhead.server.support;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.modelcontextprotocol.json.McpJsonMapper;
import io.modelcontextprotocol.json.jackson2.JacksonMcpJsonMapper;

/** The clients' JSON, with room for the largest reply. */
final class ClientJson {
    static final int MAX_REPLY = 128 << 20;
    private static final ObjectMapper JACKSON = new ObjectMapper(JsonFactory.builder()
            .streamReadConstraints(
                    StreamReadConstraints.builder().maxStringLength(MAX_REPLY).build())
            .build());
    static final McpJsonMapper MAPPER = new JacksonMcpJsonMapper(JACKSON);

    private ClientJson() {}

    static JsonNode tree(Object value) {
        return JACKSON.valueToTree(value);
    }
}
