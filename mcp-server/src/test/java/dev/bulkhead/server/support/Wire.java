package dev.bulkhead.server.support;

/** JSON-RPC messages as text, for tests that go below the SDK's client. */
public final class Wire {
    /** The member of {@code params} that makes a request stateless. */
    public static final String STATELESS_META = """
            "_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28",\
            "io.modelcontextprotocol/clientCapabilities":{}}""";

    private Wire() {}

    public static String request(int id, String method, String params) {
        return "{\"jsonrpc\":\"2.0\",\"method\":\"" + method + "\",\"params\":{" + params + "},\"id\":" + id + "}";
    }

    public static String initialize(String revision) {
        return initialize(revision, "");
    }

    public static String initialize(String revision, String capabilities) {
        return request(
                0,
                "initialize",
                "\"protocolVersion\":\"" + revision + "\",\"capabilities\":{" + capabilities
                        + "},\"clientInfo\":{\"name\":\"test\",\"version\":\"1\"}");
    }

    public static String ping(int id) {
        return request(id, "ping", "");
    }

    /** A call of a fixture tool with the argument {@code name}. */
    public static String call(int id, String tool, String name) {
        return request(id, "tools/call", "\"name\":\"" + tool + "\",\"arguments\":{\"name\":\"" + name + "\"}");
    }

    public static String cancel(int id) {
        return "{\"jsonrpc\":\"2.0\",\"method\":\"notifications/cancelled\",\"params\":{\"requestId\":" + id + "}}";
    }

    /** A ping of exactly this many bytes, with its id last. */
    public static String pingOfSize(int id, int bytes) {
        int padding = bytes - request(id, "ping", "\"padding\":\"\"").length();
        return request(id, "ping", "\"padding\":\"" + "x".repeat(padding) + "\"");
    }
}
