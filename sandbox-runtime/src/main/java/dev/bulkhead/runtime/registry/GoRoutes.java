package dev.bulkhead.runtime.registry;

import static java.nio.charset.StandardCharsets.US_ASCII;

import com.fasterxml.jackson.core.JacksonException;
import dev.bulkhead.policy.packages.Dialect;
import dev.bulkhead.policy.packages.ExtraRegistry;
import dev.bulkhead.policy.packages.PackageRules;
import dev.bulkhead.policy.packages.Release;
import dev.bulkhead.runtime.host.JsonRecords;
import dev.bulkhead.runtime.net.HttpExchange;
import dev.bulkhead.runtime.registry.PackageSource.Offer;
import java.io.IOException;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.format.DateTimeParseException;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Speaks the protocol of a Go module proxy. Go itself checks each file against go.sum or the checksum database. */
final class GoRoutes implements ProjectRoutes {
    /** A path spells each capital as an exclamation mark and the small letter. */
    static final String MODULE = "(?<module>[a-z0-9][a-z0-9.-]{0,252}(?:/[a-z0-9!_~-][a-z0-9!._~-]{0,127}){0,16})";

    static final String VERSION = "v\\d{1,18}\\.\\d{1,18}\\.\\d{1,18}(?:-[a-z0-9!.-]{1,128})?(?:\\+incompatible)?";
    private static final Pattern FILE = Pattern.compile(MODULE + "/@v/(?<version>" + VERSION + ")\\.(?<kind>mod|zip)");
    private static final Pattern QUERY =
            Pattern.compile(MODULE + "/@(?:v/list|latest|v/(?<revision>[a-z0-9!][a-z0-9!._+-]{0,199})\\.info)");
    private static final Pattern CANONICAL = Pattern.compile(VERSION);
    private static final int LONGEST_MOD = 16 << 20;

    private final Supplier<PackageSource> sources;
    private final GoChecksums checksums;

    GoRoutes(Supplier<PackageSource> sources, GoChecksums checksums) {
        this.sources = sources;
        this.checksums = checksums;
    }

    static String unescape(String text) {
        return Pattern.compile("!([a-z])")
                .matcher(text)
                .replaceAll(it -> it.group(1).toUpperCase(Locale.ROOT));
    }

    private static String escape(String text) {
        return text.replaceAll("[A-Z]", "!$0").toLowerCase(Locale.ROOT);
    }

    @Override
    public void serve(HttpExchange exchange, Optional<ExtraRegistry> asked, String path) throws IOException {
        if (path.startsWith("sumdb/")) {
            checksums.serve(exchange, sources.get(), path);
            return;
        }
        Matcher file = FILE.matcher(path);
        Matcher parts = file.matches() ? file : QUERY.matcher(path);
        // Any other "!" would let a second spelling of a name pass the deny list.
        if (!parts.matches() || unescape(path).contains("!")) {
            throw CacheReplies.unknown(exchange);
        }
        PackageSource source = sources.get();
        String name = unescape(parts.group("module"));
        try {
            if (parts.pattern().equals(FILE)) {
                serveFile(exchange, source, name, unescape(parts.group("version")), parts.group("kind"));
            } else {
                serveQuery(exchange, source, name, path, parts.group("revision"));
            }
        } catch (CacheProblem problem) {
            throw problem.about(name);
        }
    }

    /** Go reads the go.mod of every version that it meets, also of those that it then does not use. */
    private static void serveFile(HttpExchange exchange, PackageSource source, String name, String version, String kind)
            throws IOException {
        source.checkName(name);
        if (kind.equals("mod")) {
            exchange.respond(
                    200,
                    "text/plain",
                    source.smallFile(path(name, version, "mod"), LONGEST_MOD, source.what(name + " " + version)));
        } else {
            source.send(exchange, offer(source, source.release(name, version, it -> date(source, name, it))));
        }
    }

    /** To find a package's module, Go asks about every start of its path, and gives up on any answer but 404. */
    private static void serveQuery(
            HttpExchange exchange, PackageSource source, String name, String path, @Nullable String revision)
            throws IOException {
        try {
            source.checkName(name);
        } catch (CacheProblem refusal) {
            // As if it were found, so that the refusal is told and the guesses beside it are not.
            source.journal().guessed(name, true);
            throw isNearAllowed(source.rules(), name) ? refusal.asMissing().untold() : refusal.asMissing();
        }
        try {
            if (path.endsWith("/@v/list")) {
                exchange.respond(200, "text/plain", list(source, name, path));
            } else if (revision != null && CANONICAL.matcher(revision).matches()) {
                exchange.respond(200, "application/json", info(source, name, unescape(revision)));
            } else {
                exchange.respond(200, "application/json", source.page(path, LONGEST_FACT, source.what(name)));
            }
            source.journal().guessed(name, true);
        } catch (CacheProblem problem) {
            if (problem.isFailure()) {
                throw problem;
            }
            source.journal().guessed(name, false);
            // Some proxies answer a path that is no module with 403.
            throw problem.isMissing() ? problem.untold() : problem.asMissing();
        }
    }

    /** Whether it is only a guess on the way to a module that the allow list has. */
    private static boolean isNearAllowed(PackageRules rules, String name) {
        if (rules.denial(name, "").isPresent()) {
            return false;
        }
        return rules.allowsBelow(name + "/")
                || IntStream.range(0, name.length())
                        .filter(end -> name.charAt(end) == '/')
                        .anyMatch(
                                end -> rules.decideName(name.substring(0, end)).allowed());
    }

    private static byte[] list(PackageSource source, String name, String path) throws IOException {
        List<String> listed = new String(source.page(path, LONGEST_LIST, source.what(name)), US_ASCII)
                .lines()
                .map(line -> line.strip().replaceFirst("\\s.*", ""))
                .filter(version -> CANONICAL.matcher(escape(version)).matches())
                .sorted(Dialect.goOrder())
                .toList();
        Map<String, Release> releases = source.releases(name, listed, version -> date(source, name, version));
        return source.permitted(name, releases.values(), release -> offer(source, release)).stream()
                .map(release -> release.version() + "\n")
                .collect(Collectors.joining())
                .getBytes(US_ASCII);
    }

    private static Offer offer(PackageSource source, Release release) {
        return new Offer(
                release, source.registry().resolve(path(release.name(), release.version(), "zip")), Optional.empty());
    }

    private static byte[] info(PackageSource source, String name, String version) throws IOException {
        return source.smallFile(path(name, version, "info"), LONGEST_FACT, source.what(name + " " + version));
    }

    /** The time of the commit, which is all that the protocol gives. */
    private static Optional<Instant> date(PackageSource source, String name, String version) throws IOException {
        try {
            String time = JsonRecords.MAPPER
                    .readTree(info(source, name, version))
                    .path("Time")
                    .asText();
            return Optional.of(OffsetDateTime.parse(time).toInstant());
        } catch (JacksonException | DateTimeParseException none) {
            return Optional.empty();
        }
    }

    private static String path(String name, String version, String kind) {
        return escape(name) + "/@v/" + escape(version) + "." + kind;
    }
}
