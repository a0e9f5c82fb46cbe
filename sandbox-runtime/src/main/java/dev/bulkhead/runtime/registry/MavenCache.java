package dev.bulkhead.runtime.registry;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.bulkhead.policy.packages.Release;
import dev.bulkhead.runtime.host.XmlDocuments;
import dev.bulkhead.runtime.net.HttpExchange;
import dev.bulkhead.runtime.registry.PackageSource.Offer;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.net.URI;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.hc.client5.http.utils.DateUtils;
import org.w3c.dom.Element;

/** Serves one Maven repository's lists of versions and its files. */
final class MavenCache {
    private static final int LONGEST_POM = 16 << 20;
    private static final Pattern SHA1 = Pattern.compile("\\b\\p{XDigit}{40}\\b");
    private static final Pattern ONLY_A_POM = Pattern.compile("<packaging>\\s*pom\\s*</packaging>");
    private static final Pattern VERSION = Pattern.compile("\\w[\\w.+~-]{0,255}");

    /** {@code stem} is the path of its files, up to their classifier or extension. */
    record Artifact(String name, String version, String stem) {}

    private final PackageSource source;
    private final RecentIndexes<byte[]> lists = new RecentIndexes<>(page -> page.length / 32);
    private final RecentIndexes<Optional<Instant>> dates = new RecentIndexes<>(date -> 0);

    MavenCache(PackageSource source) {
        this.source = source;
    }

    /** With an {@code algorithm}, it sends the file's hash in place of the file. */
    void serveFile(HttpExchange exchange, Artifact artifact, String ending, Optional<String> algorithm)
            throws IOException {
        source.checkName(artifact.name());
        String path = artifact.stem() + ending;
        String what = source.what(artifact.name() + " " + artifact.version());
        URI link = source.registry().resolve(path);
        // A build reads the description of every version that it meets, also of those that it then does not use.
        if (ending.equals(".pom") || ending.equals(".module")) {
            Optional<Digest> digest = published(path, what);
            Downloads.Cap cap = new Downloads.Cap(LONGEST_POM, "the cache's limit for a POM");
            try (FileChannel description = source.file(link, digest, cap, what)) {
                if (!isWholePackage(description)) {
                    if (algorithm.isPresent()) {
                        sendHash(exchange, algorithm.get(), description);
                    } else {
                        CacheReplies.file(exchange, description, digest);
                    }
                    return;
                }
            }
        }
        Release release = source.release(artifact.name(), artifact.version(), version -> date(artifact.stem(), what));
        Offer offer = new Offer(release, link, published(path, what));
        if (algorithm.isEmpty()) {
            source.send(exchange, offer);
            return;
        }
        try (FileChannel content = source.open(offer)) {
            sendHash(exchange, algorithm.get(), content);
        }
    }

    /** A parent or a bill of materials has no other file by which the rules could bind it. */
    private static boolean isWholePackage(FileChannel pom) throws IOException {
        return ONLY_A_POM
                .matcher(new String(Channels.newInputStream(pom).readAllBytes(), ISO_8859_1))
                .find();
    }

    private static void sendHash(HttpExchange exchange, String algorithm, FileChannel file) throws IOException {
        exchange.respond(200, "text/plain", Digest.of(algorithm, file).hex().getBytes(US_ASCII));
    }

    /** SHA-1 is the one hash that every repository has. A snapshot's file may change, and is then stored anew. */
    private Optional<Digest> published(String path, String what) throws IOException {
        boolean changes = path.substring(path.lastIndexOf('/')).contains("-SNAPSHOT");
        try {
            byte[] text = changes
                    ? source.page(path + ".sha1", ProjectRoutes.LONGEST_FACT, what)
                    : source.smallFile(path + ".sha1", ProjectRoutes.LONGEST_FACT, what);
            Matcher hex = SHA1.matcher(new String(text, US_ASCII));
            return Digest.strongest(Map.of("sha1", hex.find() ? hex.group() : "malformed"));
        } catch (CacheProblem problem) {
            if (!changes && (problem.isMissing() || problem.isNotCached())) {
                return Optional.empty();
            }
            throw problem;
        }
    }

    /** When the repository says that it got the POM. */
    private Optional<Instant> date(String stem, String what) throws IOException {
        return dates.get(stem, () -> {
            try (CachedDocument pom = source.document(stem + ".pom", "*/*", what)) {
                return Optional.ofNullable(DateUtils.parseStandardDate(pom.lastModified()));
            }
        });
    }

    byte[] snapshots(String name, String version, String path) throws IOException {
        source.checkVersion(name, version);
        return source.page(path, ProjectRoutes.LONGEST_LIST, source.what(name + " " + version));
    }

    /** It is kept for a while, since its checksum is asked for next. */
    byte[] versions(String name, String folder) throws IOException {
        // A group's list of plugin prefixes has a path of the same form.
        String group = name.replace(':', '.') + ":";
        boolean ofAllowedGroup = source.rules().allow().isPresent()
                && (source.rules().allowsBelow(group)
                        || source.rules().decideName(group + "_").allowed());
        if (!ofAllowedGroup || source.rules().denial(name, "").isPresent()) {
            source.checkName(name);
        }
        return lists.get(folder, () -> {
            byte[] page = source.page(folder + "maven-metadata.xml", ProjectRoutes.LONGEST_LIST, source.what(name));
            Element metadata = XmlDocuments.read(new ByteArrayInputStream(page))
                    .orElseThrow(() -> source.malformed(source.what(name)));
            return withhold(name, folder, metadata) ? XmlDocuments.write(metadata.getOwnerDocument()) : page;
        });
    }

    /** Takes out the versions that the rules refuse, and says whether there were any. */
    private boolean withhold(String name, String folder, Element metadata) throws IOException {
        List<Element> listed = XmlDocuments.find(metadata, "versioning", "versions", "version");
        Function<String, String> stem =
                version -> folder + version + "/" + name.substring(name.indexOf(':') + 1) + "-" + version;
        Map<String, Release> releases = source.releases(
                name,
                listed.stream()
                        .map(XmlDocuments::textOf)
                        .filter(VERSION.asMatchPredicate())
                        .toList(),
                version -> date(stem.apply(version), source.what(name + " " + version)));
        List<Offer> offers = new ArrayList<>();
        for (Release release : releases.values()) {
            String pom = stem.apply(release.version()) + ".pom";
            boolean lookUp = source.registry().offline() && !release.version().endsWith("-SNAPSHOT");
            offers.add(new Offer(
                    release,
                    source.registry().resolve(pom),
                    lookUp ? published(pom, source.what(name)) : Optional.empty()));
        }
        List<String> kept = source.permitted(name, offers, Function.identity()).stream()
                .map(offer -> offer.release().version())
                .toList();
        Set<String> offered = Set.copyOf(kept);
        listed.stream()
                .filter(version -> !offered.contains(XmlDocuments.textOf(version)))
                .forEach(MavenCache::remove);
        repoint(metadata, "latest", kept);
        repoint(
                metadata,
                "release",
                kept.stream().filter(it -> !it.endsWith("-SNAPSHOT")).toList());
        return kept.size() < listed.size();
    }

    private static void repoint(Element metadata, String tag, List<String> kept) {
        for (Element pointer : XmlDocuments.find(metadata, "versioning", tag)) {
            if (kept.isEmpty()) {
                remove(pointer);
            } else if (!kept.contains(XmlDocuments.textOf(pointer))) {
                pointer.setTextContent(kept.get(kept.size() - 1));
            }
        }
    }

    private static void remove(Element element) {
        element.getParentNode().removeChild(element);
    }
}
