package dev.bulkhead.runtime.registry;

import dev.bulkhead.runtime.net.HttpExchange;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.hc.client5.http.utils.DateUtils;

/** Serves one Debian suite: its InRelease, the indexes that it lists, and packages. */
final class AptCache {
    private static final Pattern BY_HASH = Pattern.compile(".*/by-hash/SHA256/([0-9a-f]{64})");
    private static final Pattern POOL =
            Pattern.compile("pool(?:/[a-z0-9][a-z0-9.+-]{0,99}){1,5}/([a-z0-9][a-z0-9.+-]{1,99})"
                    + "_[A-Za-z0-9.+~-]{1,99}_(?:all|amd64)\\.deb");

    private final Source source;
    private final String suite;
    private final Recent<AptRelease> recent = new Recent<>(release -> 0);

    AptCache(Source source, String suite) {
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
                Replies.file(exchange, index);
            }
        } else if (POOL.matcher(path).matches()) {
            try (FileChannel content = source.file(source.registry().resolve(path), Optional.empty(), path)) {
                Replies.file(exchange, content);
            }
        } else {
            throw Replies.unknown(exchange);
        }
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
                .orElseThrow(() -> Replies.unknown(exchange));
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
        } catch (Problem problem) {
            if (problem.status() != 404 || release.place(path).equals(path)) {
                throw problem;
            }
            // Some mirrors do not copy the by-hash folders.
            return source.file(source.registry().resolve(dists + path), digest, Downloads.Cap.INDEX, what);
        }
    }

    private AptRelease release() throws IOException {
        return recent.get(suite, () -> {
            try (Document document = source.document("dists/" + suite + "/InRelease", "*/*", "the suite " + suite)) {
                return new AptRelease(document);
            }
        });
    }
}
