package dev.bulkhead.runtime.registry;

import com.fasterxml.jackson.core.JsonParseException;
import com.fasterxml.jackson.databind.JsonNode;
import dev.bulkhead.policy.packages.Dialect;
import dev.bulkhead.policy.packages.Release;
import dev.bulkhead.runtime.host.Architecture;
import dev.bulkhead.runtime.host.JsonRecords;
import java.io.IOException;
import java.net.URI;
import java.time.Instant;
import java.time.format.DateTimeParseException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jsoup.Jsoup;
import org.jsoup.nodes.Element;

/** A project's page in the simple repository API, as JSON (PEP 691) or HTML (PEP 503), with every platform's files. */
final class PipIndex {
    static final String JSON_TYPE = "application/vnd.pypi.simple.v1+json";
    static final String ACCEPT = JSON_TYPE + ", application/vnd.pypi.simple.v1+html;q=0.2, text/html;q=0.1";
    static final String FILE_NAME = "[A-Za-z0-9][A-Za-z0-9._+!-]{0,250}";
    static final String PROJECT = "[A-Za-z0-9](?:[A-Za-z0-9._-]{0,198}[A-Za-z0-9])?";

    private static final int MOST_READINGS = 3;
    private static final Pattern VERSION_START = Pattern.compile("-v?[0-9]");
    private static final Pattern PLAIN_NAME = Pattern.compile(FILE_NAME);
    private static final Pattern WHEEL = Pattern.compile("([^-]+)-([^-]+)(?:-[0-9][^-]*)?-[^-]+-[^-]+-([^-]+)\\.whl");
    private static final Pattern SOURCE = Pattern.compile("(.+)\\.(?:tar\\.gz|zip|tar\\.bz2|tar\\.xz|tgz)");
    private static final Pattern PLATFORM =
            Pattern.compile("any|.*linux[^.]*_" + Architecture.host().names.kernel() + ".*");

    /**
     * One wheel or source archive.
     *
     * @param yanked the reason, which may be empty, if it is yanked (PEP 592)
     * @param metadata the hashes, which may be none, of its metadata file if the registry has one (PEP 658)
     * @param size -1 if the registry does not say
     */
    record File(
            String name,
            String version,
            URI link,
            Optional<Digest> digest,
            String requiresPython,
            Optional<String> yanked,
            Optional<Map<String, String>> metadata,
            long size,
            Optional<Instant> uploaded) {
        PackageSource.Offer offer(String project) {
            return new PackageSource.Offer(new Release(project, version, size, uploaded, !isWheel()), link, digest);
        }

        boolean isWheel() {
            return name.endsWith(".whl");
        }

        /** Most of a large page is for other platforms, which only a lock file needs. */
        boolean suitsGuest() {
            Matcher wheel = WHEEL.matcher(name);
            return !wheel.matches() || PLATFORM.matcher(wheel.group(3)).matches();
        }
    }

    private PipIndex() {}

    static String normalise(String project) {
        return Dialect.PIP.normalise(project);
    }

    /** The files by name. */
    static Map<String, File> read(String project, CachedDocument page) throws IOException {
        return page.contentType().contains("json") ? readJson(project, page) : readHtml(project, page);
    }

    private static Map<String, File> readJson(String project, CachedDocument page) throws IOException {
        Map<String, File> files = new LinkedHashMap<>();
        JsonNode json = JsonRecords.MAPPER.readTree(page.body());
        checkVersion(project, json.at("/meta/api-version").asText());
        if (!json.path("files").isArray()) {
            throw new JsonParseException(null, "no list of files");
        }
        for (JsonNode file : json.path("files")) {
            String name = file.path("filename").asText();
            version(project, name)
                    .flatMap(version -> Upstream.link(
                                    page.address(), file.path("url").asText())
                            .map(link -> file(name, version, link, file)))
                    .ifPresent(found -> files.putIfAbsent(name, found));
        }
        return files;
    }

    /** From a tree and not a record: two fields have several types, and one odd entry must not cost the whole page. */
    private static File file(String name, String version, URI link, JsonNode file) {
        JsonNode yanked = file.path("yanked");
        JsonNode metadata = file.path(file.has("core-metadata") ? "core-metadata" : "dist-info-metadata");
        return new File(
                name,
                version,
                link,
                Digest.strongest(hashes(file.path("hashes"))),
                file.path("requires-python").asText(""),
                yanked.isTextual()
                        ? Optional.of(yanked.asText())
                        : Optional.of("").filter(none -> yanked.asBoolean()),
                Optional.of(hashes(metadata)).filter(any -> metadata.isObject() || metadata.asBoolean()),
                file.path("size").asLong(-1),
                instant(file.path("upload-time").asText()));
    }

    private static Map<String, File> readHtml(String project, CachedDocument page) throws IOException {
        Map<String, File> files = new LinkedHashMap<>();
        Element html = Jsoup.parse(page.body(), "UTF-8", "");
        checkVersion(project, html.select("meta[name=pypi:repository-version]").attr("content"));
        URI base = Upstream.link(page.address(), html.select("base[href]").attr("href"))
                .orElse(page.address());
        for (Element anchor : html.select("a[href]")) {
            String href = anchor.attr("href");
            Upstream.link(base, href).ifPresent(link -> {
                String name = link.getPath().substring(link.getPath().lastIndexOf('/') + 1);
                version(project, name)
                        .ifPresent(version -> files.putIfAbsent(
                                name,
                                new File(
                                        name,
                                        version,
                                        link,
                                        Digest.strongest(hash(href.substring(href.indexOf('#') + 1))),
                                        anchor.attr("data-requires-python"),
                                        attribute(anchor, "data-yanked"),
                                        attribute(anchor, "data-core-metadata")
                                                .or(() -> attribute(anchor, "data-dist-info-metadata"))
                                                .filter(value -> !value.equals("false"))
                                                .map(PipIndex::hash),
                                        -1,
                                        instant(anchor.attr("data-upload-time")))));
            });
        }
        return files;
    }

    /** PEP 629: a page with no version has 1.0, and a client must fail on a later major one. */
    private static void checkVersion(String project, String version) throws CacheProblem {
        if (!version.matches("|1\\.[0-9]+")) {
            throw CacheProblem.failed("The registry's page for the pip package " + project + " has version "
                    + CacheProblem.quote(version) + " of the simple API, and the cache knows only 1.x.");
        }
    }

    /** The projects that a file may be of, the likeliest first. Empty unless it is a wheel or a source archive. */
    static List<String> projectsOf(String name) {
        Matcher wheel = WHEEL.matcher(name);
        Matcher source = SOURCE.matcher(name);
        List<String> projects = new ArrayList<>();
        if (wheel.matches()) {
            projects.add(wheel.group(1));
        } else if (source.matches()) {
            VERSION_START.matcher(name).results().forEach(dash -> projects.add(0, name.substring(0, dash.start())));
        }
        return projects.stream()
                .filter(project -> project.matches(PROJECT))
                .map(PipIndex::normalise)
                .limit(MOST_READINGS)
                .toList();
    }

    /** Empty for a file of another project or kind. */
    private static Optional<String> version(String project, String name) {
        if (!PLAIN_NAME.matcher(name).matches()) {
            return Optional.empty();
        }
        Matcher wheel = WHEEL.matcher(name);
        if (wheel.matches()) {
            return normalise(wheel.group(1)).equals(project) ? Optional.of(wheel.group(2)) : Optional.empty();
        }
        Matcher source = SOURCE.matcher(name);
        String stem = source.matches() ? source.group(1) : "";
        // In old names, both the project and the version may hold dashes.
        for (int dash = stem.indexOf('-'); dash >= 0; dash = stem.indexOf('-', dash + 1)) {
            if (normalise(stem.substring(0, dash)).equals(project)) {
                return Optional.of(stem.substring(dash + 1));
            }
        }
        return Optional.empty();
    }

    private static Optional<String> attribute(Element anchor, String name) {
        return anchor.hasAttr(name) ? Optional.of(anchor.attr(name)) : Optional.empty();
    }

    private static Map<String, String> hash(String pair) {
        String[] parts = pair.split("=", 2);
        return parts.length == 2 ? Map.of(parts[0], parts[1]) : Map.of();
    }

    private static Map<String, String> hashes(JsonNode object) {
        Map<String, String> hashes = new HashMap<>();
        object.properties()
                .forEach(hash -> hashes.put(hash.getKey(), hash.getValue().asText()));
        // Lock files hold SHA-256, so the guest has to be shown that one.
        return hashes.containsKey("sha256") ? Map.of("sha256", hashes.get("sha256")) : hashes;
    }

    static Optional<Instant> instant(String text) {
        try {
            return text.isEmpty() ? Optional.empty() : Optional.of(Instant.parse(text));
        } catch (DateTimeParseException e) {
            return Optional.empty();
        }
    }
}
