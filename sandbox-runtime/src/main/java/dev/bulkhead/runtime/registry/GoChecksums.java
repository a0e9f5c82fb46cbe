package dev.bulkhead.runtime.registry;

import dev.bulkhead.runtime.net.HttpExchange;
import java.io.IOException;
import java.net.URI;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Passes on Go's checksum database, whose answers are signed. It asks the module proxy, or else the database itself. */
final class GoChecksums {
    private static final Pattern PATH =
            Pattern.compile("sumdb/(?<database>[a-z0-9][a-z0-9.-]{0,252})/(?<rest>supported|latest"
                    + "|tile/\\d{1,2}/(?:\\d{1,2}|data)/(?:x\\d{3}/){0,5}\\d{3}(?:\\.p/\\d{1,3})?"
                    + "|lookup/" + GoRoutes.MODULE + "@" + GoRoutes.VERSION + ")");
    private static final int LONGEST_TILE = 1 << 20;

    private final Supplier<List<URI>> known;
    private final Function<URI, Registry> registries;
    private final RecentIndexes<Boolean> proxied = new RecentIndexes<>(answer -> 0);

    /** {@code known} gives the databases that may be asked directly. */
    GoChecksums(Supplier<List<URI>> known, Function<URI, Registry> registries) {
        this.known = known;
        this.registries = registries;
    }

    void serve(HttpExchange exchange, PackageSource proxy, String path) throws IOException {
        Matcher parts = PATH.matcher(path);
        if (!parts.matches() || GoRoutes.unescape(path).contains("!")) {
            throw CacheReplies.unknown(exchange);
        }
        String rest = parts.group("rest");
        String what = "an entry of Go's checksum database";
        if (parts.group("module") != null) {
            String name = GoRoutes.unescape(parts.group("module"));
            what = "the checksum of " + proxy.what(name);
            try {
                proxy.checkName(name);
            } catch (CacheProblem problem) {
                throw problem.about(name);
            }
        }
        PackageSource database = find(proxy, parts.group("database"));
        exchange.respond(
                200,
                "application/octet-stream",
                rest.equals("supported")
                        ? new byte[0]
                        : rest.equals("latest")
                                ? database.page(rest, ProjectRoutes.LONGEST_FACT, what)
                                : database.smallFile(rest, LONGEST_TILE, what));
    }

    /** The guest chooses among the databases that the host knows or the proxy carries, and never an address. */
    private PackageSource find(PackageSource proxy, String name) throws IOException {
        Optional<URI> direct =
                known.get().stream().filter(it -> name.equals(it.getHost())).findFirst();
        // An allow list is also there to keep data out of the names that are asked for.
        boolean mayAsk = direct.isPresent() || proxy.rules().allow().isEmpty();
        Registry registry;
        if (mayAsk && proxied.get(name, () -> carries(proxy, name))) {
            registry = proxy.registry().below("sumdb/" + name + "/");
        } else {
            registry = registries.apply(direct.orElseThrow(() -> CacheProblem.refused("Refused the checksum database "
                    + name + ": neither the template's Go nor the host's is set to use it.")));
        }
        return new PackageSource(registry, proxy.rules(), proxy.downloads(), proxy.journal());
    }

    private static boolean carries(PackageSource proxy, String name) throws IOException {
        try {
            proxy.page("sumdb/" + name + "/supported", ProjectRoutes.LONGEST_FACT, "Go's checksum database");
            return true;
        } catch (CacheProblem problem) {
            if (problem.isFailure()) {
                throw problem;
            }
            return false;
        }
    }
}
