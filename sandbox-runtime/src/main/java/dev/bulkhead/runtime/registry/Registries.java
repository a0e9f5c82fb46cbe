package dev.bulkhead.runtime.registry;

import dev.bulkhead.policy.Host;
import dev.bulkhead.policy.PackageManager;
import dev.bulkhead.policy.PackageRules;
import dev.bulkhead.policy.Policy;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.HostRegistries;
import dev.bulkhead.runtime.secrets.SecretStore;
import dev.bulkhead.runtime.templates.Template;
import java.net.InetAddress;
import java.net.URI;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;

/** Chooses each registry: the policy's, else that of the host's own client, else the template's default. */
final class Registries {
    private interface Question {
        Optional<URI> ask() throws InterruptedException;
    }

    private final Policy policy;
    private final SecretStore secrets;
    private final Map<String, Optional<URI>> ofHost = new ConcurrentHashMap<>();

    Registries(Policy policy, SecretStore secrets) {
        this.policy = policy;
        this.secrets = secrets;
    }

    PackageRules rules(PackageManager manager) {
        return policy.packages(manager);
    }

    Registry pip(Template template) {
        PackageRules rules = rules(PackageManager.PIP);
        return at(
                        rules,
                        rules.registry()
                                .or(() -> ofHost("pip", HostRegistries::pip))
                                .orElse(template.defaultPip()))
                .whereDefaultIs(template.defaultPip());
    }

    Registry npm(Template template) {
        PackageRules rules = rules(PackageManager.NPM);
        return at(
                        rules,
                        rules.registry()
                                .or(() -> ofHost("npm", HostRegistries::npm))
                                .orElse(template.defaultNpm()))
                .whereDefaultIs(template.defaultNpm());
    }

    /** Debian's mirrors keep the security archive beside the main one, under its name and "-security". */
    Registry apt(Template template, String suite) {
        PackageRules rules = rules(PackageManager.APT);
        boolean security = isSecurity(suite);
        Optional<URI> chosen = security
                ? rules.securityRegistry().or(() -> rules.registry().map(Registries::beside))
                : rules.registry();
        return at(
                rules,
                chosen.or(() -> ofHost("apt " + security, () -> HostRegistries.debian(security)))
                        .orElseGet(() ->
                                Objects.requireNonNull(template.aptSuites().get(suite))));
    }

    /** The policy's credentials are for the origin of its {@code registry} alone. */
    Registry at(PackageRules rules, URI address) {
        Registry registry =
                Registry.at(address, rules.mode() != PackageRules.Mode.ONLINE).pinnedTo(pinned(address));
        return rules.credentials()
                .filter(secret -> rules.registry().filter(registry::isOriginOf).isPresent())
                .map(secret -> registry.signedInWith(secret, secrets))
                .orElse(registry);
    }

    private List<InetAddress> pinned(URI address) {
        try {
            return policy.network().pinned(Host.parse(String.valueOf(address.getHost())));
        } catch (IllegalArgumentException refusedWhenItIsAsked) {
            return List.of();
        }
    }

    static boolean isSecurity(String suite) {
        return suite.endsWith("-security");
    }

    private static URI beside(URI main) {
        String address = main.toString().replaceAll("/+$", "");
        return URI.create(main.getRawPath().matches("/*") ? address : address + "-security");
    }

    /** Asking starts a program, so each is asked once. */
    private Optional<URI> ofHost(String client, Question question) {
        return ofHost.computeIfAbsent(client, key -> {
            try {
                return question.ask();
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
                throw new Fault(
                        Fault.Code.INSTALL_FAILED, "Interrupted while reading the host's registry settings.", e);
            }
        });
    }
}
