package dev.bulkhead.runtime.egress;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bulkhead.policy.egress.EgressRule;
import dev.bulkhead.policy.egress.Secret;
import dev.bulkhead.policy.tools.ToolPolicy;
import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.secrets.SecretStore;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * What a guest needs before it runs code. It may hold real values, so it must reach only the guest's memory.
 *
 * @param files under /run/bulkhead/secrets
 * @param caCertificatePem certificates for the guest to trust beside its own store: this server's CA if it
 *     ends TLS for the tool or serves it packages, and {@code network.extra-ca} if the tool has any egress
 */
public record GuestSetup(
        Map<String, String> environment, Map<GuestPath, byte[]> files, Optional<String> caCertificatePem) {
    static GuestSetup of(ToolPolicy tool, Egress egress) {
        Map<String, String> environment = new LinkedHashMap<>();
        Map<GuestPath, byte[]> files = new LinkedHashMap<>();
        for (Secret secret : tool.secrets()) {
            GuestPath file = GuestPath.parse("/run/bulkhead/secrets/" + secret.name());
            if (secret.inject() == Secret.Injection.FILE) {
                files.put(file, egress.secrets().value(secret).revealWhole());
            }
            environment.put(
                    secret.name(),
                    switch (secret.inject()) {
                        case PLACEHOLDER -> SecretStore.placeholder(secret);
                        case ENV -> text(secret, egress.secrets().value(secret).reveal());
                        case FILE -> file.toString();
                    });
        }
        boolean hasEgress = !tool.egress().allow().isEmpty();
        String pem = (tool.packageCache() || (hasEgress && endsTls(tool))
                        ? egress.authority().pem()
                        : "")
                + (hasEgress ? egress.trust().extraPem() : "");
        return new GuestSetup(environment, files, pem.isEmpty() ? Optional.empty() : Optional.of(pem));
    }

    private static boolean endsTls(ToolPolicy tool) {
        return tool.secrets().stream().anyMatch(secret -> secret.inject() == Secret.Injection.PLACEHOLDER)
                || Stream.concat(tool.egress().allow().stream(), tool.egress().deny().stream())
                        .anyMatch(EgressRule::perRequest);
    }

    private static String text(Secret secret, byte[] value) {
        String text = new String(value, UTF_8);
        if (text.indexOf('\0') >= 0 || !Arrays.equals(text.getBytes(UTF_8), value)) {
            throw new Fault(
                    Fault.Code.HOST_NOT_READY,
                    "The secret " + secret.name()
                            + " is not UTF-8 text, so no variable can hold it. Use 'inject: file'.");
        }
        return text;
    }

    @Override
    public String toString() {
        return "GuestSetup" + environment.keySet();
    }
}
