package dev.bulkhead.policy.packages;

import dev.bulkhead.policy.egress.Secret;
import dev.bulkhead.policy.values.ByteSize;
import dev.bulkhead.policy.values.Decision;
import dev.bulkhead.policy.values.Durations;
import java.net.URI;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Collectors;

/**
 * What one package manager may install, and from where. Deny wins over allow.
 *
 * @param registry with none, the host's own settings apply
 * @param securityRegistry Debian's security archive; apt only
 * @param aliases other URLs by which lock files know the registry or its files
 * @param extraRegistries pip's {@code indexes}, npm's {@code scopes} or Maven's {@code repositories}
 * @param allow with none, every package that is not denied
 * @param scripts whether a package's own code may run during its install: for pip, source builds
 * @param flags what a request may hold besides packages, word for word
 * @param urls a request may name a file at or below one of these
 */
public record PackageRules(
        PackageManager manager,
        Mode mode,
        Optional<URI> registry,
        Optional<URI> securityRegistry,
        Optional<Secret> credentials,
        List<URI> aliases,
        List<ExtraRegistry> extraRegistries,
        Optional<List<PackagePattern>> allow,
        List<PackagePattern> deny,
        Optional<Duration> minAge,
        ByteSize maxSize,
        boolean scripts,
        List<String> flags,
        List<URI> urls) {
    /** The one flag that an apt request may always hold. */
    public static final String NO_RECOMMENDS = "--no-install-recommends";

    /** Whether registries are asked. */
    public enum Mode {
        ONLINE,
        CACHE_ONLY,
        OFF;

        public String id() {
            return name().toLowerCase(Locale.ROOT).replace('_', '-');
        }
    }

    /** The full name of one of this manager's keys, for messages. */
    public String key(String name) {
        return "packages." + manager.id() + "." + name;
    }

    public String scriptsKey() {
        return key(manager == PackageManager.PIP ? "source-builds" : "scripts");
    }

    public String extraRegistriesKey() {
        return switch (manager) {
            case PIP -> "indexes";
            case MAVEN -> "repositories";
            default -> "scopes";
        };
    }

    public boolean isOn() {
        return mode != Mode.OFF;
    }

    /** Whether the allow list has an entry that starts with this text. */
    public boolean allowsBelow(String prefix) {
        return allow.orElse(List.of()).stream().anyMatch(rule -> rule.toString().startsWith(prefix));
    }

    /** The first one that claims the package. With none, it comes from the main registry. */
    public Optional<ExtraRegistry> extraRegistryFor(String name) {
        return extraRegistries.stream().filter(extra -> extra.has(name)).findFirst();
    }

    public Decision decideUse() {
        return new Decision(mode != Mode.OFF, "the policy's packages mode for " + manager.id() + " is " + mode.id());
    }

    /** Whether some version could pass. A name that fails is never sent to a registry. */
    public Decision decideName(String name) {
        if (mode == Mode.OFF) {
            return decideUse();
        }
        return deny.stream()
                .filter(rule -> rule.deniesAll(name))
                .findFirst()
                .map(this::deniedBy)
                .orElseGet(() -> allow.isEmpty() || allow.get().stream().anyMatch(rule -> rule.allowsSome(name))
                        ? Decision.allow("no rule refuses the name")
                        : Decision.deny(key("allow") + " does not list it"));
    }

    /** The deny list alone, which also binds what did not come from the registry by name. */
    public Optional<Decision> denial(String name, String version) {
        return deny.stream()
                .filter(rule -> rule.denies(name, version))
                .findFirst()
                .map(this::deniedBy);
    }

    public Decision decide(Release release, Instant now) {
        Decision byName = decideName(release.name());
        if (!byName.allowed()) {
            return byName;
        }
        Optional<Decision> denial = denial(release.name(), release.version());
        if (denial.isPresent()) {
            return denial.get();
        }
        if (allow.isPresent()
                && allow.get().stream().noneMatch(rule -> rule.allows(release.name(), release.version()))) {
            return Decision.deny(key("allow") + " has only "
                    + allow.get().stream()
                            .filter(rule -> rule.allowsSome(release.name()))
                            .map(rule -> "'" + rule + "'")
                            .collect(Collectors.joining(", ")));
        }
        if (release.needsBuild() && !scripts) {
            return Decision.deny("it has to be built from source, and " + scriptsKey() + " is false");
        }
        if (release.size() > maxSize.bytes()) {
            return Decision.deny("it is larger than " + key("max-size") + ", which is " + maxSize);
        }
        return minAge.flatMap(age -> tooNew(release, age, now)).orElseGet(() -> Decision.allow("no rule refuses it"));
    }

    private Optional<Decision> tooNew(Release release, Duration age, Instant now) {
        String rule = key("min-age") + ", which is " + Durations.format(age);
        if (release.published().isEmpty()) {
            return Optional.of(Decision.deny("the registry gives no date to check against " + rule));
        }
        return release.published()
                .filter(time -> time.isAfter(now.minus(age)))
                .map(time -> Decision.deny("it is younger than " + rule));
    }

    /** Whether a request may hold this item. */
    public Decision decide(Specifier specifier) {
        if (specifier instanceof Specifier.Named named) {
            return decideName(named.name());
        }
        if (mode == Mode.OFF) {
            return decideUse();
        }
        if (specifier instanceof Specifier.Flag) {
            if (manager == PackageManager.APT && specifier.text().equals(NO_RECOMMENDS)) {
                return Decision.allow("it only leaves packages out");
            }
            return flags.contains(specifier.text())
                    ? Decision.allow(key("flags") + " has it")
                    : Decision.deny("it is a flag, and " + key("flags") + " does not list it");
        }
        if (specifier instanceof Specifier.Link link && manager != PackageManager.APT) {
            return urlCovering(link.address())
                    .map(url -> Decision.allow(key("urls") + " has " + url))
                    .orElseGet(() -> Decision.deny("it is a URL, and " + key("urls") + " does not cover it"));
        }
        return Decision.deny("it is a path, a repository or an address, and the installer sees only the package cache."
                + " Name a package of the registry. To install from the sandbox's own files, run " + manager.id()
                + " in execute, where tools.execute.packages: cache brings the dependencies");
    }

    /** An entry that ends in a slash covers what is below it, and any other only itself. */
    public Optional<URI> urlCovering(URI address) {
        return urls.stream()
                .filter(url -> url.toString().endsWith("/")
                        ? address.toString().startsWith(url.toString())
                        : address.equals(url))
                .findFirst();
    }

    private Decision deniedBy(PackagePattern rule) {
        return Decision.deny(key("deny") + " has '" + rule + "'");
    }
}
