package dev.bulkhead.runtime.secrets;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.egress.Secret;
import java.util.List;
import java.util.Optional;

/** Takes one policy's secrets out of text. Unlike the {@link SecretStore}, it gives none of them away. */
public final class Redaction {
    private final Optional<SecretStore> secrets;
    private final List<Secret> all;

    public Redaction(Policy policy, SecretStore store) {
        all = List.copyOf(policy.secrets());
        secrets = policy.secrets().isEmpty() ? Optional.empty() : Optional.of(store);
    }

    public String apply(String text) {
        return redactor().map(known -> known.redact(text)).orElse(text);
    }

    /** Empty if the policy has no secrets. */
    public Optional<Redactor> redactor() {
        return secrets.map(SecretStore::redactor);
    }

    /** As {@link #redactor}, but it writes a star for each byte, so that lengths and offsets hold. */
    public Optional<Redactor> mask(List<Secret> these) {
        return secrets.filter(store -> !these.isEmpty()).map(store -> store.mask(these));
    }

    /** The same, for all of the policy's secrets. */
    public Optional<Redactor> mask() {
        return mask(all);
    }
}
