package dev.bulkhead.policy.values;

/** The three places in a policy where something with a VM of its own is set up. */
public enum ToolKind {
    BUILT_IN("tools"),
    CUSTOM("custom-tools"),
    SERVER("servers");

    private final String section;

    ToolKind(String section) {
        this.section = section;
    }

    /** The top-level key. */
    public String section() {
        return section;
    }
}
