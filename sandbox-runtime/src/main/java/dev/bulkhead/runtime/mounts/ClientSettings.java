package dev.bulkhead.runtime.mounts;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** The project files from which MCP clients and editors take commands to run. Names are folded. */
final class ClientSettings {
    static final String REASON =
            "an MCP client's or editor's settings (`unprotect: [client-settings]` on the mount allows it)";

    private static final Set<String> FILES = Set.of(".mcp.json", "opencode.json");

    private static final Map<String, Set<String>> IN_FOLDERS = Map.of(
            ".claude", Set.of("settings.json", "settings.local.json", "hooks"),
            ".codex", Set.of("config.toml", "hooks.json"),
            ".cursor", Set.of("mcp.json", "hooks.json"),
            ".gemini", Set.of("settings.json"),
            ".roo", Set.of("mcp.json"),
            ".vscode", Set.of("mcp.json", "settings.json", "tasks.json"),
            ".zed", Set.of("settings.json"));

    /** Published packages often hold such files by accident, and no client looks for them there. */
    private static final Set<String> PACKAGE_FOLDERS = Set.of("node_modules", "site-packages");

    private ClientSettings() {}

    /** The usual paths below a project's root. */
    static List<String> paths() {
        List<String> paths = new ArrayList<>(FILES);
        IN_FOLDERS.forEach((folder, files) -> files.forEach(file -> paths.add(folder + "/" + file)));
        return paths;
    }

    /** Whether the path is, or lies in, such a file. Its first {@code depth} names lead to the mount. */
    static boolean covers(List<String> path, int depth) {
        for (int i = Math.max(1, depth - 2); i < path.size(); i++) {
            String folder = path.get(i - 1);
            String name = path.get(i);
            if (i >= depth && PACKAGE_FOLDERS.contains(name)) {
                return false;
            }
            if (FILES.contains(name)
                    || IN_FOLDERS.getOrDefault(folder, Set.of()).contains(name)
                    || (folder.equals(".claude") && name.startsWith("settings") && name.endsWith(".json"))) {
                return true;
            }
        }
        return false;
    }

    /** Whether the path is a folder that such files are kept in. */
    static boolean isHome(List<String> path, int depth) {
        return IN_FOLDERS.containsKey(path.get(path.size() - 1))
                && path.subList(depth, path.size()).stream().noneMatch(PACKAGE_FOLDERS::contains);
    }
}
