package dev.bulkhead.runtime.registry;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.egress.Host;
import dev.bulkhead.policy.egress.Secret;
import dev.bulkhead.policy.packages.ExtraRegistry;
import dev.bulkhead.policy.packages.PackageManager;
import dev.bulkhead.policy.packages.PackageRules;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Hashes;
import dev.bulkhead.runtime.host.HostRegistries;
import dev.bulkhead.runtime.secrets.SecretStore;
import dev.bulkhead.runtime.templates.Template;
import java.net.InetAddress;
import java.net.URI;
import java.util.ArrayList;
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

    /** Where the template's own pip or npm would look. */
    static URI defaultOf(PackageManager manager, Template template) {
        return manager == PackageManager.PIP ? template.defaultPip() : template.defaultNpm();
    }

    /** Of pip's or npm's main registry. It may hold a password. */
    URI address(PackageManager manager, Template template) {
        return rules(manager)
                .registry()
                .or(() ->
                        ofHost(manager.id(), manager == PackageManager.PIP ? HostRegistries::pip : HostRegistries::npm))
                .orElse(defaultOf(manager, template));
    }

    /** One of pip's or npm's. With no {@code extra}, the main one. */
    Registry of(PackageManager manager, Template template, Optional<ExtraRegistry> extra) {
        PackageRules rules = rules(manager);
        return extra.map(it -> at(rules, it.registry(), it.credentials()))
                .orElseGet(() -> at(rules, address(manager, template)))
                .whereDefaultIs(defaultOf(manager, template));
    }

    /** Stands for the registries in use and the credentials that they are asked with, and reveals neither. */
    String account(PackageManager manager, Template template) {
        List<String> parts = new ArrayList<>();
        if (manager == PackageManager.APT) {
            template.aptSuites().keySet().stream()
                    .sorted()
                    .forEach(suite -> parts.add(apt(template, suite).key("account", "")));
        } else {
            parts.add(of(manager, template, Optional.empty()).key("account", ""));
        }
        for (ExtraRegistry extra : rules(manager).extraRegistries()) {
            parts.add(of(manager, template, Optional.of(extra))
                    .key("account", extra.packages().toString()));
        }
        return Hashes.name(parts);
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
        return at(
                rules,
                address,
                rules.credentials()
                        .filter(secret ->
                                rules.registry().map(Registry::origin).equals(Optional.of(Registry.origin(address)))));
    }

    private Registry at(PackageRules rules, URI address, Optional<Secret> credentials) {
        Registry registry =
                Registry.at(address, rules.mode() != PackageRules.Mode.ONLINE).pinnedTo(pinned(address));
        return credentials.map(secret -> registry.signedInWith(secret, secrets)).orElse(registry);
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
