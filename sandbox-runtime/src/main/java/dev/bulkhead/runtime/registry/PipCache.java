package dev.bulkhead.runtime.registry;

import com.fasterxml.jackson.core.JacksonException;
import dev.bulkhead.policy.packages.Dialect;
import dev.bulkhead.runtime.net.HttpExchange;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Serves one index's pages, and the files that they list. Every project's name has been normalised. */
final class PipCache {
    private static final Pattern REQUIRED_NAME = Pattern.compile("[A-Za-z0-9._-]+");

    private final PackageSource source;
    private final RecentIndexes<Map<String, PipIndex.File>> recent = new RecentIndexes<>(Map::size);

    PipCache(PackageSource source) {
        this.source = source;
    }

    void servePage(
            HttpExchange exchange,
            String project,
            Predicate<PipIndex.File> shown,
            Function<PipIndex.File, String> links)
            throws IOException {
        List<PipIndex.File> files = permitted(project, shown);
        if (exchange.header("Accept").orElse("").contains(PipIndex.JSON_TYPE)) {
            exchange.respond(200, PipIndex.JSON_TYPE, PipPages.json(project, files, links));
        } else {
            exchange.respond(200, "text/html; charset=utf-8", PipPages.html(files, links));
        }
    }

    void serveRelease(HttpExchange exchange, String project, String version, Function<PipIndex.File, String> links)
            throws IOException {
        List<PipIndex.File> files = permitted(project, file -> Dialect.PIP.sameVersion(file.version(), version));
        // The cheapest to read: a wheel whose metadata stands alone, then one that the guest may fetch anyway.
        PipIndex.File sample = files.stream()
                .min(Comparator.comparing((PipIndex.File file) -> !file.isWheel())
                        .thenComparing(file -> file.metadata().isEmpty())
                        .thenComparing(file -> !file.suitsGuest()))
                .orElseThrow(() -> CacheProblem.missing("The registry " + source.registry() + " offers no file of "
                        + project + " " + CacheProblem.quote(version) + "."));
        PackageSource.Offer offer = sample.offer(project);
        byte[] content;
        if (sample.isWheel()) {
            content = metadata(sample, offer);
        } else {
            try (FileChannel archive = source.open(offer)) {
                content = CoreMetadata.inSource(archive, sample.name());
            }
        }
        CoreMetadata metadata = new CoreMetadata(content);
        noteNeeds(offer, metadata);
        exchange.respond(200, "application/json", PipPages.release(project, files, metadata, links));
    }

    private List<PipIndex.File> permitted(String project, Predicate<PipIndex.File> shown) throws IOException {
        try {
            return source.permitted(
                    project, index(project).values().stream().filter(shown).toList(), file -> file.offer(project));
        } catch (CacheProblem problem) {
            // After a 403 uv gives up. After a 404 it looks for versions that do without this package.
            throw problem.status() == 403 ? CacheProblem.missing(problem.getMessage()) : problem;
        }
    }

    PipIndex.File listed(String project, String name) throws IOException {
        PipIndex.File file = index(project).get(name);
        if (file == null) {
            throw unlisted(name);
        }
        return file;
    }

    private CacheProblem unlisted(String name) {
        return CacheProblem.missing("The registry " + source.registry() + " does not list " + name + ".");
    }

    void serveFile(HttpExchange exchange, String project, PipIndex.File file, boolean metadata) throws IOException {
        PackageSource.Offer offer = file.offer(project);
        if (!metadata) {
            source.send(exchange, offer);
        } else if (file.isWheel()) {
            source.check(offer);
            byte[] content = metadata(file, offer);
            noteNeeds(offer, new CoreMetadata(content));
            exchange.respond(200, "text/plain; charset=utf-8", content);
        } else {
            throw unlisted(file.name() + ".metadata");
        }
    }

    private void noteNeeds(PackageSource.Offer offer, CoreMetadata metadata) {
        for (String need : metadata.all("Requires-Dist")) {
            Matcher name = REQUIRED_NAME.matcher(need);
            if (name.lookingAt()) {
                source.journal()
                        .needs(
                                offer.release().toString(),
                                PipIndex.normalise(name.group()),
                                !need.substring(name.end()).contains("extra"));
            }
        }
    }

    private Map<String, PipIndex.File> index(String project) throws IOException {
        source.checkName(project);
        String what = "the pip package " + project;
        return recent.get(project, () -> {
            try (CachedDocument page = source.document(project + "/", PipIndex.ACCEPT, what)) {
                return PipIndex.read(project, page);
            } catch (JacksonException e) {
                throw source.malformed(what);
            }
        });
    }

    /** From the registry's metadata file if it has one. Mirrors often announce one that they lack. */
    private byte[] metadata(PipIndex.File file, PackageSource.Offer offer) throws IOException {
        if (file.metadata().isPresent()) {
            URI link = URI.create(file.link().toString().replaceFirst("(\\?|$)", ".metadata$1"));
            try (InputStream content = Channels.newInputStream(source.file(
                    link, Digest.strongest(file.metadata().get()), CoreMetadata.CAP, file.name() + ".metadata"))) {
                return content.readAllBytes();
            } catch (CacheProblem problem) {
                if (problem.status() != 404 && !source.registry().offline()) {
                    throw problem;
                }
            }
        }
        try (FileChannel wheel = source.open(offer)) {
            return CoreMetadata.inWheel(wheel, file.name());
        }
    }
}
