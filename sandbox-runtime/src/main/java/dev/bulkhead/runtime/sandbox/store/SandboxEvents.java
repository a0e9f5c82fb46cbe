package dev.bulkhead.runtime.sandbox.store;

import dev.bulkhead.runtime.audit.AuditEvent;
import dev.bulkhead.runtime.audit.AuditScope;
import dev.bulkhead.runtime.audit.AuditTrail;
import dev.bulkhead.runtime.audit.EventType;
import dev.bulkhead.runtime.usage.Account;
import dev.bulkhead.runtime.usage.UsageLog;
import java.io.IOException;
import java.time.Instant;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;

/** Tells the audit log what becomes of sandboxes and snapshots, and the usage log how much they store. */
public final class SandboxEvents {
    private static final System.Logger LOG = System.getLogger(SandboxEvents.class.getName());

    private final AuditTrail trail;
    private final UsageLog usage;
    private final AtomicLong changes = new AtomicLong();

    private volatile Consumer<SandboxAddress> onRemoval = address -> {};

    public SandboxEvents(AuditTrail trail, UsageLog usage) {
        this.trail = trail;
        this.usage = usage;
    }

    public void started(AuditScope scope, String how) {
        trail.keep(new AuditEvent(EventType.SANDBOX_START, scope).with("how", how));
    }

    public void paused(AuditScope scope, String reason, boolean saved) {
        trail.keep(new AuditEvent(EventType.SANDBOX_PAUSE, scope)
                .with("reason", reason)
                .with("saved", saved));
    }

    public void copied(AuditScope scope, String action, SandboxName from, SandboxName to) {
        trail.keep(new AuditEvent(EventType.SANDBOX_COPY, scope)
                .with("action", action)
                .with("from", from.text())
                .with("to", to.text()));
    }

    void ended(SandboxStore.Kind kind, AuditScope scope, String reason, boolean clean) {
        AuditEvent event = new AuditEvent(EventType.SANDBOX_END, scope)
                .with("reason", reason)
                .with("cleanup", clean ? "clean" : "left files, which a later sweep removes");
        trail.keep(kind == SandboxStore.Kind.SNAPSHOT ? event.with("snapshot", true) : event);
        if (kind == SandboxStore.Kind.SANDBOX) {
            onRemoval.accept(
                    new SandboxAddress(new Owner(scope.tenant(), scope.user()), new SandboxName(scope.sandbox())));
        }
    }

    /** The listener hears of each sandbox that this process deletes or lets expire. */
    public synchronized void onRemoval(Consumer<SandboxAddress> listener) {
        onRemoval = onRemoval.andThen(listener);
    }

    public void stores(SandboxStore.Kind kind, SandboxAddress address, long bytes) {
        changes.incrementAndGet();
        Owner owner = address.owner();
        if (!owner.isKnown()) {
            return;
        }
        try {
            usage.stores(
                    new Account(
                            owner.tenant(), owner.user(), address.name().text(), kind == SandboxStore.Kind.SNAPSHOT),
                    Instant.now(),
                    bytes);
        } catch (IOException e) {
            LOG.log(System.Logger.Level.WARNING, "Could not record a sandbox's storage: " + e.getMessage());
        }
    }

    /** Grows whenever this process has changed what anything stores. */
    public long changes() {
        return changes.get();
    }
}
