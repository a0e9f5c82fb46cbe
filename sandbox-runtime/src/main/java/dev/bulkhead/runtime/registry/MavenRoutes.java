package dev.bulkhead.runtime.registry;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.bulkhead.policy.packages.ExtraRegistry;
import dev.bulkhead.policy.packages.PackageRules;
import dev.bulkhead.runtime.net.HttpExchange;
import java.io.IOException;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Reads paths in the layout of a Maven repository, which Gradle and the like share. A package is GROUP:ARTIFACT. */
final class MavenRoutes implements ProjectRoutes {
    private static final int LONGEST_PATH = 1024;
    private static final String GROUP = "(?<group>[\\w-]+(?:/[\\w-]+){0,20})";
    private static final String ARTIFACT = "(?<artifact>\\w[\\w.-]*)";
    private static final String VERSION = "\\w[\\w.+~-]*";
    private static final Pattern CHECKSUM = Pattern.compile("(.*)\\.(md5|sha1|sha256|sha512)");
    private static final Pattern SNAPSHOTS =
            Pattern.compile(GROUP + "/" + ARTIFACT + "/(?<version>" + VERSION + "-SNAPSHOT)/maven-metadata\\.xml");
    private static final Pattern VERSIONS = Pattern.compile(GROUP + "/" + ARTIFACT + "/maven-metadata\\.xml");
    /** A snapshot's file may have a time and a number in place of the word. */
    private static final Pattern FILE = Pattern.compile(GROUP + "/" + ARTIFACT + "/(?<version>(?<bare>" + VERSION
            + "?)(?:-SNAPSHOT)?)/(?<stem>\\k<artifact>-(?:\\k<version>|\\k<bare>-\\d{8}\\.\\d{6}-\\d+))"
            + "(?<ending>[.-][\\w.+-]+)");

    private final PackageRules rules;
    private final Function<Optional<ExtraRegistry>, PackageSource> sources;
    private final Map<Optional<ExtraRegistry>, MavenCache> caches = new ConcurrentHashMap<>();

    MavenRoutes(PackageRules rules, Function<Optional<ExtraRegistry>, PackageSource> sources) {
        this.rules = rules;
        this.sources = sources;
    }

    @Override
    public void serve(HttpExchange exchange, Optional<ExtraRegistry> asked, String whole) throws IOException {
        Matcher checksum = CHECKSUM.matcher(whole);
        Optional<String> algorithm = checksum.matches() ? Optional.of(checksum.group(2)) : Optional.empty();
        String path = algorithm.isPresent() ? checksum.group(1) : whole;
        Matcher parts = Stream.of(SNAPSHOTS, VERSIONS, FILE)
                .filter(form -> path.length() <= LONGEST_PATH)
                .map(form -> form.matcher(path))
                .filter(Matcher::matches)
                .findFirst()
                .orElseThrow(() -> CacheReplies.unknown(exchange).untold());
        String name = parts.group("group").replace('/', '.') + ":" + parts.group("artifact");
        String folder = parts.group("group") + "/" + parts.group("artifact") + "/";
        MavenCache cache = caches.computeIfAbsent(
                rules.extraRegistryFor(name).or(() -> asked), key -> new MavenCache(sources.apply(key)));
        try {
            if (parts.pattern().equals(FILE)) {
                String stem = folder + parts.group("version") + "/" + parts.group("stem");
                cache.serveFile(
                        exchange,
                        new MavenCache.Artifact(name, parts.group("version"), stem),
                        parts.group("ending"),
                        algorithm);
            } else {
                byte[] page = parts.pattern().equals(VERSIONS)
                        ? cache.versions(name, folder)
                        : cache.snapshots(name, parts.group("version"), path);
                exchange.respond(
                        200,
                        algorithm.isPresent() ? "text/plain" : "text/xml",
                        algorithm
                                .map(it -> Digest.of(it, page).hex().getBytes(US_ASCII))
                                .orElse(page));
            }
        } catch (CacheProblem problem) {
            // A build asks each of its repositories in turn, and for files that most packages lack.
            throw (problem.isMissing() ? problem.untold() : problem.isNotCached() ? problem.asMissing() : problem)
                    .about(name);
        }
    }
}
