package dev.bulkhead.server.protocol;

/** One MCP tool. Each call has its own thread and may block. */
public interface Tool {
    ToolSpec spec();

    /**
     * Runs one call. The arguments have not been checked against the schema.
     *
     * @throws InterruptedException when the client cancels the call or the server stops
     */
    ToolResult call(ToolCall call) throws InterruptedException;
}
