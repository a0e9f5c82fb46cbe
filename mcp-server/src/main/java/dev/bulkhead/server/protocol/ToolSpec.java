package dev.bulkhead.server.protocol;

import java.util.Map;

/** A tool's entry in the tool list. The four flags are MCP's annotation hints. */
public record ToolSpec(
        String name,
        String title,
        String description,
        Map<String, Object> inputSchema,
        boolean readOnly,
        boolean destructive,
        boolean idempotent,
        boolean openWorld) {}
