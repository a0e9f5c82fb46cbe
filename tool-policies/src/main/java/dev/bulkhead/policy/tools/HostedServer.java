package dev.bulkhead.policy.tools;

import dev.bulkhead.policy.values.NameGlob;
import dev.bulkhead.policy.values.ToolName;
import java.time.Duration;
import java.util.List;

/**
 * An entry of {@code servers}. Its rights are in the {@link ToolPolicy} of the same name.
 *
 * @param allow patterns for the server's own names of its tools, as are {@code deny} and {@code approve}
 * @param startTimeout from the program's start to its list of tools
 * @param stopAfter how long an instance may be idle
 */
public record HostedServer(
        ToolName name,
        Program program,
        List<String> allow,
        List<String> deny,
        List<String> approve,
        Duration startTimeout,
        Duration stopAfter) {

    /** What the names of its tools begin with for a client. */
    public String prefix() {
        return name.id() + "_";
    }

    /** The usual model APIs take neither dots nor slashes in a name. */
    public String offeredName(String tool) {
        return prefix() + plain(tool);
    }

    private static String plain(String tool) {
        return tool.replace('.', '_').replace('/', '_');
    }

    public boolean allows(String tool) {
        return matches(allow, tool) && !matches(deny, tool);
    }

    public boolean needsApproval(String tool) {
        return matches(approve, tool);
    }

    private static boolean matches(List<String> patterns, String tool) {
        return patterns.stream().anyMatch(pattern -> new NameGlob(plain(pattern)).matches(plain(tool)));
    }
}
