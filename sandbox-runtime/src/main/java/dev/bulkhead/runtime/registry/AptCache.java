package dev.bulkhead.runtime.registry;

import dev.bulkhead.policy.packages.Release;
import dev.bulkhead.runtime.host.Architecture;
import dev.bulkhead.runtime.net.HttpExchange;
import java.io.EOFException;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import java.util.zip.ZipException;
import org.apache.hc.client5.http.utils.DateUtils;
import org.tukaani.xz.XZIOException;

/** Serves one Debian suite: its InRelease, the indexes that it lists, and packages. */
final class AptCache {
    private static final Pattern BY_HASH = Pattern.compile(".*/by-hash/SHA256/([0-9a-f]{64})");
    private static final Pattern POOL = Pattern.compile("pool(?:/[A-Za-z0-9][A-Za-z0-9._+~-]{0,200}){1,6}\\.deb");

    private final PackageSource source;
    private final String suite;
    private final RecentIndexes<AptRelease> recent = new RecentIndexes<>(release -> 0);

    AptCache(PackageSource source, String suite) {
        this.source = source;
        this.suite = suite;
    }

    /** {@code path} starts below the archive's root. */
    void serve(HttpExchange exchange, String path) throws IOException {
        String dists = "dists/" + suite + "/";
        if (path.equals(dists + "InRelease")) {
            serveRelease(exchange);
        } else if (path.startsWith(dists)) {
            try (FileChannel index = index(listed(exchange, path.substring(dists.length())))) {
                CacheReplies.file(exchange, index);
            }
        } else if (POOL.matcher(path).matches()) {
            servePackage(exchange, path);
        } else {
            throw CacheReplies.unknown(exchange);
        }
    }

    /** Name, version and hash come from the archive's index: a file's name lacks the epoch, and is the guest's word. */
    private void servePackage(HttpExchange exchange, String path) throws IOException {
        // An archive may list the packages that suit every processor only in an index of their own.
        Optional<AptPackages.Entry> listed = find(Architecture.host().names.debian(), path);
        AptPackages.Entry entry = (listed.isPresent() ? listed : find("all", path))
                .orElseThrow(() -> CacheProblem.missing("The suite " + suite + " does not list "
                        + CacheProblem.quote(path) + ". It may have been replaced since the last apt-get update."));
        Release release = new Release(entry.name(), entry.version(), entry.size(), Optional.empty(), false);
        entry.needs().forEach(need -> source.journal().needs(release.toString(), need, true));
        try {
            source.send(
                    exchange,
                    new PackageSource.Offer(release, source.registry().resolve(path), Optional.of(entry.digest())));
        } catch (CacheProblem problem) {
            throw problem.about(entry.name());
        }
    }

    private Optional<AptPackages.Entry> find(String architecture, String path) throws IOException {
        Map<String, String> hashes = release().hashes();
        Optional<String> name = Stream.of(".xz", ".gz", "")
                .map(ending -> "main/binary-" + architecture + "/Packages" + ending)
                .filter(hashes::containsKey)
                .findFirst();
        if (name.isEmpty()) {
            return Optional.empty();
        }
        try (FileChannel table = packages(name.get(), String.valueOf(hashes.get(name.get())))) {
            return AptPackages.find(table, path);
        }
    }

    private FileChannel packages(String name, String hash) throws IOException {
        return source.downloads()
                .derived(source.registry().key(AptPackages.FORMAT, hash), () -> index(name), (index, table) -> {
                    try {
                        AptPackages.build(name, index, table);
                    } catch (XZIOException | ZipException | EOFException e) {
                        throw source.malformed("the suite " + suite);
                    }
                });
    }

    private void serveRelease(HttpExchange exchange) throws IOException {
        AptRelease release = release();
        Optional<Instant> held = exchange.header("If-Modified-Since").map(DateUtils::parseStandardDate);
        Map<String, String> headers = new HashMap<>(Map.of("Content-Type", "text/plain"));
        release.modified().ifPresent(time -> headers.put("Last-Modified", DateUtils.formatStandardDate(time)));
        if (held.isPresent()
                && release.modified().filter(time -> !time.isAfter(held.get())).isPresent()) {
            exchange.respond(304, headers, 0);
        } else {
            exchange.respond(200, headers, release.bytes().length).write(release.bytes());
        }
    }

    /** The release's own name for an index that the guest asks for by name or by hash. */
    private String listed(HttpExchange exchange, String path) throws IOException {
        Matcher byHash = BY_HASH.matcher(path);
        String hash = byHash.matches() ? byHash.group(1) : "";
        return release().hashes().entrySet().stream()
                .filter(index -> index.getKey().equals(path) || index.getValue().equals(hash))
                .map(Map.Entry::getKey)
                .findFirst()
                .orElseThrow(() -> CacheReplies.unknown(exchange));
    }

    private FileChannel index(String path) throws IOException {
        AptRelease release = release();
        Optional<Digest> digest =
                Optional.ofNullable(release.hashes().get(path)).map(hex -> new Digest("sha256", hex));
        String dists = "dists/" + suite + "/";
        String what = "the index " + dists + path;
        try {
            return source.file(
                    source.registry().resolve(dists + release.place(path)), digest, Downloads.Cap.INDEX, what);
        } catch (CacheProblem problem) {
            if (problem.status() != 404 || release.place(path).equals(path)) {
                throw problem;
            }
            // Some mirrors do not copy the by-hash folders.
            return source.file(source.registry().resolve(dists + path), digest, Downloads.Cap.INDEX, what);
        }
    }

    private AptRelease release() throws IOException {
        return recent.get(suite, () -> {
            try (CachedDocument document =
                    source.document("dists/" + suite + "/InRelease", "*/*", "the suite " + suite)) {
                return new AptRelease(document);
            }
        });
    }
}
