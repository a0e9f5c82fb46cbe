package dev.bulkhead.runtime.registry;

import dev.bulkhead.policy.packages.PackageRules;
import dev.bulkhead.policy.packages.Release;
import dev.bulkhead.policy.values.Decision;
import dev.bulkhead.runtime.net.HttpExchange;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;

/** One registry under its manager's rules, as one session gets things from it. Every package's file passes here. */
record PackageSource(Registry registry, PackageRules rules, Downloads downloads, CacheActivity journal) {
    private static final int VERSIONS_NAMED = 3;
    private static final int REASONS_NAMED = 4;
    private static final int MOST_DATES = 50;

    /** Asks the registry when a version came out. */
    @FunctionalInterface
    interface Dates {
        Optional<Instant> of(String version) throws IOException;
    }

    /** A package's file, and where the registry says that it is. */
    record Offer(Release release, URI link, Optional<Digest> digest) {}

    /** Comes before anything about the name is asked upstream. */
    void checkName(String name) throws CacheProblem {
        check(rules.decideName(name), name);
    }

    /**
     * Leaves out of an index what the rules refuse, so that the client's resolver picks among the rest. What it
     * leaves out is refused again when its file is asked for.
     */
    <T> List<T> permitted(String name, Collection<T> listed, Function<T, Offer> offers) {
        Instant now = Instant.now();
        List<T> kept = new ArrayList<>();
        Set<String> keptVersions = new LinkedHashSet<>();
        Map<String, String> reasons = new LinkedHashMap<>();
        for (T each : listed) {
            Offer offer = offers.apply(each);
            Decision decision = rules.decide(offer.release(), now);
            if (!decision.allowed()) {
                reasons.putIfAbsent(offer.release().version(), decision.reason());
            } else if (registry.offline() && !downloads.has(registry, offer.link(), offer.digest())) {
                reasons.putIfAbsent(offer.release().version(), Downloads.NOT_CACHED);
            } else {
                kept.add(each);
                keptVersions.add(offer.release().version());
            }
        }
        reasons.keySet().removeAll(keptVersions);
        if (!reasons.isEmpty() && kept.isEmpty()) {
            journal.problem(name, "Refused " + describe(name, reasons) + ".");
        } else if (!reasons.isEmpty()) {
            journal.withheld(name, "Held back " + describe(name, reasons) + ".");
        }
        return kept;
    }

    /**
     * For an index that has no dates, so that each takes a request. They are asked for from the highest version down,
     * until one passes the rules. Those below it are listed as old, and checked when their files are asked for.
     */
    Map<String, Release> releases(String name, List<String> lowestFirst, Dates dates) throws IOException {
        Map<String, Release> releases = new LinkedHashMap<>();
        lowestFirst.forEach(version -> releases.put(version, ofAnyAge(name, version)));
        int asked = 0;
        for (int i = lowestFirst.size() - 1; i >= 0 && rules.minAge().isPresent(); i--) {
            String version = lowestFirst.get(i);
            if (rules.decide(ofAnyAge(name, version), Instant.now()).allowed()) {
                Release dated = new Release(
                        name,
                        version,
                        -1,
                        asked++ < MOST_DATES ? dateIfListed(dates, version) : Optional.empty(),
                        false);
                releases.put(version, dated);
                if (rules.decide(dated, Instant.now()).allowed()) {
                    break;
                }
            }
        }
        return releases;
    }

    private static Optional<Instant> dateIfListed(Dates dates, String version) throws IOException {
        try {
            return dates.of(version);
        } catch (CacheProblem problem) {
            if (problem.isMissing() || problem.isNotCached()) {
                return Optional.empty();
            }
            throw problem;
        }
    }

    /** One release, with its date if a rule needs that. The other rules come before anything is asked upstream. */
    Release release(String name, String version, Dates dates) throws IOException {
        checkVersion(name, version);
        return new Release(name, version, -1, rules.minAge().isPresent() ? dates.of(version) : Optional.empty(), false);
    }

    /** The rules on names and versions alone. */
    void checkVersion(String name, String version) throws CacheProblem {
        check(rules.decide(ofAnyAge(name, version), Instant.now()), name + " " + version);
    }

    private static Release ofAnyAge(String name, String version) {
        return new Release(name, version, -1, Optional.of(Instant.EPOCH), false);
    }

    /** The whole of a page that may change, up to {@code most} bytes. */
    byte[] page(String path, int most, String what) throws IOException {
        try (CachedDocument page = document(path, "*/*", what)) {
            byte[] content = page.body().readNBytes(most + 1);
            if (content.length > most) {
                throw new Downloads.Cap(most, "the cache's limit for such a page").exceededBy(what);
            }
            return content;
        }
    }

    /** The whole of a small file that never changes. */
    byte[] smallFile(String path, int most, String what) throws IOException {
        Downloads.Cap cap = new Downloads.Cap(most, "the cache's limit for such a file");
        try (InputStream content = Channels.newInputStream(file(registry.resolve(path), Optional.empty(), cap, what))) {
            return content.readAllBytes();
        }
    }

    /** Registries list the newest versions last. */
    private String describe(String name, Map<String, String> reasons) {
        Map<String, List<String>> versions = new LinkedHashMap<>();
        reasons.forEach((version, reason) ->
                versions.computeIfAbsent(reason, key -> new ArrayList<>()).add(0, version));
        return "the " + rules.manager().id() + " package " + name + " "
                + versions.entrySet().stream()
                        .limit(REASONS_NAMED)
                        .map(group -> some(group.getValue()) + ": " + group.getKey())
                        .collect(Collectors.joining("; and "));
    }

    private static String some(List<String> versions) {
        int rest = versions.size() - VERSIONS_NAMED;
        return versions.stream().limit(VERSIONS_NAMED).collect(Collectors.joining(", "))
                + (rest > 0 ? " and " + rest + " more" : "");
    }

    CachedDocument document(String path, String accept, String what) throws IOException {
        return downloads.document(registry, registry.resolve(path), accept, what, note -> journal.problem("", note));
    }

    /** A file that is not a package: an index or metadata. */
    FileChannel file(URI link, Optional<Digest> digest, Downloads.Cap cap, String what) throws IOException {
        return downloads.file(registry, link, digest, cap, what);
    }

    void check(Offer offer) throws CacheProblem {
        check(rules.decide(offer.release(), Instant.now()), offer.release().toString());
    }

    FileChannel open(Offer offer) throws IOException {
        check(offer);
        return file(
                offer.link(), offer.digest(), sizeCap(), what(offer.release().toString()));
    }

    void send(HttpExchange exchange, Offer offer) throws IOException {
        try (FileChannel content = open(offer)) {
            Release listed = offer.release();
            Optional<Digest> strong = offer.digest().filter(Digest::isStrong);
            journal.fetched(
                    new FetchedFile(
                            new Release(
                                    listed.name(),
                                    listed.version(),
                                    content.size(),
                                    listed.published(),
                                    listed.needsBuild()),
                            registry.toString(),
                            (strong.isPresent() ? strong.get() : Digest.of(content)).toString()),
                    registry.secret());
            CacheReplies.file(exchange, content, offer.digest());
        }
    }

    Downloads.Cap sizeCap() {
        return new Downloads.Cap(rules.maxSize().bytes(), rules.key("max-size"));
    }

    String what(String name) {
        return "the " + rules.manager().id() + " package " + name;
    }

    CacheProblem malformed(String what) {
        return CacheProblem.failed("The registry " + registry + " sent an index for " + what + " that cannot be read.");
    }

    private void check(Decision decision, String name) throws CacheProblem {
        if (!decision.allowed()) {
            throw CacheProblem.refused("Refused " + what(name) + ": " + decision.reason() + ".");
        }
    }
}
