package dev.bulkhead.runtime.secrets;

import dev.bulkhead.policy.Policy;
import java.util.Optional;

/** Takes one policy's secrets out of text. Unlike the {@link SecretStore}, it gives none of them away. */
public final class Redaction {
    private final Optional<SecretStore> secrets;

    public Redaction(Policy policy, SecretStore store) {
        secrets = policy.secrets().isEmpty() ? Optional.empty() : Optional.of(store);
    }

    public String apply(String text) {
        return redactor().map(known -> known.redact(text)).orElse(text);
    }

    /** Empty if the policy has no secrets. */
    public Optional<Redactor> redactor() {
        return secrets.map(SecretStore::redactor);
    }
}
