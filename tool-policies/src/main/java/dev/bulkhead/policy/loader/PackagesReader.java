package dev.bulkhead.policy.loader;

import dev.bulkhead.policy.egress.GuestLoopback;
import dev.bulkhead.policy.egress.Host;
import dev.bulkhead.policy.egress.Secret;
import dev.bulkhead.policy.packages.Dialect;
import dev.bulkhead.policy.packages.ExtraRegistry;
import dev.bulkhead.policy.packages.PackageManager;
import dev.bulkhead.policy.packages.PackagePattern;
import dev.bulkhead.policy.packages.PackageRules;
import dev.bulkhead.policy.packages.Packages;
import dev.bulkhead.policy.values.ByteSize;
import dev.bulkhead.policy.yaml.AllowedKeys;
import dev.bulkhead.policy.yaml.Section;
import dev.bulkhead.policy.yaml.YamlNode;
import java.net.URI;
import java.net.URISyntaxException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;

/** Reads {@code packages}. */
final class PackagesReader {
    private static final AllowedKeys PACKAGES =
            AllowedKeys.of("mode", "cache-size", "pip", "npm", "apt", "maven", "go", "cargo");
    private static final AllowedKeys EVERY =
            AllowedKeys.of("mode", "registry", "credentials", "allow", "deny", "max-size");
    private static final AllowedKeys COMMON = EVERY.and("flags");
    private static final AllowedKeys FOR_PROJECTS = EVERY.and("min-age", "aliases")
            .refusing(
                    "it binds install_package, and these packages are fetched by a project's own build. Remove it",
                    "scripts",
                    "source-builds",
                    "flags",
                    "urls");
    private static final AllowedKeys MAVEN = FOR_PROJECTS.and("repositories");
    private static final AllowedKeys PIP = COMMON.and("min-age", "source-builds", "urls", "aliases", "indexes")
            .refusing("a wheel has no install scripts. Write source-builds", "scripts");
    private static final AllowedKeys NPM = COMMON.and("min-age", "scripts", "urls", "aliases", "scopes")
            .refusing("npm builds from source in install scripts. Write scripts", "source-builds");
    private static final AllowedKeys APT = COMMON.and("security-registry", "scripts")
            .refusing("Debian's indexes give no release dates. Remove it", "min-age");
    private static final AllowedKeys SCOPE = AllowedKeys.of("registry", "credentials", "aliases");
    private static final AllowedKeys INDEX = SCOPE.and("packages");
    private static final int MOST_EXTRA_REGISTRIES = 32;
    private static final ByteSize CACHE_SIZE = ByteSize.parse("10GiB");
    private static final ByteSize MAX_SIZE = ByteSize.parse("2GiB");

    private PackagesReader() {}

    static Packages read(YamlNode node, SecretsReader secrets) {
        Section section = node.section(PACKAGES);
        PackageRules.Mode mode = mode(section).orElse(PackageRules.Mode.ONLINE);
        Map<PackageManager, PackageRules> rules = new EnumMap<>(PackageManager.class);
        Map<PackageManager, PackageRules> ifNamed = new EnumMap<>(PackageManager.class);
        for (PackageManager manager : PackageManager.values()) {
            AllowedKeys keys =
                    switch (manager) {
                        case PIP -> PIP;
                        case NPM -> NPM;
                        case APT -> APT;
                        case MAVEN -> MAVEN;
                        case GO, CARGO -> FOR_PROJECTS;
                    };
            Section own = section.get(manager.id()).section(keys);
            rules.put(manager, rules(manager, own, mode, secrets));
            if (!manager.isInstallable() && section.find(manager.id()).isEmpty()) {
                ifNamed.put(manager, rules.put(manager, rules(manager, own, PackageRules.Mode.OFF, secrets)));
            }
        }
        return new Packages(
                section.find("cache-size")
                        .map(it -> LimitsReader.size(it, "1MiB", "8TiB"))
                        .orElse(CACHE_SIZE),
                Collections.unmodifiableMap(rules),
                Collections.unmodifiableMap(ifNamed));
    }

    private static Optional<PackageRules.Mode> mode(Section section) {
        return section.find("mode").map(node -> node.choice(PackageRules.Mode.class));
    }

    private static PackageRules rules(
            PackageManager manager, Section own, PackageRules.Mode mode, SecretsReader secrets) {
        Optional<URI> registry = own.find("registry").map(node -> node.as(PackagesReader::address));
        return new PackageRules(
                manager,
                mode(own).orElse(mode),
                registry,
                own.find("security-registry").map(node -> node.as(PackagesReader::address)),
                credentials(own, registry, secrets),
                aliases(own),
                extraRegistries(manager, own, secrets),
                own.find("allow").map(node -> patterns(manager, node)),
                patterns(manager, own.get("deny")),
                own.find("min-age").map(LimitsReader::duration),
                own.find("max-size")
                        .map(it -> LimitsReader.size(it, "1KiB", "1TiB"))
                        .orElse(MAX_SIZE),
                own.flag(manager == PackageManager.PIP ? "source-builds" : "scripts", true),
                manager.isInstallable() ? own.list("flags", node -> node.as(PackagesReader::flag)) : List.of(),
                own.find("urls").map(YamlNode::items).orElse(List.of()).stream()
                        .map(node -> node.as(PackagesReader::url))
                        .toList());
    }

    private static Optional<Secret> credentials(Section section, Optional<URI> registry, SecretsReader secrets) {
        Optional<YamlNode> credentials = section.find("credentials");
        if (credentials.isPresent()
                && registry.filter(uri -> uri.getRawUserInfo() == null).isEmpty()) {
            throw credentials
                    .get()
                    .error("needs 'registry' beside it, with no user in its URL, so that the secret"
                            + " goes only where this file says");
        }
        return credentials.map(secrets::forHost);
    }

    private static List<URI> aliases(Section section) {
        return section.find("aliases").map(YamlNode::items).orElse(List.of()).stream()
                .map(node -> node.as(PackagesReader::alias))
                .toList();
    }

    private static URI alias(String text) {
        URI alias = address(text);
        if (alias.getRawUserInfo() != null || GuestLoopback.has(Host.parse(alias.getHost()))) {
            throw new IllegalArgumentException(
                    "must have no user in it, and a host other than the guest's own loopback");
        }
        return alias;
    }

    private static List<ExtraRegistry> extraRegistries(PackageManager manager, Section own, SecretsReader secrets) {
        Optional<YamlNode> listed = own.find("indexes").or(() -> own.find("repositories"));
        String example = manager == PackageManager.MAVEN ? "com.corp.*:*" : "corp-*";
        List<ExtraRegistry> extras = new ArrayList<>();
        for (YamlNode node : listed.map(YamlNode::items).orElse(List.of())) {
            Section index = node.section(INDEX);
            YamlNode names = index.find("packages")
                    .orElseThrow(() -> node.error("needs 'packages': the names that come from it, as in [\"" + example
                            + "\"]." + " Write [] if it is only for projects that name it themselves"));
            extras.add(extraRegistry(
                    index,
                    names.items().stream()
                            .map(name -> name.as(text -> project(manager.dialect(), text)))
                            .toList(),
                    secrets));
        }
        own.find("scopes").map(YamlNode::entries).orElse(Map.of()).forEach((scope, node) -> {
            if (!scope.matches("@[A-Za-z0-9_~-][A-Za-z0-9._~-]{0,212}")) {
                throw node.error("a scope is an @ and a name, in quotes, as in \"@corp\"");
            }
            extras.add(extraRegistry(
                    node.section(SCOPE), List.of(PackagePattern.parse(Dialect.NPM, scope + "/*")), secrets));
        });
        if (extras.size() > MOST_EXTRA_REGISTRIES) {
            throw listed.orElseGet(() -> own.get("scopes"))
                    .error("has " + extras.size() + " entries, and the limit is " + MOST_EXTRA_REGISTRIES);
        }
        return List.copyOf(extras);
    }

    private static ExtraRegistry extraRegistry(Section section, List<PackagePattern> packages, SecretsReader secrets) {
        URI registry = section.require("registry").as(PackagesReader::address);
        return new ExtraRegistry(
                registry, credentials(section, Optional.of(registry), secrets), packages, aliases(section));
    }

    private static PackagePattern project(Dialect dialect, String text) {
        if (!text.matches(dialect == Dialect.MAVEN ? "[A-Za-z0-9*._:-]+" : "[A-Za-z0-9*._-]+")) {
            throw new IllegalArgumentException(
                    "'" + text + "' must be a name alone, in which * is any text. Ranges go in allow and deny");
        }
        return PackagePattern.parse(dialect, text);
    }

    private static List<PackagePattern> patterns(PackageManager manager, YamlNode list) {
        return list.items().stream()
                .map(node -> node.as(text -> PackagePattern.parse(manager.dialect(), text)))
                .toList();
    }

    private static String flag(String text) {
        if (!text.matches("--?[A-Za-z][!-~]{0,200}")) {
            throw new IllegalArgumentException(
                    "'" + text + "' is not one flag. Write it as in --pre or --omit=optional");
        }
        return text;
    }

    private static URI url(String text) {
        URI url = address(text);
        if (url.getRawUserInfo() != null || url.getRawPath().isEmpty()) {
            throw new IllegalArgumentException(
                    "must be a file's URL, or a folder's that ends in /, with no user in it");
        }
        return url;
    }

    /** The URL may hold a password, so no error repeats it. */
    private static URI address(String text) {
        String mend = "must be an http:// or https:// URL with a host, and with no query";
        try {
            URI uri = new URI(text.strip());
            String scheme = String.valueOf(uri.getScheme()).toLowerCase(Locale.ROOT);
            if (!scheme.matches("https?")
                    || uri.getHost() == null
                    || uri.getPort() > 65_535
                    || uri.getRawQuery() != null
                    || uri.getRawFragment() != null) {
                throw new IllegalArgumentException(mend);
            }
            return new URI(scheme + "://" + (uri.getRawUserInfo() == null ? "" : uri.getRawUserInfo() + "@")
                    + uri.getHost().toLowerCase(Locale.ROOT) + (uri.getPort() < 0 ? "" : ":" + uri.getPort())
                    + uri.getRawPath());
        } catch (URISyntaxException e) {
            throw new IllegalArgumentException(mend + " (" + e.getReason() + ")", e);
        }
    }
}
