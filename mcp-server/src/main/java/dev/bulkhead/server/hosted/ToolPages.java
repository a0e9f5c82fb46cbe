package dev.bulkhead.server.hosted;

import com.fasterxml.jackson.databind.JsonNode;
import dev.bulkhead.runtime.host.Hashes;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;

/** Follows the cursors of a server's {@code tools/list} to the end. */
final class ToolPages {
    static final int MAX_PAGES = ToolListing.MAX_TOOLS;

    interface Source {
        /** Returns the server's whole reply. */
        JsonNode page(Optional<String> cursor) throws InterruptedException;
    }

    static final class Unreadable extends Exception {
        private static final long serialVersionUID = 1L;

        /** May hold the server's own words. */
        final String reason;

        Unreadable(String reason) {
            this.reason = reason;
        }
    }

    private ToolPages() {}

    /**
     * An empty string is a cursor like any other. Some servers write it for "no more" all the same, and answer it with
     * an error or with a page that they have given already. The list is complete then.
     */
    static void read(Source server, Consumer<JsonNode> each) throws InterruptedException, Unreadable {
        Set<String> names = new HashSet<>();
        Optional<String> cursor = Optional.empty();
        for (int page = 0; page < MAX_PAGES; page++) {
            JsonNode reply = server.page(cursor);
            JsonNode tools = reply.at("/result/tools");
            JsonNode next = reply.at("/result/nextCursor");
            Optional<String> following = Optional.ofNullable(next.isMissingNode() ? null : next.asText(null));
            if (cursor.equals(Optional.of("")) && addsNothing(tools, names, following)) {
                return;
            }
            if (!tools.isArray()) {
                throw new Unreadable("it gave no list of tools ("
                        + reply.at("/error/message").asText("no error either") + ")");
            }
            for (JsonNode tool : tools) {
                if (names.size() < ToolListing.MAX_TOOLS) {
                    names.add(key(tool));
                }
                each.accept(tool);
            }
            if (following.isEmpty()) {
                return;
            }
            cursor = following;
        }
        throw new Unreadable("its list of tools has more than " + MAX_PAGES + " pages");
    }

    private static boolean addsNothing(JsonNode tools, Set<String> names, Optional<String> following) {
        // A page may be empty and still lead on.
        return tools.isEmpty() ? following.orElse("").isEmpty() : names.contains(key(tools.path(0)));
    }

    /** A name may be as long as a whole message. */
    private static String key(JsonNode tool) {
        return Hashes.name(List.of(tool.path("name").asText()));
    }
}
