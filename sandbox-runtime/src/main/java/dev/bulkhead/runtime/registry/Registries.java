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
import dev.bulkhead.runtime.templates.DefaultRegistry;
import dev.bulkhead.runtime.templates.Template;
import java.net.InetAddress;
import java.net.URI;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

/** Chooses each registry: the policy's, else that of the host's own client, else the template's default. */
final class Registries {
    private interface Question {
        Optional<URI> ask() throws InterruptedException;
    }

    private final Policy policy;
    private final SecretStore secrets;
    private final Map<String, Optional<URI>> ofHost = new ConcurrentHashMap<>();
    private final Map<String, Map<DefaultRegistry, URI>> ofTemplates = new ConcurrentHashMap<>();

    Registries(Policy policy, SecretStore secrets) {
        this.policy = policy;
        this.secrets = secrets;
    }

    PackageRules rules(PackageManager manager) {
        return policy.packages(manager);
    }

    /** Where the template's own client would look, if it has one. */
    Optional<URI> defaultOf(PackageManager manager, Template template) {
        return switch (manager) {
            case PIP -> Optional.of(template.defaultPip());
            case NPM -> Optional.of(template.defaultNpm());
            case APT -> Optional.empty();
            case MAVEN -> defaultOf(DefaultRegistry.MAVEN, template).or(() -> Optional.of(MavenSuperPom.REPOSITORY));
            case GO -> defaultOf(DefaultRegistry.GO, template);
            case CARGO -> defaultOf(DefaultRegistry.CARGO, template);
        };
    }

    Optional<URI> defaultOf(DefaultRegistry kind, Template template) {
        return Optional.ofNullable(ofTemplates
                .computeIfAbsent(template.id(), id -> DefaultRegistry.allOf(template))
                .get(kind));
    }

    /** Of a manager's main registry, unless that is apt's. It may hold a password. */
    Optional<URI> address(PackageManager manager, Template template) {
        Question question =
                switch (manager) {
                    case PIP -> HostRegistries::pip;
                    case NPM -> HostRegistries::npm;
                    case APT -> Optional::empty;
                    case MAVEN -> HostRegistries::maven;
                    case GO -> HostRegistries::go;
                    case CARGO -> HostRegistries::cargo;
                };
        return rules(manager)
                .registry()
                .or(() -> ofHost(manager.id(), question))
                .or(() -> defaultOf(manager, template));
    }

    /** With no {@code extra}, the main one. */
    Registry of(PackageManager manager, Template template, Optional<ExtraRegistry> extra) {
        PackageRules rules = rules(manager);
        Registry registry = extra.map(it -> at(rules, it.registry(), it.credentials()))
                .or(() -> address(manager, template).map(address -> at(rules, address)))
                .orElseThrow(() -> new Fault(
                        Fault.Code.INSTALL_FAILED,
                        "No " + manager.id() + " registry is known: neither the host's settings nor the template "
                                + template.name() + " name one. The operator can set " + rules.key("registry")
                                + ", or choose a template that has the toolchain."));
        return defaultOf(manager, template).map(registry::whereDefaultIs).orElse(registry);
    }

    /** Gradle's own plugin repository. Where a mirror stands in for Maven's default, it stands in for this too. */
    Optional<ExtraRegistry> gradlePlugins(Template template) {
        return defaultOf(DefaultRegistry.GRADLE_PLUGINS, template)
                .filter(portal -> address(PackageManager.MAVEN, template)
                        .map(Registry::baseOf)
                        .equals(defaultOf(PackageManager.MAVEN, template).map(Registry::baseOf)))
                .map(portal -> new ExtraRegistry(portal, Optional.empty(), List.of(), List.of()));
    }

    /** The checksum databases that the template's Go and the host's are set to use. */
    List<URI> goChecksums(Template template) {
        return Stream.of(
                        defaultOf(DefaultRegistry.GO_CHECKSUMS, template),
                        ofHost("go checksums", HostRegistries::goChecksums))
                .flatMap(Optional::stream)
                .toList();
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
