package dev.bulkhead.runtime.registry;

import dev.bulkhead.policy.packages.PackageRules;
import dev.bulkhead.policy.packages.Release;
import dev.bulkhead.policy.values.Decision;
import dev.bulkhead.runtime.net.HttpExchange;
import java.io.IOException;
import java.net.URI;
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
            CacheReplies.file(exchange, content);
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
