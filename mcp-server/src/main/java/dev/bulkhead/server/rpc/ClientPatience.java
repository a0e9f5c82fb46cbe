package dev.bulkhead.server.rpc;

import dev.bulkhead.server.protocol.ToolCall;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.regex.Pattern;

/** How long one client waits for a reply. MCP has no way to say that, so it is judged from what the client does. */
final class ClientPatience {
    private static final Duration WITH_PROGRESS = Duration.ofMinutes(30);

    /** How the applications begin their names that give up after a minute, whatever progress they are told of. */
    private static final List<String> FIXED_LIMIT = List.of("claude-ai", "codex-mcp-client", "cursor-vscode");

    private static final Pattern TIMED_OUT = Pattern.compile("(?i)time(d|-| )? ?out");
    private static final Duration SHORTEST = Duration.ofSeconds(1);

    private volatile Duration learned = WITH_PROGRESS;

    Duration of(String clientName, boolean takesProgress) {
        boolean patient = takesProgress && FIXED_LIMIT.stream().noneMatch(clientName::startsWith);
        return Collections.min(List.of(learned, patient ? WITH_PROGRESS : ToolCall.USUAL_PATIENCE));
    }

    /** A client that cancels a request for being late gets its later replies sooner than that. */
    void cancelled(String reason, Duration waited) {
        if (TIMED_OUT.matcher(reason).find()) {
            learned = Collections.max(List.of(SHORTEST, waited.multipliedBy(3).dividedBy(4)));
        }
    }
}
