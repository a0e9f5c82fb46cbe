package dev.bulkhead.policy;

import java.util.Arrays;
import java.util.Locale;
import java.util.Optional;

/** The tools that run in a VM of their own. */
public enum ToolName {
    EXECUTE,
    READ_FILE,
    WRITE_FILE,
    INSTALL_PACKAGE;

    /** The name in policies and in MCP. */
    public String id() {
        return name().toLowerCase(Locale.ROOT);
    }

    public static Optional<ToolName> fromId(String id) {
        return Arrays.stream(values()).filter(tool -> tool.id().equals(id)).findFirst();
    }
}
