package dev.bulkhead.runtime.sandbox.store;

import dev.bulkhead.runtime.host.Hashes;
import java.util.List;

/** A tenant and one of its users. Two owners share no sandbox, snapshot or job. */
public record Owner(String tenant, String user) {
    /** Stands for the owner of a folder in which nothing says whose it is. No tenant has an empty name. */
    static Owner unknown(String id) {
        return new Owner("", id);
    }

    boolean isKnown() {
        return !tenant.isEmpty();
    }

    /** Names the owner's folders. */
    public String id() {
        return isKnown() ? Hashes.name(List.of(tenant, user)) : user;
    }
}
