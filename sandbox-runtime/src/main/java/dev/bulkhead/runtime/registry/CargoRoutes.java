package dev.bulkhead.runtime.registry;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JacksonException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.bulkhead.policy.packages.ExtraRegistry;
import dev.bulkhead.policy.packages.Release;
import dev.bulkhead.runtime.host.JsonRecords;
import dev.bulkhead.runtime.net.HttpExchange;
import dev.bulkhead.runtime.registry.PackageSource.Offer;
import dev.bulkhead.runtime.templates.Template;
import java.io.IOException;
import java.time.Instant;
import java.time.format.DateTimeParseException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Speaks Cargo's sparse index, and serves the crates that it lists. */
final class CargoRoutes implements ProjectRoutes {
    private static final String NAME = "(?<name>\\w[\\w-]{0,63})";
    private static final String VERSION = "[0-9][A-Za-z0-9.+-]{0,127}";
    private static final Pattern PAGE = Pattern.compile("(?:[\\w-]{1,2}/){1,2}" + NAME);
    private static final Pattern CRATE = Pattern.compile("crates/" + NAME + "/(?<version>" + VERSION + ")/download");
    private static final String SETTINGS = "config.json";

    /** One line of a crate's page. */
    private record Entry(String line, Offer offer) {}

    private final Supplier<PackageSource> sources;
    private final RecentIndexes<List<Entry>> recent = new RecentIndexes<>(CargoRoutes::weight);
    private final RecentIndexes<String> downloadForm = new RecentIndexes<>(form -> 0);

    CargoRoutes(Supplier<PackageSource> sources) {
        this.sources = sources;
    }

    /** A line with many features takes the memory of many files in another manager's index. */
    private static int weight(List<Entry> entries) {
        return entries.stream()
                .mapToInt(entry -> 1 + entry.line().length() / 1024)
                .sum();
    }

    @Override
    public void serve(HttpExchange exchange, Optional<ExtraRegistry> asked, String path) throws IOException {
        if (path.equals(SETTINGS)) {
            // A lock file names only the index, so the crates can come from the cache's own name, with no TLS.
            String settings = JsonRecords.MAPPER
                    .createObjectNode()
                    .put("dl", "http://" + Template.CACHE_HOST + "/cargo/crates")
                    .toString();
            exchange.respond(200, "application/json", settings.getBytes(UTF_8));
            return;
        }
        Matcher crate = CRATE.matcher(path);
        Matcher parts = crate.matches() ? crate : PAGE.matcher(path);
        if (!parts.matches()) {
            throw CacheReplies.unknown(exchange);
        }
        PackageSource source = sources.get();
        String name = parts.group("name").toLowerCase(Locale.ROOT);
        try {
            source.checkName(name);
            List<Entry> entries = recent.get(name, () -> load(source, name));
            if (parts.pattern().equals(PAGE)) {
                exchange.respond(200, "text/plain", page(source, name, entries).getBytes(UTF_8));
                return;
            }
            String version = parts.group("version");
            source.send(
                    exchange,
                    entries.stream()
                            .map(Entry::offer)
                            .filter(offer -> offer.release().version().equals(version))
                            .findFirst()
                            .orElseThrow(() -> CacheProblem.missing("The registry " + source.registry()
                                    + " does not list " + name + " " + version + ".")));
        } catch (CacheProblem problem) {
            throw problem.about(name);
        }
    }

    /**
     * A version that is held back is marked as yanked. Cargo then picks among the rest, and still reads a lock file
     * that has it for another platform. For that platform's sake, a crate of which nothing is cached keeps its page.
     */
    private static String page(PackageSource source, String name, List<Entry> entries) throws IOException {
        PackageSource judge = source.registry().offline() && entries.stream().noneMatch(entry -> isHeld(source, entry))
                ? new PackageSource(
                        Registry.at(source.registry().base(), false),
                        source.rules(),
                        source.downloads(),
                        source.journal())
                : source;
        Set<Entry> offered = Set.copyOf(judge.permitted(name, entries, Entry::offer));
        StringBuilder page = new StringBuilder();
        for (Entry entry : entries) {
            page.append(
                            offered.contains(entry)
                                    ? entry.line()
                                    : JsonRecords.MAPPER
                                            .readValue(entry.line(), ObjectNode.class)
                                            .put("yanked", true)
                                            .toString())
                    .append('\n');
        }
        return page.toString();
    }

    private static boolean isHeld(PackageSource source, Entry entry) {
        return source.downloads()
                .has(source.registry(), entry.offer().link(), entry.offer().digest());
    }

    private List<Entry> load(PackageSource source, String name) throws IOException {
        String what = source.what(name);
        String page = new String(source.page(prefix(name) + "/" + name, LONGEST_LIST, what), UTF_8);
        String form = downloadForm.get(SETTINGS, () -> downloadForm(source));
        List<Entry> entries = new ArrayList<>();
        for (String line : page.lines().filter(it -> !it.isBlank()).toList()) {
            JsonNode fields = read(source, line, what);
            String spelt = fields.path("name").asText();
            String version = fields.path("vers").asText();
            String hash = fields.path("cksum").asText();
            if (spelt.toLowerCase(Locale.ROOT).equals(name)
                    && version.matches(VERSION)
                    && hash.matches("\\p{XDigit}{64}")) {
                String address = form.replace("{crate}", spelt)
                        .replace("{version}", version)
                        .replace("{prefix}", prefix(spelt))
                        .replace("{lowerprefix}", prefix(name))
                        .replace("{sha256-checksum}", hash);
                entries.add(new Entry(
                        line,
                        new Offer(
                                new Release(
                                        name,
                                        version,
                                        -1,
                                        date(fields.path("pubtime").asText()),
                                        false),
                                Upstream.link(source.registry().base(), address)
                                        .orElseThrow(() -> source.malformed(what)),
                                Digest.strongest(Map.of("sha256", hash)))));
            }
        }
        return entries;
    }

    private static String downloadForm(PackageSource source) throws IOException {
        String what = "Cargo's " + SETTINGS;
        String form = read(source, new String(source.page(SETTINGS, LONGEST_FACT, what), UTF_8), what)
                .path("dl")
                .asText();
        if (form.isEmpty()) {
            throw source.malformed(what);
        }
        return form.contains("{") ? form : form.replaceFirst("/$", "") + "/{crate}/{version}/download";
    }

    private static JsonNode read(PackageSource source, String json, String what) throws CacheProblem {
        try {
            return JsonRecords.MAPPER.readTree(json);
        } catch (JacksonException e) {
            throw source.malformed(what);
        }
    }

    private static Optional<Instant> date(String text) {
        try {
            return text.isEmpty() ? Optional.empty() : Optional.of(Instant.parse(text));
        } catch (DateTimeParseException e) {
            return Optional.empty();
        }
    }

    /** The folder of a crate's page. */
    private static String prefix(String name) {
        return switch (name.length()) {
            case 1, 2 -> Integer.toString(name.length());
            case 3 -> "3/" + name.charAt(0);
            default -> name.substring(0, 2) + "/" + name.substring(2, 4);
        };
    }
}
