package dev.bulkhead.runtime.audit;

/**
 * Whose an event is, and what it is part of. A part that does not apply is empty.
 *
 * @param vm the id of one VM's run, from its start or resumption to its end or pause
 */
public record AuditScope(String tenant, String user, String sandbox, String tool, String vm, String call) {
    /** For what concerns the server as a whole. */
    public static final AuditScope SERVER = of("", "");

    public static AuditScope of(String tenant, String user) {
        return new AuditScope(tenant, user, "", "", "", "");
    }

    public AuditScope inSandbox(String name) {
        return new AuditScope(tenant, user, name, tool, vm, call);
    }

    public AuditScope withTool(String name) {
        return new AuditScope(tenant, user, sandbox, name, vm, call);
    }

    public AuditScope inVm(String id) {
        return new AuditScope(tenant, user, sandbox, tool, id, call);
    }

    public AuditScope inCall(String id) {
        return new AuditScope(tenant, user, sandbox, tool, vm, id);
    }
}
