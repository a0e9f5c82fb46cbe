package dev.bulkhead.runtime.registry;

import com.fasterxml.jackson.core.JsonParseException;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.bulkhead.policy.packages.Release;
import dev.bulkhead.runtime.host.JsonRecords;
import java.io.IOException;
import java.net.URI;
import java.time.Instant;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.semver4j.Semver;

/** A package's document in an npm registry, cut down to what an install reads or a lock file holds. */
record NpmIndex(Map<String, String> tags, Map<String, Version> versions, Map<String, Instant> published) {
    static final String ABBREVIATED = "application/vnd.npm.install-v1+json";
    static final String VERSION = "[0-9][A-Za-z0-9.+-]{0,255}";

    private static final Pattern PLAIN_VERSION = Pattern.compile(VERSION);
    private static final List<String> KEPT = List.of(
            "dependencies",
            "optionalDependencies",
            "peerDependencies",
            "peerDependenciesMeta",
            "acceptDependencies",
            "bundleDependencies",
            "bundledDependencies",
            "dependenciesMeta",
            "bin",
            "directories",
            "scripts",
            "license",
            "funding",
            "engines",
            "os",
            "cpu",
            "libc",
            "deprecated",
            "hasInstallScript",
            "_hasShrinkwrap");

    /** {@code manifest} is never changed once read. */
    record Version(URI link, Optional<Digest> digest, ObjectNode manifest) {}

    /** Reads one version at a time, since a full document can be over 100 MB. */
    static NpmIndex read(CachedDocument page) throws IOException {
        NpmIndex index = new NpmIndex(new LinkedHashMap<>(), new LinkedHashMap<>(), new HashMap<>());
        try (JsonParser parser = JsonRecords.MAPPER.createParser(page.body())) {
            if (parser.nextToken() != JsonToken.START_OBJECT) {
                throw new JsonParseException(parser, "not an object");
            }
            for (String field; (field = parser.nextFieldName()) != null; ) {
                if (parser.nextToken() != JsonToken.START_OBJECT || !field.matches("versions|dist-tags|time")) {
                    parser.skipChildren();
                    continue;
                }
                for (String key; (key = parser.nextFieldName()) != null; ) {
                    parser.nextToken();
                    index.add(field, key, JsonRecords.MAPPER.readTree(parser), page.address());
                }
            }
        }
        return index;
    }

    PackageSource.Offer offer(String name, String number) {
        Version version = Objects.requireNonNull(versions.get(number));
        return new PackageSource.Offer(
                new Release(name, number, -1, Optional.ofNullable(published.get(number)), false),
                version.link(),
                version.digest());
    }

    /** The tags of versions that are offered. If the latest is not, the tag moves to the best release before it. */
    Map<String, String> tagsAmong(Set<String> offered) {
        Map<String, String> kept = new LinkedHashMap<>(tags);
        kept.values().retainAll(offered);
        Semver latest = Semver.parse(tags.get("latest"));
        if (latest != null && !kept.containsKey("latest")) {
            offered.stream()
                    .flatMap(number -> Stream.ofNullable(Semver.parse(number)))
                    .filter(version -> version.getPreRelease().isEmpty() && version.isLowerThan(latest))
                    .max(Comparator.naturalOrder())
                    .ifPresent(version -> kept.put("latest", version.getVersion()));
        }
        return kept;
    }

    private void add(String field, String key, JsonNode value, URI page) {
        switch (field) {
            case "dist-tags" -> tags.put(key, value.asText());
            case "time" -> PipIndex.instant(value.asText()).ifPresent(time -> published.put(key, time));
            default ->
                Upstream.link(page, value.path("dist").path("tarball").asText())
                        .filter(link -> PLAIN_VERSION.matcher(key).matches())
                        .ifPresent(link -> versions.put(key, version(link, value)));
        }
    }

    private static Version version(URI link, JsonNode full) {
        ObjectNode manifest = JsonRecords.MAPPER.createObjectNode();
        for (String field : KEPT) {
            JsonNode value = full.path(field);
            if (value.isContainerNode() ? !value.isEmpty() : value.isTextual() || value.asBoolean()) {
                manifest.set(field, value);
            }
        }
        if (Stream.of("preinstall", "install", "postinstall").anyMatch(full.path("scripts")::has)) {
            manifest.put("hasInstallScript", true);
        }
        JsonNode dist = full.path("dist");
        Optional<Digest> digest = Digest.ofIntegrity(dist.path("integrity").asText());
        // Yarn 1 writes the SHA-1 into its lock file, and Corepack checks the signatures.
        for (String field : List.of("integrity", "shasum", "signatures")) {
            if (dist.hasNonNull(field)) {
                manifest.withObjectProperty("dist").set(field, dist.get(field));
            }
        }
        if (digest.isEmpty() && dist.path("shasum").isTextual()) {
            digest = Digest.strongest(Map.of("sha1", dist.path("shasum").asText()));
        }
        return new Version(link, digest, manifest);
    }
}
