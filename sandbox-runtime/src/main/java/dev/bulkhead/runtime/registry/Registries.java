package dev.bulkhead.runtime.registry;

import dev.bulkhead.policy.PackageManager;
import dev.bulkhead.policy.Policy;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.HostRegistries;
import dev.bulkhead.runtime.templates.Template;
import java.net.URI;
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
    private final Map<String, Optional<URI>> ofHost = new ConcurrentHashMap<>();

    Registries(Policy policy) {
        this.policy = policy;
    }

    Registry pip(Template template) {
        return Registry.at(policy.packages(PackageManager.PIP)
                .registry()
                .or(() -> ofHost("pip", HostRegistries::pip))
                .orElse(template.defaultPip()));
    }

    Registry npm(Template template) {
        return Registry.at(policy.packages(PackageManager.NPM)
                .registry()
                .or(() -> ofHost("npm", HostRegistries::npm))
                .orElse(template.defaultNpm()));
    }

    /** Debian's mirrors keep the security archive beside the main one, under its name and "-security". */
    Registry apt(Template template, String suite) {
        boolean security = isSecurity(suite);
        return Registry.at(policy.packages(PackageManager.APT)
                .registry()
                .map(main -> security ? beside(main) : main)
                .or(() -> ofHost("apt " + security, () -> HostRegistries.debian(security)))
                .orElseGet(() -> Objects.requireNonNull(template.aptSuites().get(suite))));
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
