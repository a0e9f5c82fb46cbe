package dev.bulkhead.runtime.registry;

import dev.bulkhead.policy.egress.EgressPolicy;
import dev.bulkhead.policy.egress.Endpoint;
import dev.bulkhead.policy.egress.Host;
import dev.bulkhead.policy.packages.ExtraRegistry;
import dev.bulkhead.policy.packages.PackageManager;
import dev.bulkhead.policy.packages.PackageRules;
import dev.bulkhead.runtime.registry.RegistryName.Kind;
import dev.bulkhead.runtime.templates.DefaultRegistry;
import dev.bulkhead.runtime.templates.Template;
import java.net.URI;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArraySet;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * The URLs under which one guest finds the registries, so that its lock files hold what they would on the
 * host. A name gives nothing that the cache's own does not. What the tool's egress allows is left to the real server,
 * but for the names that {@link #keeps} has.
 */
final class RealNames {

    private static final int MOST_FILE_HOSTS = 64;

    private final Registries registries;
    private final Template template;
    private final List<PackageManager> managers;
    private final EgressPolicy egress;
    private final Set<RegistryName> fileHosts = new CopyOnWriteArraySet<>();
    private volatile ClientDefaults defaults = ClientDefaults.NONE;

    RealNames(Registries registries, Template template, EgressPolicy egress) {
        this.registries = registries;
        this.template = template;
        this.egress = egress;
        managers = Stream.of(PackageManager.values())
                .filter(manager -> manager.isInstallable()
                        ? manager != PackageManager.APT
                        : registries.rules(manager).isOn())
                .toList();
    }

    ClientDefaults defaults() {
        return defaults;
    }

    void use(ClientDefaults found) {
        defaults = found;
    }

    /** Reading the host's own settings starts programs, which the usual names need not wait for. */
    boolean hasHost(Host.Name name) {
        return hasHost(name, this::fixedNames)
                || hasHost(name, manager -> ownName(manager).toList());
    }

    private boolean hasHost(Host.Name name, Function<PackageManager, List<RegistryName>> names) {
        return managers.stream()
                .flatMap(manager -> names.apply(manager).stream())
                .flatMap(it -> RegistryName.endpointOf(it.base()).stream())
                .anyMatch(endpoint -> endpoint.host().equals(name));
    }

    List<RegistryName> at(Endpoint endpoint) {
        return managers.stream()
                .flatMap(manager -> Stream.concat(fixedNames(manager).stream(), ownName(manager)))
                .filter(name -> RegistryName.endpointOf(name.base()).equals(Optional.of(endpoint)))
                .toList();
    }

    /**
     * A name of the manager's main registry that the tool's egress lets through. Clients that used it would pass the
     * rules by, so they have to be given the cache's own name.
     */
    Optional<Endpoint> leftToEgress(PackageManager manager) {
        return egress.allow().isEmpty()
                ? Optional.empty()
                : Stream.concat(defaultNames(manager).stream(), ownName(manager))
                        .flatMap(name -> RegistryName.endpointOf(name.base()).stream())
                        .filter(this::isAllowed)
                        .findFirst();
    }

    /**
     * Whether it is a public registry's name that stays the cache's even if egress allows it. Maven, Gradle and Cargo
     * have no variable that would send them to the cache's own name, so they would pass the rules by.
     */
    boolean keeps(Endpoint endpoint) {
        return managers.stream()
                .filter(manager -> !manager.isInstallable())
                .flatMap(manager -> defaultNames(manager).stream())
                .anyMatch(name -> RegistryName.endpointOf(name.base()).equals(Optional.of(endpoint)));
    }

    String denyKey() {
        return egress.key("deny");
    }

    /** Lets the guest follow a registry's link to a file. Returns whether its request would come to the cache. */
    synchronized boolean admit(PackageManager manager, Optional<ExtraRegistry> extra, URI link) {
        RegistryName host = new RegistryName(manager, link.resolve("/"), extra, Kind.FILE_HOST);
        // A query may be a passing token, which belongs neither in the guest nor in a lock file.
        if (link.getRawQuery() != null) {
            return false;
        }
        if (fileHosts.size() < MOST_FILE_HOSTS
                && !fileHosts.contains(host)
                && RegistryName.endpointOf(link)
                        .filter(endpoint -> !isAllowed(endpoint))
                        .isPresent()) {
            fileHosts.add(host);
        }
        return fileHosts.contains(host);
    }

    private boolean isAllowed(Endpoint endpoint) {
        return egress.decideConnection(endpoint).allowed();
    }

    private Stream<RegistryName> ownName(PackageManager manager) {
        return registries.address(manager, template).stream()
                .map(address -> new RegistryName(manager, address, Optional.empty(), Kind.CONFIGURED));
    }

    private List<RegistryName> defaultNames(PackageManager manager) {
        List<RegistryName> names = new ArrayList<>();
        registries
                .defaultOf(manager, template)
                .ifPresent(address -> names.add(new RegistryName(manager, address, Optional.empty(), Kind.DEFAULT)));
        if (manager == PackageManager.MAVEN) {
            registries
                    .defaultOf(DefaultRegistry.GRADLE_PLUGINS, template)
                    .ifPresent(portal -> names.add(
                            new RegistryName(manager, portal, registries.gradlePlugins(template), Kind.DEFAULT)));
        }
        if (manager == PackageManager.NPM) {
            defaults.yarn()
                    .ifPresent(yarn -> names.add(new RegistryName(manager, yarn, Optional.empty(), Kind.DEFAULT)));
        }
        return names;
    }

    /** All but {@link #ownName}. */
    private List<RegistryName> fixedNames(PackageManager manager) {
        PackageRules rules = registries.rules(manager);
        List<RegistryName> names = defaultNames(manager);
        rules.aliases()
                .forEach(alias -> names.add(new RegistryName(manager, alias, Optional.empty(), Kind.CONFIGURED)));
        for (ExtraRegistry extra : rules.extraRegistries()) {
            names.add(new RegistryName(manager, extra.registry(), Optional.of(extra), Kind.CONFIGURED));
            extra.aliases()
                    .forEach(alias -> names.add(new RegistryName(manager, alias, Optional.of(extra), Kind.CONFIGURED)));
        }
        if (manager == PackageManager.PIP) {
            defaults.pipFiles()
                    .ifPresent(files -> names.add(new RegistryName(manager, files, Optional.empty(), Kind.FILE_HOST)));
        }
        fileHosts.stream().filter(host -> host.manager() == manager).forEach(names::add);
        return names;
    }
}
