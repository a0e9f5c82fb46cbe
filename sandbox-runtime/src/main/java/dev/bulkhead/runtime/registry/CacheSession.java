package dev.bulkhead.runtime.registry;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import dev.bulkhead.policy.PackageManager;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.net.GuestConnection;
import dev.bulkhead.runtime.net.HttpExchange;
import dev.bulkhead.runtime.net.HttpService;
import dev.bulkhead.runtime.templates.Template;
import java.io.IOException;
import java.net.URI;
import java.net.URISyntaxException;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;

/** The package cache as one VM sees it. Each connection is served on the thread that hands it in. */
public final class CacheSession implements Consumer<GuestConnection> {
    private static final int MOST_PROBLEMS = 20;

    private final Registries registries;
    private final Downloads downloads;
    private final Template template;
    private final Map<String, Route> routes = new ConcurrentHashMap<>();
    private final Set<String> problems = new LinkedHashSet<>();

    private interface Route {
        void serve(HttpExchange exchange, String path) throws IOException;
    }

    CacheSession(Registries registries, Downloads downloads, Template template) {
        this.registries = registries;
        this.downloads = downloads;
        this.template = template;
    }

    @Override
    public void accept(GuestConnection connection) {
        new HttpService(this::answer).accept(connection);
    }

    /** The registry in use, without credentials. For apt it is the main archive. */
    public String source(PackageManager manager) {
        return switch (manager) {
            case PIP -> registries.pip(template).toString();
            case NPM -> registries.npm(template).toString();
            case APT ->
                template.aptSuites().keySet().stream()
                        .filter(suite -> !Registries.isSecurity(suite))
                        .findFirst()
                        .map(suite -> registries.apt(template, suite).toString())
                        .orElse("none");
        };
    }

    /** What the cache refused or could not get since the last call, and why: at most 20 sentences. */
    public List<String> drainProblems() {
        synchronized (problems) {
            List<String> drained = List.copyOf(problems);
            problems.clear();
            return drained;
        }
    }

    private void note(String sentence) {
        synchronized (problems) {
            if (problems.size() < MOST_PROBLEMS) {
                problems.add(sentence);
            }
        }
    }

    private void answer(HttpExchange exchange) throws IOException {
        if (!exchange.method().equals("GET") && !exchange.method().equals("HEAD")) {
            exchange.respond(405, Map.of("Allow", "GET, HEAD"), 0);
            // npm posts for its audit unasked, and goes on without.
            if (!exchange.target().startsWith("/npm/-/npm/v1/security/")) {
                note("The package cache takes only GET and HEAD, not " + Problem.quote(exchange.method()) + ".");
            }
            return;
        }
        try {
            String path = path(exchange);
            route(exchange, path).serve(exchange, path);
        } catch (Problem problem) {
            refuse(exchange, problem);
        } catch (Fault fault) {
            refuse(exchange, Problem.failed(fault.getMessage()));
        }
    }

    /** npm prints the {@code error} of a JSON body. */
    private void refuse(HttpExchange exchange, Problem problem) throws IOException {
        note(problem.getMessage());
        String body = JsonNodeFactory.instance.objectNode().put("error", problem.getMessage()) + "\n";
        exchange.respond(problem.status(), "application/json", body.getBytes(UTF_8));
    }

    /** Decoded. The query is dropped, as is every header: neither reaches a registry. */
    private static String path(HttpExchange exchange) throws Problem {
        try {
            return String.valueOf(new URI(exchange.target()).getPath());
        } catch (URISyntaxException e) {
            throw Replies.unknown(exchange);
        }
    }

    private Route route(HttpExchange exchange, String path) throws Problem {
        if (path.startsWith("/pip/")) {
            return routes.computeIfAbsent("/pip/", key -> new PipCache(sourceAt(registries.pip(template)))::serve);
        }
        if (path.startsWith("/npm/")) {
            return routes.computeIfAbsent("/npm/", key -> new NpmCache(sourceAt(registries.npm(template)))::serve);
        }
        for (String suite : template.aptSuites().keySet()) {
            String root = "/apt/" + suite + "/";
            if (path.startsWith(root)) {
                return routes.computeIfAbsent(root, key -> {
                    AptCache apt = new AptCache(sourceAt(registries.apt(template, suite)), suite);
                    return (request, whole) -> apt.serve(request, whole.substring(root.length()));
                });
            }
        }
        throw Replies.unknown(exchange);
    }

    private Source sourceAt(Registry registry) {
        return new Source(registry, downloads, this::note);
    }
}
