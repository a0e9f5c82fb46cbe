package dev.bulkhead.runtime.registry;

import com.fasterxml.jackson.core.JacksonException;
import dev.bulkhead.runtime.net.HttpExchange;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.util.Collections;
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
    private static final Downloads.Cap METADATA = new Downloads.Cap(16 << 20, "the cache's limit for metadata");

    private final Source source;
    private final Recent<Map<String, PipIndex.File>> recent = new Recent<>(Map::size);

    PipCache(Source source) {
        this.source = source;
    }

    void serve(HttpExchange exchange, String path) throws IOException {
        Matcher page = PAGE.matcher(path);
        Matcher file = FILE.matcher(path);
        if (page.matches()) {
            servePage(exchange, PipIndex.normalise(page.group(1)));
        } else if (file.matches()) {
            serveFile(exchange, PipIndex.normalise(file.group(1)), file.group(2), file.group(3) != null);
        } else {
            throw Replies.unknown(exchange);
        }
    }

    private void servePage(HttpExchange exchange, String project) throws IOException {
        var files = index(project).values();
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
        if (metadata) {
            exchange.respond(200, "text/plain; charset=utf-8", metadata(file));
            return;
        }
        try (FileChannel content = source.file(file.link(), file.digest(), file.name())) {
            Replies.file(exchange, content);
        }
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
    private byte[] metadata(PipIndex.File file) throws IOException {
        if (file.metadata().isPresent()) {
            URI link = URI.create(file.link().toString().replaceFirst("(\\?|$)", ".metadata$1"));
            try (InputStream content = Channels.newInputStream(
                    source.file(link, Digest.strongest(file.metadata().get()), METADATA, file.name() + ".metadata"))) {
                return content.readAllBytes();
            } catch (Problem problem) {
                if (problem.status() != 404) {
                    throw problem;
                }
            }
        }
        try (FileChannel wheel = source.file(file.link(), file.digest(), file.name())) {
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
