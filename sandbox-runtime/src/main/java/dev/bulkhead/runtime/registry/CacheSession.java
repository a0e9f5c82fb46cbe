package dev.bulkhead.runtime.registry;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import dev.bulkhead.policy.egress.EgressPolicy;
import dev.bulkhead.policy.egress.Endpoint;
import dev.bulkhead.policy.egress.Host;
import dev.bulkhead.policy.packages.ExtraRegistry;
import dev.bulkhead.policy.packages.PackageManager;
import dev.bulkhead.policy.packages.PackageRules;
import dev.bulkhead.policy.values.Decision;
import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.runtime.audit.AuditTrail;
import dev.bulkhead.runtime.egress.OriginService;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.guest.Agent;
import dev.bulkhead.runtime.net.GuestConnection;
import dev.bulkhead.runtime.net.HttpExchange;
import dev.bulkhead.runtime.net.HttpService;
import dev.bulkhead.runtime.templates.Template;
import java.io.IOException;
import java.net.URI;
import java.net.URISyntaxException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.function.Function;

/** The package cache as one VM sees it. Each connection is served on the thread that hands it in. */
public final class CacheSession implements OriginService {
    private static final int MOST_PROBLEMS = 20;
    private static final int MOST_AT_ONCE = 16;
    private static final Route UNKNOWN = (exchange, path) -> {
        throw CacheReplies.unknown(exchange);
    };

    private final Registries registries;
    private final Downloads downloads;
    private final Template template;
    private final Map<String, Route> routes = new ConcurrentHashMap<>();
    private final Map<PackageManager, CacheActivity> journals = new EnumMap<>(PackageManager.class);
    private final CacheActivity general = new CacheActivity();
    private final Optional<RealNames> names;
    private final PipRoutes pip;
    private final NpmRoutes npm;
    private final Map<PackageManager, ProjectRoutes> forProjects;
    private final Set<PackageManager> toldOfOwnName = ConcurrentHashMap.newKeySet();

    /** Each request may hold a large index in memory, and a guest chooses how many it makes. */
    private final Semaphore turns = new Semaphore(MOST_AT_ONCE, true);

    private interface Route {
        void serve(HttpExchange exchange, String path) throws IOException;
    }

    /** A route, and the manager whose rules bind it. */
    private record Match(Optional<PackageManager> manager, Route route) {}

    /** With a tool's {@code egress}, it also answers under the registries' real names. */
    CacheSession(Registries registries, Downloads downloads, Template template, Optional<EgressPolicy> egress) {
        this.registries = registries;
        this.downloads = downloads;
        this.template = template;
        for (PackageManager manager : PackageManager.values()) {
            journals.put(manager, new CacheActivity());
        }
        names = egress.map(rules -> new RealNames(registries, template, rules));
        names.ifPresent(it -> it.use(ClientDefaults.stored(template, downloads.store())));
        pip = new PipRoutes(registries.rules(PackageManager.PIP), extra -> source(PackageManager.PIP, extra));
        npm = new NpmRoutes(registries.rules(PackageManager.NPM), extra -> source(PackageManager.NPM, extra));
        forProjects = Map.of(
                PackageManager.MAVEN,
                        new MavenRoutes(
                                registries.rules(PackageManager.MAVEN), extra -> source(PackageManager.MAVEN, extra)),
                PackageManager.GO,
                        new GoRoutes(
                                () -> source(PackageManager.GO, Optional.empty()),
                                new GoChecksums(
                                        () -> registries.goChecksums(template),
                                        address -> registries.at(registries.rules(PackageManager.GO), address))),
                PackageManager.CARGO, new CargoRoutes(() -> source(PackageManager.CARGO, Optional.empty())));
    }

    /** Call this before the guest connects. */
    public void recordTo(AuditTrail trail) {
        journals.forEach((manager, journal) -> journal.recordTo(new PackageAudit(trail, registries.rules(manager))));
    }

    /** Call this before the guest's clients run. A guest is {@code untouched} if no caller's code has run in it. */
    public void learnClientDefaults(Agent agent, boolean untouched) throws InterruptedException {
        if (names.isPresent() && names.get().defaults().equals(ClientDefaults.NONE)) {
            use(ClientDefaults.fromGuest(template, downloads.store(), agent, untouched));
        }
    }

    void use(ClientDefaults defaults) {
        names.ifPresent(it -> it.use(defaults));
    }

    @Override
    public void accept(GuestConnection connection) {
        new HttpService(exchange -> answer(exchange, this::underOwnName)).accept(connection);
    }

    @Override
    public boolean answersFor(Host.Name name) {
        return names.filter(it -> it.hasHost(name)).isPresent();
    }

    @Override
    public Optional<URI> originAt(Endpoint endpoint) {
        return names.flatMap(it -> it.at(endpoint).stream().findFirst())
                .map(name -> name.base().resolve("/"));
    }

    @Override
    public boolean keeps(Endpoint endpoint) {
        return names.filter(it -> it.keeps(endpoint)).isPresent();
    }

    @Override
    public void accept(URI origin, GuestConnection connection) {
        Endpoint endpoint = RegistryName.endpointOf(origin).orElseThrow();
        new HttpService(exchange -> answer(exchange, path -> underRealName(names.orElseThrow(), endpoint, path)))
                .accept(connection);
    }

    /** Stands for the registries in use and the credentials that they are asked with, and reveals neither. */
    public String account(PackageManager manager) {
        return registries.account(manager, template);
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

    /** The variables by which pip, uv, npm and their like come here. The template's apt needs none. */
    public Map<String, String> clientSettings() {
        return ClientVariables.of(template, registries, names);
    }

    /** The files that those variables name, made from the certificates that the guest is to trust. */
    public Map<GuestPath, byte[]> clientFiles(byte[] certificates) throws IOException {
        return ClientVariables.files(template, registries, certificates);
    }

    /**
     * Whether apt has to take an index whose Valid-Until has passed. That date tells a client that a newer one is being
     * kept from it, which is just what cache-only is for. The signature is checked all the same.
     */
    public boolean servesExpiredAptIndexes() {
        return registries.rules(PackageManager.APT).mode() == PackageRules.Mode.CACHE_ONLY;
    }

    /** Every package's file that the guest has been given, whether or not it installed it. */
    public List<FetchedFile> fetched(PackageManager manager) {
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

    private CacheActivity journal(PackageManager manager) {
        return Objects.requireNonNull(journals.get(manager));
    }

    private void answer(HttpExchange exchange, Function<String, Match> router) throws IOException {
        if (!exchange.method().equals("GET") && !exchange.method().equals("HEAD")) {
            // npm posts for its audit unasked, and goes on without.
            if (!exchange.target().contains("/-/npm/v1/security/")) {
                general.problem(
                        "",
                        "The package cache takes only GET and HEAD, not " + CacheProblem.quote(exchange.method())
                                + ".");
            }
            exchange.respond(405, Map.of("Allow", "GET, HEAD"), 0);
            return;
        }
        CacheActivity journal = general;
        turns.acquireUninterruptibly();
        try {
            String path = path(exchange);
            Match match = router.apply(path);
            if (match.manager().isPresent()) {
                journal = journal(match.manager().get());
                requireUse(match.manager().get());
            }
            match.route().serve(exchange, path);
        } catch (CacheProblem problem) {
            refuse(exchange, journal, problem);
        } catch (Fault fault) {
            refuse(exchange, journal, CacheProblem.failed(fault.getMessage()));
        } finally {
            turns.release();
        }
    }

    private void requireUse(PackageManager manager) throws CacheProblem {
        Decision use = registries.rules(manager).decideUse();
        if (!use.allowed()) {
            throw CacheProblem.refused("Refused every " + manager.id() + " package: " + use.reason() + ".");
        }
    }

    /** npm prints the {@code error} of a JSON body. */
    private static void refuse(HttpExchange exchange, CacheActivity journal, CacheProblem problem) throws IOException {
        if (problem.isWorthTelling()) {
            journal.problem(problem.subject(), problem.getMessage());
        }
        String body = JsonNodeFactory.instance.objectNode().put("error", problem.getMessage()) + "\n";
        exchange.respond(problem.status(), "application/json", body.getBytes(UTF_8));
    }

    /** Decoded. The query is dropped, as is every header: neither reaches a registry. */
    private static String path(HttpExchange exchange) throws CacheProblem {
        try {
            return String.valueOf(new URI(exchange.target()).getPath());
        } catch (URISyntaxException e) {
            throw CacheReplies.unknown(exchange);
        }
    }

    private Match underOwnName(String path) {
        for (PackageManager manager : PackageManager.values()) {
            if (path.startsWith("/" + manager.id() + "/")) {
                tellOfOwnName(manager);
                return new Match(
                        Optional.of(manager),
                        switch (manager) {
                            case PIP -> pip::serve;
                            case NPM -> npm::serve;
                            case APT -> this::serveApt;
                            case MAVEN, GO, CARGO ->
                                projectRoute(
                                        manager,
                                        Optional.empty(),
                                        path.substring(manager.id().length() + 2));
                        });
            }
        }
        return new Match(
                Optional.empty(), path.startsWith(DirectFile.ROOT) ? routes.getOrDefault(path, UNKNOWN) : UNKNOWN);
    }

    private Route projectRoute(PackageManager manager, Optional<ExtraRegistry> asked, String path) {
        return (exchange, whole) ->
                Objects.requireNonNull(forProjects.get(manager)).serve(exchange, asked, path);
    }

    private void tellOfOwnName(PackageManager manager) {
        names.filter(it ->
                        (manager == PackageManager.PIP || manager == PackageManager.NPM) && toldOfOwnName.add(manager))
                .ifPresent(it -> it.leftToEgress(manager)
                        .ifPresent(endpoint -> general.problem(
                                "",
                                "This tool may reach " + endpoint + " itself, so " + manager.id()
                                        + " packages come from the"
                                        + " cache's own address, which lock files may come to hold. To have the cache answer"
                                        + " under the real names, the operator adds the registry's hosts to "
                                        + it.denyKey() + ".")));
    }

    /** One host may have several registries, of several managers. */
    private Match underRealName(RealNames all, Endpoint endpoint, String path) {
        List<RegistryName> here = all.at(endpoint).stream()
                .sorted(Comparator.<RegistryName, Integer>comparing(name -> -name.sharedWith(path))
                        .thenComparing(
                                name -> name.isDefault() && !name.manager().isInstallable()))
                .toList();
        // A base that is a host's root has every path below it, so it goes after any that shares more.
        for (RegistryName name : here) {
            if (!name.manager().isInstallable() && name.below(path).isPresent()) {
                return new Match(
                        Optional.of(name.manager()),
                        projectRoute(
                                name.manager(), name.extra(), name.below(path).get()));
            }
            if (name.manager().isInstallable()) {
                break;
            }
        }
        List<RegistryName> ofPip = here.stream()
                .filter(name -> name.manager() == PackageManager.PIP)
                .toList();
        if (here.stream().anyMatch(name -> name.manager() == PackageManager.NPM) && NpmRoutes.isFile(path)) {
            return new Match(Optional.of(PackageManager.NPM), npm::serveFile);
        }
        if (!ofPip.isEmpty() && PipRoutes.isFile(path)) {
            return new Match(
                    Optional.of(PackageManager.PIP), (exchange, whole) -> pip.serveFile(exchange, ofPip, whole));
        }
        for (RegistryName name : here) {
            if (name.manager() == PackageManager.PIP && PipRoutes.isPage(name, path)) {
                return new Match(
                        Optional.of(PackageManager.PIP),
                        (exchange, whole) -> pip.servePage(exchange, all, name, whole));
            }
            if (name.manager() == PackageManager.NPM && NpmRoutes.isPage(name, path)) {
                return new Match(
                        Optional.of(PackageManager.NPM),
                        (exchange, whole) -> npm.servePage(exchange, all, name, whole));
            }
        }
        return new Match(Optional.empty(), UNKNOWN);
    }

    private void serveApt(HttpExchange exchange, String path) throws IOException {
        String suite = template.aptSuites().keySet().stream()
                .filter(name -> path.startsWith("/apt/" + name + "/"))
                .findFirst()
                .orElseThrow(() -> CacheReplies.unknown(exchange));
        String root = "/apt/" + suite + "/";
        routes.computeIfAbsent(
                        root,
                        key -> new AptCache(sourceAt(PackageManager.APT, registries.apt(template, suite)), suite)
                                ::serve)
                .serve(exchange, path.substring(root.length()));
    }

    private PackageSource source(PackageManager manager, Optional<ExtraRegistry> extra) {
        return sourceAt(manager, registries.of(manager, template, extra));
    }

    private PackageSource sourceAt(PackageManager manager, Registry registry) {
        return new PackageSource(registry, registries.rules(manager), downloads, journal(manager));
    }
}
