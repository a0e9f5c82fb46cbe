package dev.bulkhead.runtime.sandbox;

import dev.bulkhead.runtime.audit.Scope;

/** Picks a sandbox, or a snapshot. No connection plays a part, since some clients make a new one for each call. */
public record Address(Owner owner, Name name) {
    public Scope scope() {
        return Scope.of(owner.tenant(), owner.user()).inSandbox(name.text());
    }
}
