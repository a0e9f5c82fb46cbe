package dev.bulkhead.runtime.registry;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JacksonException;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.bulkhead.runtime.net.HttpExchange;
import dev.bulkhead.runtime.templates.Template;
import java.io.IOException;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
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
        String name = request.group(1);
        try {
            source.checkName(name);
            if (request.group(3) == null) {
                servePage(exchange, name, request.group(2));
            } else {
                serveFile(exchange, name, request.group(3));
            }
        } catch (Problem problem) {
            throw problem.about(name);
        }
    }

    private void servePage(HttpExchange exchange, String name, String bareName) throws IOException {
        NpmIndex index = index(name);
        Set<String> offered = new LinkedHashSet<>(
                source.permitted(name, index.versions().keySet(), number -> index.offer(name, number)));
        Map<String, String> tags = index.tagsAmong(offered);
        // npm takes only absolute links. The guest's own Host header goes nowhere but back to it.
        String links = "http://"
                + exchange.header("Host").filter(host -> host.length() < 100).orElse(Template.CACHE_HOST) + "/npm/"
                + name + "/-/" + bareName + "-";
        ObjectNode page = JsonNodeFactory.instance.objectNode().put("name", name);
        tags.forEach(page.putObject("dist-tags")::put);
        ObjectNode versions = page.putObject("versions");
        for (String number : offered) {
            NpmIndex.Version version = Objects.requireNonNull(index.versions().get(number));
            for (String kind : List.of("dependencies", "optionalDependencies", "peerDependencies")) {
                version.manifest()
                        .path(kind)
                        .fieldNames()
                        .forEachRemaining(
                                need -> source.journal().needs(name, need, number.equals(tags.get("latest"))));
            }
            ObjectNode manifest =
                    version.manifest().deepCopy().put("name", name).put("version", number);
            manifest.withObjectProperty("dist").put("tarball", links + number + ".tgz");
            versions.set(number, manifest);
            Optional.ofNullable(index.published().get(number))
                    .ifPresent(time -> page.withObjectProperty("time").put(number, time.toString()));
        }
        exchange.respond(200, "application/json", page.toString().getBytes(UTF_8));
    }

    private void serveFile(HttpExchange exchange, String name, String number) throws IOException {
        NpmIndex index = index(name);
        if (!index.versions().containsKey(number)) {
            throw Problem.missing("The registry " + source.registry() + " does not list " + name + " " + number + ".");
        }
        source.send(exchange, index.offer(name, number));
    }

    private NpmIndex index(String name) throws IOException {
        String what = "the npm package " + name;
        // Only the full document has release dates, and without them npm ignores --before.
        String accept = source.rules().minAge().isPresent()
                        || source.rules().flags().stream().anyMatch(flag -> flag.startsWith("--before"))
                ? "application/json"
                : NpmIndex.ABBREVIATED + ", application/json;q=0.8";
        return recent.get(name, () -> {
            try (Document page = source.document(name.replace("/", "%2f"), accept, what)) {
                return NpmIndex.read(page);
            } catch (JacksonException e) {
                throw source.malformed(what);
            }
        });
    }
}
