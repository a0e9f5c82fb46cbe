package dev.bulkhead.runtime.registry;

import dev.bulkhead.policy.PackageRules;
import dev.bulkhead.policy.Secret;
import dev.bulkhead.runtime.audit.Event;
import dev.bulkhead.runtime.audit.EventType;
import dev.bulkhead.runtime.audit.Trail;
import java.util.Optional;

/** Tells the audit log what the cache gave one VM of one manager's packages, and what it did not. */
record PackageRecord(Trail trail, PackageRules rules) {
    void fetched(Fetched file, Optional<Secret> signedInWith) {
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

    private Event about(String name) {
        return trail.event(EventType.PACKAGE)
                .with("manager", rules.manager().id())
                .with("name", name);
    }
}
