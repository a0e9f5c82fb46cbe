package dev.bulkhead.runtime.sandbox;

import dev.bulkhead.runtime.host.Hashes;
import java.util.List;

/** A tenant and one of its users. Two owners share no sandbox, snapshot or job. */
public record Owner(String tenant, String user) {
    /** Names the owner's folders. */
    public String id() {
        return Hashes.name(List.of(tenant, user));
    }
}
