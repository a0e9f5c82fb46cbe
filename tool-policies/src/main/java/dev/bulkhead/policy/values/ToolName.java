package dev.bulkhead.policy.values;

import java.util.Comparator;
import java.util.List;

/** The name, in policies and in MCP, of something that runs in a VM of its own. */
public record ToolName(String id) implements Comparable<ToolName> {
    public static final ToolName EXECUTE = new ToolName("execute");
    public static final ToolName READ_FILE = new ToolName("read_file");
    public static final ToolName WRITE_FILE = new ToolName("write_file");
    public static final ToolName INSTALL_PACKAGE = new ToolName("install_package");

    /** It has no VM and no settings of its own, so it is not one of {@link #BUILT_IN}. */
    public static final String EDIT_FILE = "edit_file";

    public static final List<ToolName> BUILT_IN = List.of(EXECUTE, READ_FILE, WRITE_FILE, INSTALL_PACKAGE);

    public boolean isBuiltIn() {
        return BUILT_IN.contains(this);
    }

    /** The built-in tools come first, in their usual order. */
    @Override
    public int compareTo(ToolName other) {
        return Comparator.comparingInt(ToolName::rank)
                .thenComparing(ToolName::id)
                .compare(this, other);
    }

    private int rank() {
        return isBuiltIn() ? BUILT_IN.indexOf(this) : BUILT_IN.size();
    }

    @Override
    public String toString() {
        return id;
    }
}
