package dev.bulkhead.runtime.registry;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JacksonException;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.bulkhead.runtime.net.HttpExchange;
import dev.bulkhead.runtime.templates.Template;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Serves {@code /npm/NAME} and {@code /npm/NAME/-/NAME-VERSION.tgz}, the form that lock files hold. */
final class NpmCache {
    private static final String PART = "[A-Za-z0-9_~-][A-Za-z0-9._~-]{0,213}";
    private static final Pattern PATH = Pattern.compile(
            "/npm/((?:@" + PART + "/)?(" + PART + "))(?:/-/(?:@" + PART + "/)?\\2-(" + NpmIndex.VERSION + ")\\.tgz)?");

    private final Source source;
    private final Recent<NpmIndex> recent =
            new Recent<>(index -> index.versions().size());

    NpmCache(Source source) {
        this.source = source;
    }

    void serve(HttpExchange exchange, String path) throws IOException {
        Matcher request = PATH.matcher(path);
        if (!request.matches()) {
            throw Replies.unknown(exchange);
        }
        if (request.group(3) == null) {
            servePage(exchange, request.group(1), request.group(2));
        } else {
            serveFile(exchange, request.group(1), request.group(3));
        }
    }

    private void servePage(HttpExchange exchange, String name, String bareName) throws IOException {
        NpmIndex index = index(name);
        // npm takes only absolute links. The guest's own Host header goes nowhere but back to it.
        String links = "http://"
                + exchange.header("Host").filter(host -> host.length() < 100).orElse(Template.CACHE_HOST) + "/npm/"
                + name + "/-/" + bareName + "-";
        ObjectNode page = JsonNodeFactory.instance.objectNode().put("name", name);
        index.tags().forEach(page.putObject("dist-tags")::put);
        ObjectNode versions = page.putObject("versions");
        index.versions().forEach((number, version) -> {
            ObjectNode manifest =
                    version.manifest().deepCopy().put("name", name).put("version", number);
            manifest.withObjectProperty("dist").put("tarball", links + number + ".tgz");
            versions.set(number, manifest);
        });
        exchange.respond(200, "application/json", page.toString().getBytes(UTF_8));
    }

    private void serveFile(HttpExchange exchange, String name, String number) throws IOException {
        NpmIndex.Version version = index(name).versions().get(number);
        if (version == null) {
            throw Problem.missing("The registry " + source.registry() + " does not list " + name + " " + number + ".");
        }
        try (FileChannel content = source.file(version.link(), version.digest(), name + " " + number)) {
            Replies.file(exchange, content);
        }
    }

    private NpmIndex index(String name) throws IOException {
        String what = "the npm package " + name;
        String accept = NpmIndex.ABBREVIATED + ", application/json;q=0.8";
        return recent.get(name, () -> {
            try (Document page = source.document(name.replace("/", "%2f"), accept, what)) {
                return NpmIndex.read(page);
            } catch (JacksonException e) {
                throw source.malformed(what);
            }
        });
    }
}
