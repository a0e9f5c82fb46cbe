package dev.bulkhead.runtime.mounts;

import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The places in a project from which MCP clients and editors run code, or take the leave to run it, without asking.
 * Names are folded.
 */
final class ClientSettings {
    static final String REASON =
            "an MCP client's or editor's settings (`unprotect: [client-settings]` on the mount allows it)";

    /**
     * A file, or a folder with all that is in it. A name that begins with {@code *} stands for all with that ending.
     *
     * @param except the entries of that folder that hold only prose, or projects of their own
     */
    record Row(String readBy, List<String> paths, List<String> except) {}

    /** A client's folder is protected whole where it can be, since each release reads more from it. */
    static final List<Row> TABLE = List.of(
            new Row("Claude Code, Claude Desktop", List.of(".mcp.json", ".claude.json"), List.of()),
            new Row(
                    "Claude Code, Claude Desktop, Cursor, VS Code",
                    List.of(".claude"),
                    List.of("*.md", "agent-memory", "plans", "rules", "worktrees")),
            new Row("Cursor", List.of(".cursor"), List.of("*.md", "plans", "rules", "worktrees")),
            new Row(
                    "VS Code, Cursor",
                    List.of(".vscode", "*.code-workspace", ".devcontainer", ".devcontainer.json"),
                    List.of()),
            new Row(
                    "GitHub Copilot, in VS Code too",
                    List.of(
                            ".github/agents",
                            ".github/copilot",
                            ".github/extensions",
                            ".github/hooks",
                            ".github/lsp.json",
                            ".github/mcp.json",
                            ".github/skills"),
                    List.of()),
            new Row("Codex", List.of(".codex"), List.of("worktrees")),
            new Row("Codex, Cursor, VS Code", List.of(".agents"), List.of("*.md")),
            new Row("JetBrains IDEs", List.of(".idea"), List.of()),
            new Row("Gemini CLI", List.of(".gemini"), List.of("*.md")),
            new Row("OpenCode", List.of(".opencode", "opencode.json", "opencode.jsonc"), List.of()),
            new Row("Roo Code", List.of(".roo/mcp.json", ".roo/tools"), List.of()),
            new Row("Zed", List.of(".zed"), List.of()));

    /** Published packages often hold such files by accident, and no client looks for them there. */
    private static final Set<String> PACKAGE_FOLDERS = Set.of("node_modules", "site-packages");

    /** A mount that lies deeper than this in such a folder is taken for a project that a client keeps there. */
    private static final int NAMES_ABOVE = 3;

    /** One path of the table, which has one name or two. */
    private record Rule(String first, @Nullable String second, List<String> except) {
        boolean coversAt(List<String> path, int index) {
            if (!matches(first, path.get(index))) {
                return false;
            }
            if (index + 1 == path.size()) {
                return isWhole();
            }
            String next = path.get(index + 1);
            return second != null ? second.equals(next) : except.stream().noneMatch(free -> matches(free, next));
        }

        boolean isWhole() {
            return second == null && except.isEmpty();
        }
    }

    private static final List<Rule> RULES = TABLE.stream()
            .flatMap(row -> row.paths().stream()
                    .map(path -> path.split("/", -1))
                    .map(names -> new Rule(names[0], names.length > 1 ? names[1] : null, row.except())))
            .toList();

    private static final Set<String> HOMES =
            RULES.stream().filter(rule -> !rule.isWhole()).map(Rule::first).collect(Collectors.toUnmodifiableSet());

    private ClientSettings() {}

    /** The table's paths that name one place below a project's root. */
    static List<String> paths() {
        return TABLE.stream()
                .flatMap(row -> row.paths().stream())
                .filter(path -> !path.startsWith("*"))
                .toList();
    }

    /** Whether the path is, or lies in, such a place. Its first {@code depth} names lead to the mount. */
    static boolean covers(List<String> path, int depth) {
        for (int i = Math.max(0, depth - NAMES_ABOVE); i < path.size(); i++) {
            if (i >= depth && PACKAGE_FOLDERS.contains(path.get(i))) {
                return false;
            }
            for (Rule rule : RULES) {
                if (rule.coversAt(path, i)) {
                    return true;
                }
            }
        }
        return false;
    }

    /** Whether the path is a folder that holds such places among others. */
    static boolean isHome(List<String> path, int depth) {
        return !path.isEmpty()
                && HOMES.contains(path.get(path.size() - 1))
                && path.subList(depth, path.size()).stream().noneMatch(PACKAGE_FOLDERS::contains);
    }

    private static boolean matches(String pattern, String name) {
        int ending = pattern.length() - 1;
        return pattern.charAt(0) == '*'
                ? name.regionMatches(name.length() - ending, pattern, 1, ending)
                : name.equals(pattern);
    }
}
