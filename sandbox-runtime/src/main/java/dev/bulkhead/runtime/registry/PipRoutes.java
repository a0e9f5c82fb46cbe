package dev.bulkhead.runtime.registry;

import dev.bulkhead.policy.packages.ExtraRegistry;
import dev.bulkhead.policy.packages.PackageManager;
import dev.bulkhead.policy.packages.PackageRules;
import dev.bulkhead.runtime.net.HttpExchange;
import java.io.IOException;
import java.net.URI;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads one guest's requests for Python packages, and chooses the index that answers each. */
final class PipRoutes {
    private static final String PROJECT = "(" + PipIndex.PROJECT + ")";
    private static final String FILE = "(?<file>" + PipIndex.FILE_NAME + "?)(?<metadata>\\.metadata)?";
    private static final Pattern OWN_PAGE = Pattern.compile("/pip/simple/" + PROJECT + "/?");
    private static final Pattern OWN_FILE = Pattern.compile("/pip/files/" + PROJECT + "/" + FILE);
    private static final Pattern PAGE = Pattern.compile(PROJECT + "/?");
    private static final Pattern ANY_FILE = Pattern.compile(".*/" + FILE);
    private static final Pattern RELEASE = Pattern.compile("/pypi/" + PROJECT + "/([A-Za-z0-9._+!-]{1,128})/json/?");

    /** The default index's layout of files, which mirrors keep below a path of their own. */
    private static final Pattern MIRRORED = Pattern.compile(".*/(packages/[0-9a-f]{2}/[0-9a-f]{2}/[0-9a-f]{60}/[^/]+)");

    private interface Answer {
        void send() throws IOException;
    }

    private final PackageRules rules;
    private final Function<Optional<ExtraRegistry>, PackageSource> sources;
    private final Map<Optional<ExtraRegistry>, PipCache> caches = new ConcurrentHashMap<>();

    PipRoutes(PackageRules rules, Function<Optional<ExtraRegistry>, PackageSource> sources) {
        this.rules = rules;
        this.sources = sources;
    }

    /** Under the cache's own name: {@code /pip/simple/PROJECT/} and {@code /pip/files/PROJECT/FILE}. */
    void serve(HttpExchange exchange, String path) throws IOException {
        Matcher page = OWN_PAGE.matcher(path);
        Matcher file = OWN_FILE.matcher(path);
        if (!page.matches() && !file.matches()) {
            throw CacheReplies.unknown(exchange);
        }
        String project = PipIndex.normalise((page.matches() ? page : file).group(1));
        PipCache cache = cache(rules.extraRegistryFor(project));
        about(project, () -> {
            if (page.matches()) {
                cache.servePage(
                        exchange, project, PipIndex.File::suitsGuest, it -> "/pip/files/" + project + "/" + it.name());
            } else {
                cache.serveFile(
                        exchange, project, cache.listed(project, file.group("file")), file.group("metadata") != null);
            }
        });
    }

    static boolean isFile(String path) {
        Matcher file = ANY_FILE.matcher(path);
        return file.matches() && !PipIndex.projectsOf(file.group("file")).isEmpty();
    }

    /** Whether {@link #servePage} takes the path. */
    static boolean isPage(RegistryName name, String path) {
        return name.below(path).filter(PAGE.asMatchPredicate()).isPresent()
                || (name.isDefault() && RELEASE.matcher(path).matches());
    }

    void servePage(HttpExchange exchange, RealNames names, RegistryName asked, String path) throws IOException {
        Matcher release = RELEASE.matcher(path);
        boolean isRelease = asked.isDefault() && release.matches();
        String project = PipIndex.normalise(
                isRelease ? release.group(1) : asked.below(path).orElseThrow().replace("/", ""));
        Optional<ExtraRegistry> index = indexFor(asked, project);
        Function<PipIndex.File, String> links = file -> link(names, asked, index, project, file);
        about(project, () -> {
            if (isRelease) {
                cache(index).serveRelease(exchange, project, release.group(2), links);
            } else {
                cache(index).servePage(exchange, project, file -> true, links);
            }
        });
    }

    /** The link that the client would have been given outside a guest, wherever that leads back to the cache. */
    private static String link(
            RealNames names, RegistryName asked, Optional<ExtraRegistry> index, String project, PipIndex.File file) {
        Matcher mirrored = MIRRORED.matcher(file.link().getRawPath());
        URI link = names.defaults()
                .pipFiles()
                .filter(files -> asked.isDefault() && index.isEmpty() && mirrored.matches())
                .map(files -> URI.create(files + mirrored.group(1)))
                .orElse(file.link());
        return link.getPath().endsWith("/" + file.name()) && names.admit(PackageManager.PIP, index, link)
                ? link.toString()
                : asked.base() + project + "/" + file.name();
    }

    /**
     * A file by the URL in a lock file. Only its name counts: the host fetches what an index lists under that name,
     * so the rest of the guest's path goes nowhere. Of indexes on one host, that with this very link comes first.
     */
    void serveFile(HttpExchange exchange, List<RegistryName> asked, String path) throws IOException {
        Matcher request = ANY_FILE.matcher(path);
        if (!request.matches()) {
            throw CacheReplies.unknown(exchange);
        }
        String name = request.group("file");
        boolean metadata = request.group("metadata") != null;
        Optional<Answer> namesake = Optional.empty();
        Optional<CacheProblem> first = Optional.empty();
        for (String project : PipIndex.projectsOf(name)) {
            for (Optional<ExtraRegistry> index :
                    asked.stream().map(it -> indexFor(it, project)).distinct().toList()) {
                PipIndex.File file;
                try {
                    file = cache(index).listed(project, name);
                } catch (CacheProblem problem) {
                    first = first.or(() -> Optional.of(problem.about(project)));
                    continue;
                }
                Answer answer = () -> about(project, () -> cache(index).serveFile(exchange, project, file, metadata));
                if (file.link().getPath().equals(path.substring(0, request.end("file")))) {
                    answer.send();
                    return;
                }
                namesake = namesake.or(() -> Optional.of(answer));
            }
            if (namesake.isPresent()) {
                namesake.get().send();
                return;
            }
        }
        throw first.orElseGet(() -> CacheReplies.unknown(exchange));
    }

    /** An index that is asked by its own name answers itself. The main one leaves to the others what they claim. */
    private Optional<ExtraRegistry> indexFor(RegistryName asked, String project) {
        return asked.extra().or(() -> rules.extraRegistryFor(project));
    }

    private PipCache cache(Optional<ExtraRegistry> index) {
        return caches.computeIfAbsent(index, key -> new PipCache(sources.apply(key)));
    }

    private static void about(String project, Answer answer) throws IOException {
        try {
            answer.send();
        } catch (CacheProblem problem) {
            throw problem.about(project);
        }
    }
}
