package dev.bulkhead.runtime.registry;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import dev.bulkhead.policy.Decision;
import dev.bulkhead.policy.PackageManager;
import dev.bulkhead.policy.PackageRules;
import dev.bulkhead.runtime.audit.Trail;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Hashes;
import dev.bulkhead.runtime.net.GuestConnection;
import dev.bulkhead.runtime.net.HttpExchange;
import dev.bulkhead.runtime.net.HttpService;
import dev.bulkhead.runtime.templates.Template;
import java.io.IOException;
import java.net.URI;
import java.net.URISyntaxException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.function.Consumer;

/** The package cache as one VM sees it. Each connection is served on the thread that hands it in. */
public final class CacheSession implements Consumer<GuestConnection> {
    private static final int MOST_PROBLEMS = 20;
    private static final int MOST_AT_ONCE = 16;

    private final Registries registries;
    private final Downloads downloads;
    private final Template template;
    private final Map<String, Route> routes = new ConcurrentHashMap<>();
    private final Map<PackageManager, Journal> journals = new EnumMap<>(PackageManager.class);
    private final Journal general = new Journal();

    /** Each request may hold a large index in memory, and a guest chooses how many it makes. */
    private final Semaphore turns = new Semaphore(MOST_AT_ONCE, true);

    private interface Route {
        void serve(HttpExchange exchange, String path) throws IOException;
    }

    CacheSession(Registries registries, Downloads downloads, Template template) {
        this.registries = registries;
        this.downloads = downloads;
        this.template = template;
        for (PackageManager manager : PackageManager.values()) {
            journals.put(manager, new Journal());
        }
    }

    /** Call this before the guest connects. */
    public void recordTo(Trail trail) {
        journals.forEach((manager, journal) -> journal.recordTo(new PackageRecord(trail, registries.rules(manager))));
    }

    @Override
    public void accept(GuestConnection connection) {
        new HttpService(this::answer).accept(connection);
    }

    /** Stands for the registry in use and the credentials that it is asked with, and reveals neither. */
    public String account(PackageManager manager) {
        List<Registry> used =
                switch (manager) {
                    case PIP -> List.of(registries.pip(template));
                    case NPM -> List.of(registries.npm(template));
                    case APT ->
                        template.aptSuites().keySet().stream()
                                .sorted()
                                .map(suite -> registries.apt(template, suite))
                                .toList();
                };
        return Hashes.name(
                used.stream().map(registry -> registry.key("account", "")).toList());
    }

    /** What the cache refused or could not get since the last call, and why: at most 20 sentences. */
    public List<String> drainProblems() {
        List<String> problems = new ArrayList<>(general.drainProblems());
        journals.values().forEach(journal -> problems.addAll(0, journal.drainProblems()));
        return problems.stream().limit(MOST_PROBLEMS).toList();
    }

    /**
     * Sentences on versions that the rules kept out of an index while others remained, for the packages that
     * {@code text} names. Given a client's error, they explain why it found no version that fits.
     */
    public List<String> withheldAmong(String text) {
        return journals.values().stream()
                .flatMap(journal -> journal.withheldAmong(text).stream())
                .limit(MOST_PROBLEMS)
                .toList();
    }

    /** As {@link #withheldAmong} where there is no error to go by: the five packages asked for last. */
    public List<String> drainWithheld() {
        return journals.values().stream()
                .flatMap(journal -> journal.drainWithheld().stream())
                .toList();
    }

    /** The variables that point pip, uv and npm here. The template's apt needs none. */
    public Map<String, String> clientSettings() {
        String cache = "http://" + Template.CACHE_HOST;
        Map<String, String> variables = new LinkedHashMap<>();
        variables.put("PIP_INDEX_URL", cache + "/pip/simple/");
        variables.put("PIP_TRUSTED_HOST", Template.CACHE_HOST);
        variables.put("UV_DEFAULT_INDEX", cache + "/pip/simple/");
        variables.put("npm_config_registry", cache + "/npm/");
        variables.put("npm_config_audit", "false");
        // A project's lock file must not come to name a host that only a guest knows.
        variables.put("npm_config_omit_lockfile_registry_resolved", "true");
        // The first byte of a file comes only when the host has fetched and checked all of it.
        variables.put("PIP_DEFAULT_TIMEOUT", "3600");
        variables.put("UV_HTTP_TIMEOUT", "3600");
        variables.put("npm_config_fetch_timeout", "3600000");
        if (!registries.rules(PackageManager.NPM).scripts()) {
            variables.put("npm_config_ignore_scripts", "true");
        }
        return variables;
    }

    /** Every package's file that the guest has been given, whether or not it installed it. */
    public List<Fetched> fetched(PackageManager manager) {
        return journal(manager).fetched();
    }

    /** Lets this guest get one file that the policy's {@code urls} cover, and returns the address that it uses for it. */
    public String admit(PackageManager manager, URI link) {
        PackageRules rules = registries.rules(manager);
        URI covering = rules.urlCovering(link)
                .orElseThrow(() -> new IllegalArgumentException("the policy does not cover " + link));
        DirectFile file = new DirectFile(sourceAt(manager, registries.at(rules, covering)), link);
        routes.put(file.path(), (exchange, path) -> file.serve(exchange));
        return "http://" + Template.CACHE_HOST + file.path();
    }

    private Journal journal(PackageManager manager) {
        return Objects.requireNonNull(journals.get(manager));
    }

    private void answer(HttpExchange exchange) throws IOException {
        if (!exchange.method().equals("GET") && !exchange.method().equals("HEAD")) {

            // npm posts for its audit unasked, and goes on without.
            if (!exchange.target().startsWith("/npm/-/npm/v1/security/")) {
                general.problem(
                        "", "The package cache takes only GET and HEAD, not " + Problem.quote(exchange.method()) + ".");
            }
            exchange.respond(405, Map.of("Allow", "GET, HEAD"), 0);
            return;
        }
        turns.acquireUninterruptibly();
        try {
            String path = path(exchange);
            route(exchange, path).serve(exchange, path);
        } catch (Problem problem) {
            refuse(exchange, problem);
        } catch (Fault fault) {
            refuse(exchange, Problem.failed(fault.getMessage()));
        } finally {
            turns.release();
        }
    }

    /** npm prints the {@code error} of a JSON body. */
    private void refuse(HttpExchange exchange, Problem problem) throws IOException {
        Arrays.stream(PackageManager.values())
                .filter(manager -> exchange.target().startsWith("/" + manager.id() + "/"))
                .findFirst()
                .map(this::journal)
                .orElse(general)
                .problem(problem.subject(), problem.getMessage());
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
        Route admitted = path.startsWith(DirectFile.ROOT) ? routes.get(path) : null;
        if (admitted != null) {
            return admitted;
        }
        for (PackageManager manager : PackageManager.values()) {
            Decision use = registries.rules(manager).decideUse();
            if (path.startsWith("/" + manager.id() + "/") && !use.allowed()) {
                throw Problem.refused("Refused every " + manager.id() + " package: " + use.reason() + ".");
            }
        }
        if (path.startsWith("/pip/")) {
            return routes.computeIfAbsent(
                    "/pip/", key -> new PipCache(sourceAt(PackageManager.PIP, registries.pip(template)))::serve);
        }
        if (path.startsWith("/npm/")) {
            return routes.computeIfAbsent(
                    "/npm/", key -> new NpmCache(sourceAt(PackageManager.NPM, registries.npm(template)))::serve);
        }
        for (String suite : template.aptSuites().keySet()) {
            String root = "/apt/" + suite + "/";
            if (path.startsWith(root)) {
                return routes.computeIfAbsent(root, key -> {
                    AptCache apt = new AptCache(sourceAt(PackageManager.APT, registries.apt(template, suite)), suite);
                    return (request, whole) -> apt.serve(request, whole.substring(root.length()));
                });
            }
        }
        throw Replies.unknown(exchange);
    }

    private Source sourceAt(PackageManager manager, Registry registry) {
        return new Source(registry, registries.rules(manager), downloads, journal(manager));
    }
}
