package dev.bulkhead.runtime.registry;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JacksonException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.bulkhead.runtime.net.HttpExchange;
import java.io.IOException;
import java.net.URI;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/** Serves one registry's documents and tarballs. */
final class NpmCache {
    /** Gives the guest's URL for a version's tarball, from the registry's own. */
    @FunctionalInterface
    interface Links {
        String to(String version, URI upstream);
    }

    private final PackageSource source;
    private final RecentIndexes<NpmIndex> recent =
            new RecentIndexes<>(index -> index.versions().size());

    NpmCache(PackageSource source) {
        this.source = source;
    }

    /** Only the {@code full} document has dates, licences and scripts. */
    void servePage(HttpExchange exchange, String name, boolean full, Links links) throws IOException {
        exchange.respond(
                200, "application/json", page(name, full, links).toString().getBytes(UTF_8));
    }

    void serveVersion(HttpExchange exchange, String name, String versionOrTag, Links links) throws IOException {
        ObjectNode page = page(name, false, links);
        JsonNode manifest = page.path("versions")
                .path(page.path("dist-tags").path(versionOrTag).asText(versionOrTag));
        if (manifest.isMissingNode()) {
            throw CacheProblem.missing(
                    "The registry " + source.registry() + " offers no " + name + " " + versionOrTag + ".");
        }
        exchange.respond(200, "application/json", manifest.toString().getBytes(UTF_8));
    }

    private ObjectNode page(String name, boolean full, Links links) throws IOException {
        NpmIndex index = index(name, full, any -> true);
        Set<String> offered = new LinkedHashSet<>(
                source.permitted(name, index.versions().keySet(), number -> index.offer(name, number)));
        Map<String, String> tags = index.tagsAmong(offered);
        ObjectNode page = JsonNodeFactory.instance.objectNode().put("name", name);
        tags.forEach(page.putObject("dist-tags")::put);
        ObjectNode versions = page.putObject("versions");
        for (String number : offered) {
            NpmIndex.Version version = Objects.requireNonNull(index.versions().get(number));
            for (String kind : List.of("dependencies", "optionalDependencies", "peerDependencies")) {
                version.manifest()
                        .path(kind)
                        .fieldNames()
                        .forEachRemaining(
                                need -> source.journal().needs(name, need, number.equals(tags.get("latest"))));
            }
            ObjectNode manifest =
                    version.manifest().deepCopy().put("name", name).put("version", number);
            manifest.withObjectProperty("dist").put("tarball", links.to(number, version.link()));
            versions.set(number, manifest);
            Optional.ofNullable(index.published().get(number))
                    .ifPresent(time -> page.withObjectProperty("time").put(number, time.toString()));
        }
        return page;
    }

    void serveFile(HttpExchange exchange, String name, String number) throws IOException {
        Predicate<NpmIndex> lists = index -> index.versions().containsKey(number);
        NpmIndex index = index(name, recent.find(key(name, true)) != null, lists);
        if (!lists.test(index)) {
            throw CacheProblem.missing(
                    "The registry " + source.registry() + " does not list " + name + " " + number + ".");
        }
        source.send(exchange, index.offer(name, number));
    }

    /** With no registry to ask, the other kind of document serves if the stored one is missing or not {@code enough}. */
    private NpmIndex index(String name, boolean full, Predicate<NpmIndex> enough) throws IOException {
        source.checkName(name);
        // Only the full document has release dates, and without them npm ignores --before.
        if (source.rules().minAge().isPresent()
                || source.rules().flags().stream().anyMatch(flag -> flag.startsWith("--before"))) {
            return load(name, true);
        }
        if (!source.registry().offline()) {
            return load(name, full);
        }
        Optional<NpmIndex> first = stored(name, full);
        Optional<NpmIndex> found =
                first.filter(enough).isPresent() ? first : stored(name, !full).or(() -> first);
        return found.orElseThrow(() -> Downloads.notCached(source.what(name)));
    }

    private Optional<NpmIndex> stored(String name, boolean full) throws IOException {
        try {
            return Optional.of(load(name, full));
        } catch (CacheProblem notCached) {
            return Optional.empty();
        }
    }

    private NpmIndex load(String name, boolean full) throws IOException {
        String accept = full ? "application/json" : NpmIndex.ABBREVIATED + ", application/json;q=0.8";
        return recent.get(key(name, full), () -> {
            try (CachedDocument page = source.document(name.replace("/", "%2f"), accept, source.what(name))) {
                return NpmIndex.read(page);
            } catch (JacksonException e) {
                throw source.malformed(source.what(name));
            }
        });
    }

    private static String key(String name, boolean full) {
        return name + (full ? " full" : "");
    }
}
