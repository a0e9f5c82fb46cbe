package dev.bulkhead.runtime.audit;

/**
 * Whose an event is, and what it is part of. A part that does not apply is empty.
 *
 * @param vm the id of one VM's run, from its start or resumption to its end or pause
 */
public record Scope(String tenant, String user, String sandbox, String tool, String vm, String call) {
    /** For what concerns the server as a whole. */
    public static final Scope SERVER = of("", "");

    public static Scope of(String tenant, String user) {
        return new Scope(tenant, user, "", "", "", "");
    }

    public Scope inSandbox(String name) {
        return new Scope(tenant, user, name, tool, vm, call);
    }

    public Scope withTool(String name) {
        return new Scope(tenant, user, sandbox, name, vm, call);
    }

    public Scope inVm(String id) {
        return new Scope(tenant, user, sandbox, tool, id, call);
    }

    public Scope inCall(String id) {
        return new Scope(tenant, user, sandbox, tool, vm, id);
    }
}
