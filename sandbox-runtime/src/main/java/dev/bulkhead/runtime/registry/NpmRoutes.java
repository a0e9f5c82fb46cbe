package dev.bulkhead.runtime.registry;

import dev.bulkhead.policy.packages.ExtraRegistry;
import dev.bulkhead.policy.packages.PackageManager;
import dev.bulkhead.policy.packages.PackageRules;
import dev.bulkhead.runtime.net.HttpExchange;
import dev.bulkhead.runtime.templates.Template;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads one guest's requests for npm packages. Under whichever name it asks, a package's scope chooses the registry. */
final class NpmRoutes {
    private static final String PART = "[A-Za-z0-9_~-][A-Za-z0-9._~-]{0,213}";
    private static final String NAME = "(?<name>(?:@" + PART + "/)?(?<bare>" + PART + "))";
    private static final String VERSION = "(?<version>" + NpmIndex.VERSION + ")";
    private static final String TARBALL = NAME + "/-/(?:@" + PART + "/)?\\k<bare>-" + VERSION + "\\.tgz";
    private static final Pattern OWN_PAGE = Pattern.compile("/npm/" + NAME);
    private static final Pattern OWN_TARBALL = Pattern.compile("/npm/" + TARBALL);

    /** Paths under "-" are the registry's other services. */
    private static final Pattern PAGE =
            Pattern.compile("(?!-/)" + NAME + "(?:/(?<tag>[A-Za-z0-9][A-Za-z0-9._+-]{0,255}))?");

    /** The usual form below any path, and GitHub's. */
    private static final List<Pattern> TARBALLS = List.of(
            Pattern.compile(".*?/" + TARBALL), Pattern.compile("/download/" + NAME + "/" + VERSION + "/[0-9a-f]+"));

    private record Tarball(String name, String version) {}

    private interface Answer {
        void send(NpmCache cache) throws IOException;
    }

    private final PackageRules rules;
    private final Function<Optional<ExtraRegistry>, PackageSource> sources;
    private final Map<Optional<ExtraRegistry>, NpmCache> caches = new ConcurrentHashMap<>();

    NpmRoutes(PackageRules rules, Function<Optional<ExtraRegistry>, PackageSource> sources) {
        this.rules = rules;
        this.sources = sources;
    }

    /** Under the cache's own name: {@code /npm/NAME} and {@code /npm/NAME/-/NAME-VERSION.tgz}. */
    void serve(HttpExchange exchange, String path) throws IOException {
        Matcher page = OWN_PAGE.matcher(path);
        Matcher tarball = OWN_TARBALL.matcher(path);
        if (page.matches()) {
            String name = page.group("name");
            // npm takes only absolute links. The guest's own Host header goes nowhere but back to it.
            String base = "http://"
                    + exchange.header("Host")
                            .filter(host -> host.length() < 100)
                            .orElse(Template.CACHE_HOST) + "/npm/";
            answer(
                    name,
                    cache -> cache.servePage(
                            exchange, name, false, (version, upstream) -> usualLink(base, name, version)));
        } else if (tarball.matches()) {
            answer(
                    tarball.group("name"),
                    cache -> cache.serveFile(exchange, tarball.group("name"), tarball.group("version")));
        } else {
            throw CacheReplies.unknown(exchange);
        }
    }

    static boolean isFile(String path) {
        return tarballAt(path).isPresent();
    }

    /** A tarball by the URL in a lock file. The host fetches what the registry lists for that name and version. */
    void serveFile(HttpExchange exchange, String path) throws IOException {
        Tarball tarball = tarballAt(path).orElseThrow(() -> CacheReplies.unknown(exchange));
        answer(tarball.name(), cache -> cache.serveFile(exchange, tarball.name(), tarball.version()));
    }

    /** Whether {@link #servePage} takes the path. */
    static boolean isPage(RegistryName name, String path) {
        return name.below(path).filter(PAGE.asMatchPredicate()).isPresent();
    }

    void servePage(HttpExchange exchange, RealNames names, RegistryName asked, String path) throws IOException {
        Matcher page = PAGE.matcher(asked.below(path).orElse(""));
        if (!page.matches()) {
            throw CacheReplies.unknown(exchange);
        }
        String name = page.group("name");
        Optional<ExtraRegistry> extra = rules.extraRegistryFor(name);
        // A mirror's links stay out of the lock file of a project that asked the default registry.
        boolean ownLinks = !asked.isDefault() || extra.isPresent();
        NpmCache.Links links = (version, upstream) -> ownLinks
                        && tarballAt(upstream.getPath()).equals(Optional.of(new Tarball(name, version)))
                        && names.admit(PackageManager.NPM, extra, upstream)
                ? upstream.toString()
                : usualLink(asked.base().toString(), name, version);
        if (page.group("tag") == null) {
            boolean full = !exchange.header("Accept").orElse("").contains(NpmIndex.ABBREVIATED);
            answer(name, cache -> cache.servePage(exchange, name, full, links));
        } else {
            answer(name, cache -> cache.serveVersion(exchange, name, page.group("tag"), links));
        }
    }

    private static Optional<Tarball> tarballAt(String path) {
        return TARBALLS.stream()
                .map(form -> form.matcher(path))
                .filter(Matcher::matches)
                .findFirst()
                .map(parts -> new Tarball(parts.group("name"), parts.group("version")));
    }

    private static String usualLink(String base, String name, String version) {
        return base + name + "/-/" + name.substring(name.indexOf('/') + 1) + "-" + version + ".tgz";
    }

    private void answer(String name, Answer answer) throws IOException {
        try {
            answer.send(caches.computeIfAbsent(rules.extraRegistryFor(name), key -> new NpmCache(sources.apply(key))));
        } catch (CacheProblem problem) {
            throw problem.about(name);
        }
    }
}
