package dev.bulkhead.server.rpc;

import java.util.List;

/** The revisions of MCP that the server speaks. */
public final class Revisions {
    /** Has no handshake: each request names its revision. */
    public static final String STATELESS = "2026-07-28";

    /** These start with {@code initialize}. The newest is first. */
    public static final List<String> WITH_HANDSHAKE = List.of("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05");

    static final String WITH_BATCHES = "2025-03-26";

    static final String FIRST_WITH_RESOURCE_LINKS = "2025-06-18";

    private Revisions() {}

    /** A client that asks for an unknown revision is offered the newest, and decides whether to stay. */
    static String negotiate(String requested) {
        return WITH_HANDSHAKE.contains(requested) ? requested : WITH_HANDSHAKE.get(0);
    }
}
