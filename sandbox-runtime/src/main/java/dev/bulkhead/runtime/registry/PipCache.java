package dev.bulkhead.runtime.registry;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JacksonException;
import dev.bulkhead.runtime.net.HttpExchange;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.commons.compress.archivers.zip.ZipArchiveEntry;
import org.apache.commons.compress.archivers.zip.ZipFile;

/** Serves {@code /pip/simple/PROJECT/} and the files that such a page lists. */
final class PipCache {
    private static final String PROJECT = "([A-Za-z0-9](?:[A-Za-z0-9._-]{0,198}[A-Za-z0-9])?)";
    private static final Pattern PAGE = Pattern.compile("/pip/simple/" + PROJECT + "/?");
    private static final Pattern FILE =
            Pattern.compile("/pip/files/" + PROJECT + "/(" + PipIndex.FILE_NAME + "?)(\\.metadata)?");
    private static final Pattern REQUIREMENT = Pattern.compile("(?m)^Requires-Dist: *([A-Za-z0-9._-]+)(.*)");
    private static final Downloads.Cap METADATA = new Downloads.Cap(16 << 20, "the cache's limit for metadata");

    private final Source source;
    private final Recent<Map<String, PipIndex.File>> recent = new Recent<>(Map::size);

    PipCache(Source source) {
        this.source = source;
    }

    void serve(HttpExchange exchange, String path) throws IOException {
        Matcher page = PAGE.matcher(path);
        Matcher file = FILE.matcher(path);
        if (!page.matches() && !file.matches()) {
            throw Replies.unknown(exchange);
        }
        String project = PipIndex.normalise((page.matches() ? page : file).group(1));
        try {
            source.checkName(project);
            if (page.matches()) {
                servePage(exchange, project);
            } else {
                serveFile(exchange, project, file.group(2), file.group(3) != null);
            }
        } catch (Problem problem) {
            // After a 403 uv gives up. After a 404 it looks for versions that do without this package.
            throw (page.matches() && problem.status() == 403 ? Problem.missing(problem.getMessage()) : problem)
                    .about(project);
        }
    }

    private void servePage(HttpExchange exchange, String project) throws IOException {
        List<PipIndex.File> files = source.permitted(project, index(project).values(), file -> file.offer(project));
        if (exchange.header("Accept").orElse("").contains(PipIndex.JSON_TYPE)) {
            exchange.respond(200, PipIndex.JSON_TYPE, PipPages.json(project, files));
        } else {
            exchange.respond(200, "text/html; charset=utf-8", PipPages.html(project, files));
        }
    }

    private void serveFile(HttpExchange exchange, String project, String name, boolean metadata) throws IOException {
        PipIndex.File file = index(project).get(name);
        if (file == null || (metadata && !file.isWheel())) {
            throw Problem.missing("The registry " + source.registry() + " does not list " + name + ".");
        }
        Source.Offer offer = file.offer(project);
        if (metadata) {
            source.check(offer);
            byte[] content = metadata(file, offer);
            noteNeeds(offer, content);
            exchange.respond(200, "text/plain; charset=utf-8", content);
        } else {
            source.send(exchange, offer);
        }
    }

    private void noteNeeds(Source.Offer offer, byte[] metadata) {
        REQUIREMENT
                .matcher(new String(metadata, UTF_8))
                .results()
                .forEach(need -> source.journal()
                        .needs(
                                offer.release().toString(),
                                PipIndex.normalise(need.group(1)),
                                !need.group(2).contains("extra")));
    }

    private Map<String, PipIndex.File> index(String project) throws IOException {
        String what = "the pip package " + project;
        return recent.get(project, () -> {
            try (Document page = source.document(project + "/", PipIndex.ACCEPT, what)) {
                return PipIndex.read(project, page);
            } catch (JacksonException e) {
                throw source.malformed(what);
            }
        });
    }

    /** From the registry's metadata file if it has one. Mirrors often announce one that they lack. */
    private byte[] metadata(PipIndex.File file, Source.Offer offer) throws IOException {
        if (file.metadata().isPresent()) {
            URI link = URI.create(file.link().toString().replaceFirst("(\\?|$)", ".metadata$1"));
            try (InputStream content = Channels.newInputStream(
                    source.file(link, Digest.strongest(file.metadata().get()), METADATA, file.name() + ".metadata"))) {
                return content.readAllBytes();
            } catch (Problem problem) {
                if (problem.status() != 404 && !source.registry().offline()) {
                    throw problem;
                }
            }
        }
        try (FileChannel wheel = source.open(offer)) {
            return metadataIn(wheel, file.name());
        }
    }

    private static byte[] metadataIn(FileChannel wheel, String name) throws Problem {
        String cause = "it has no METADATA of at most 16MiB";
        try (ZipFile zip = ZipFile.builder()
                .setSeekableByteChannel(wheel)
                .setIgnoreLocalFileHeader(true)
                .get()) {
            for (ZipArchiveEntry entry : Collections.list(zip.getEntries())) {
                if (entry.getName().matches("[^/]+\\.dist-info/METADATA")) {
                    byte[] metadata = zip.getInputStream(entry).readNBytes((int) METADATA.bytes() + 1);
                    if (metadata.length <= METADATA.bytes()) {
                        return metadata;
                    }
                    break;
                }
            }
        } catch (IOException e) {
            cause = "it is not a zip archive";
        }
        throw Problem.failed("Could not read the wheel " + name + ": " + cause + ".");
    }
}
