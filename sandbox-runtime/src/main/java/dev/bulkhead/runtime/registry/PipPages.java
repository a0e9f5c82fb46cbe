package dev.bulkhead.runtime.registry;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.time.temporal.ChronoUnit;
import java.util.Collection;
import java.util.List;
import java.util.function.Function;
import org.jsoup.nodes.Element;

/** A project's page for the guest. Every wheel has a metadata file, so no client fetches a wheel just to resolve. */
final class PipPages {
    private PipPages() {}

    static byte[] json(String project, Collection<PipIndex.File> files, Function<PipIndex.File, String> links) {
        ObjectNode page = JsonNodeFactory.instance.objectNode().put("name", project);
        // PEP 700 wants every size, which an HTML page does not give. Clients take the dates either way.
        page.putObject("meta").put("api-version", files.stream().allMatch(file -> file.size() >= 0) ? "1.1" : "1.0");
        files.stream().map(PipIndex.File::version).distinct().forEach(page.putArray("versions")::add);
        ArrayNode list = page.putArray("files");
        for (PipIndex.File file : files) {
            ObjectNode entry = list.addObject().put("filename", file.name()).put("url", links.apply(file));
            ObjectNode hashes = entry.putObject("hashes");
            file.digest().ifPresent(digest -> hashes.put(digest.algorithm(), digest.hex()));
            if (!file.requiresPython().isEmpty()) {
                entry.put("requires-python", file.requiresPython());
            }
            file.yanked().ifPresent(reason -> entry.put("yanked", reason.isEmpty() ? "no reason given" : reason));
            if (file.isWheel()) {
                entry.put("core-metadata", true);
            }
            if (file.size() >= 0) {
                entry.put("size", file.size());
            }
            file.uploaded()
                    .ifPresent(time -> entry.put(
                            "upload-time", time.truncatedTo(ChronoUnit.MICROS).toString()));
        }
        return page.toString().getBytes(UTF_8);
    }

    /** For pip before 22.2. */
    static byte[] html(Collection<PipIndex.File> files, Function<PipIndex.File, String> links) {
        Element body = new Element("body");
        for (PipIndex.File file : files) {
            String hash = file.digest()
                    .map(digest -> "#" + digest.algorithm() + "=" + digest.hex())
                    .orElse("");
            Element anchor = body.appendElement("a").text(file.name()).attr("href", links.apply(file) + hash);
            if (!file.requiresPython().isEmpty()) {
                anchor.attr("data-requires-python", file.requiresPython());
            }
            file.yanked()
                    .ifPresent(reason -> anchor.attr("data-yanked", reason.isEmpty() ? "no reason given" : reason));
            if (file.isWheel()) {
                anchor.attr("data-core-metadata", "true");
            }
        }
        return ("<!DOCTYPE html><html><head><meta name=\"pypi:repository-version\" content=\"1.0\"></head>"
                        + body.outerHtml() + "</html>")
                .getBytes(UTF_8);
    }

    /** One release in the default index's own JSON API, which Poetry reads in place of the page. Mirrors often lack it. */
    static byte[] release(
            String project, List<PipIndex.File> files, CoreMetadata metadata, Function<PipIndex.File, String> links) {
        ObjectNode page = JsonNodeFactory.instance.objectNode();
        ObjectNode info = page.putObject("info")
                .put("name", metadata.first("Name").orElse(project))
                .put("version", files.get(0).version())
                .put("summary", metadata.first("Summary").orElse(null))
                .put("requires_python", metadata.first("Requires-Python").orElse(null))
                .put("yanked", files.stream().allMatch(file -> file.yanked().isPresent()))
                .put("yanked_reason", files.get(0).yanked().orElse(null));
        // Null means unknown, and Poetry then looks for itself.
        info.putNull("requires_dist");
        if (!metadata.all("Requires-Dist").isEmpty()) {
            metadata.all("Requires-Dist").forEach(info.putArray("requires_dist")::add);
        }
        ArrayNode list = page.putArray("urls");
        for (PipIndex.File file : files) {
            ObjectNode entry = list.addObject()
                    .put("filename", file.name())
                    .put("url", links.apply(file))
                    .put("packagetype", file.isWheel() ? "bdist_wheel" : "sdist")
                    .put("yanked", file.yanked().isPresent())
                    .put("yanked_reason", file.yanked().orElse(null));
            ObjectNode digests = entry.putObject("digests");
            file.digest().ifPresent(digest -> digests.put(digest.algorithm(), digest.hex()));
            if (file.size() >= 0) {
                entry.put("size", file.size());
            }
            file.uploaded()
                    .ifPresent(time -> entry.put(
                            "upload_time_iso_8601",
                            time.truncatedTo(ChronoUnit.MICROS).toString()));
        }
        return page.toString().getBytes(UTF_8);
    }
}
