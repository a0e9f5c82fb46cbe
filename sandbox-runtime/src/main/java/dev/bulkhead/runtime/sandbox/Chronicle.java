package dev.bulkhead.runtime.sandbox;

import dev.bulkhead.runtime.audit.Event;
import dev.bulkhead.runtime.audit.EventType;
import dev.bulkhead.runtime.session.Facilities;
import dev.bulkhead.runtime.usage.Account;
import java.io.IOException;
import java.time.Instant;
import java.util.concurrent.atomic.AtomicLong;

/** Tells the audit log what becomes of sandboxes and snapshots, and the usage log how much they store. */
final class Chronicle {
    private static final System.Logger LOG = System.getLogger(Chronicle.class.getName());

    private final Facilities facilities;
    private final AtomicLong changes = new AtomicLong();

    Chronicle(Facilities facilities) {
        this.facilities = facilities;
    }

    void started(Errand errand, String how) {
        facilities.trail().keep(new Event(EventType.SANDBOX_START, errand.scope()).with("how", how));
    }

    void paused(Errand errand, String reason, boolean saved) {
        facilities
                .trail()
                .keep(new Event(EventType.SANDBOX_PAUSE, errand.scope())
                        .with("reason", reason)
                        .with("saved", saved));
    }

    void copied(Errand errand, String action, Name from, Name to) {
        facilities
                .trail()
                .keep(new Event(EventType.SANDBOX_COPY, errand.scope())
                        .with("action", action)
                        .with("from", from.text())
                        .with("to", to.text()));
    }

    void ended(Store.Kind kind, Errand errand, String reason, boolean clean) {
        Event event = new Event(EventType.SANDBOX_END, errand.scope())
                .with("reason", reason)
                .with("cleanup", clean ? "clean" : "left files, which a later sweep removes");
        facilities.trail().keep(kind == Store.Kind.SNAPSHOT ? event.with("snapshot", true) : event);
    }

    void stores(Store.Kind kind, Address address, long bytes) {
        changes.incrementAndGet();
        Owner owner = address.owner();
        if (!owner.isKnown()) {
            return;
        }
        try {
            facilities
                    .usage()
                    .stores(
                            new Account(
                                    owner.tenant(), owner.user(), address.name().text(), kind == Store.Kind.SNAPSHOT),
                            Instant.now(),
                            bytes);
        } catch (IOException e) {
            LOG.log(System.Logger.Level.WARNING, "Could not record a sandbox's storage: " + e.getMessage());
        }
    }

    /** Grows whenever this process has changed what anything stores. */
    long changes() {
        return changes.get();
    }
}
