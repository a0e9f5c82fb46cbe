package dev.bulkhead.runtime.registry;

import dev.bulkhead.policy.egress.Secret;
import dev.bulkhead.policy.packages.PackageRules;
import dev.bulkhead.runtime.audit.AuditEvent;
import dev.bulkhead.runtime.audit.AuditTrail;
import dev.bulkhead.runtime.audit.EventType;
import java.util.Optional;

/** Tells the audit log what the cache gave one VM of one manager's packages, and what it did not. */
record PackageAudit(AuditTrail trail, PackageRules rules) {
    void fetched(FetchedFile file, Optional<Secret> signedInWith) {
        signedInWith.ifPresent(secret -> trail.noteOnce(
                trail.event(EventType.SECRET).with("name", secret.name()).with("how", "registry")));
        trail.noteOnce(about(file.release().name())
                .with("version", file.release().version())
                .with("source", file.source())
                .with("hash", file.hash())
                .with("result", "fetched"));
    }

    void problem(String name, String sentence) {
        trail.noteOnce(
                sentence.startsWith("Refused")
                        ? about(name)
                                .with("result", "refused")
                                .with("allowed", false)
                                .with("rule", sentence)
                        : about(name).with("result", "failed").with("error", sentence));
    }

    private AuditEvent about(String name) {
        return trail.event(EventType.PACKAGE)
                .with("manager", rules.manager().id())
                .with("name", name);
    }
}
