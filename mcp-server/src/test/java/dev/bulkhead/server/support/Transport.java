package dev.bulkhead.server.support;

/** The ways in which the MCP Java client can reach a server. */
public enum Transport {
    /** Stdio, in the stateless revision. */
    STDIO,
    /** Streamable HTTP, in the stateless revision. */
    HTTP,
    /** Streamable HTTP, with a handshake and a session. */
    HTTP_SESSION,
    /** Legacy SSE. */
    SSE
}
