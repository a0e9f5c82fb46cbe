package dev.bulkhead.server.e2b;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URLDecoder;
import java.time.Instant;
import java.time.format.DateTimeParseException;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** The filters and the page that a request for a list asks for. */
final class ListQuery {
    private static final int LARGEST_PAGE = 100;

    private final E2bRequest request;
    private final boolean inPages;
    private final Map<String, String> metadata = new HashMap<>();
    private final Instant startedAfter;

    /** Without pages, as on the older path, only running sandboxes are listed. */
    ListQuery(E2bRequest request, boolean inPages) {
        this.request = request;
        this.inPages = inPages;
        // The SDKs encode each name and value, and then make a query of those.
        Stream.of(request.query("metadata").split("&", -1))
                .filter(pair -> !pair.isEmpty())
                .forEach(pair -> {
                    String[] parts = pair.split("=", 2);
                    metadata.put(decode(decode(parts[0])), parts.length == 1 ? "" : decode(decode(parts[1])));
                });
        try {
            String time = request.query("startedAfter");
            startedAfter = time.isEmpty() ? Instant.MIN : Instant.parse(time);
        } catch (DateTimeParseException e) {
            throw E2bRefusal.invalid("startedAfter takes a time, as in 2030-01-31T12:00:00Z.");
        }
    }

    static String decode(String text) {
        try {
            return URLDecoder.decode(text, UTF_8);
        } catch (IllegalArgumentException e) {
            throw E2bRefusal.invalid("A name or a filter is not percent-encoded.");
        }
    }

    /** The times from {@code start} to {@code end}, which are whole seconds. */
    static Predicate<Instant> timeSpan(E2bRequest request) {
        long start = number(request, "start", 0);
        long end = number(request, "end", Long.MAX_VALUE);
        return time -> time.getEpochSecond() >= start && time.getEpochSecond() <= end;
    }

    private static long number(E2bRequest request, String name, long otherwise) {
        if (!request.query(name).matches("[0-9]{0,18}")) {
            throw E2bRefusal.invalid(name + " takes a whole number.");
        }
        return request.query(name).isEmpty() ? otherwise : Long.parseLong(request.query(name));
    }

    boolean wants(E2bRecord sandbox) {
        String states = inPages ? request.query("state") : "running";
        return (states.isEmpty() || List.of(states.split(",", -1)).contains(SandboxJson.stateOf(sandbox)))
                && matches("template", sandbox.origin().source())
                && sandbox.schedule().started().isAfter(startedAfter)
                && sandbox.origin().metadata().entrySet().containsAll(metadata.entrySet());
    }

    boolean wantsSnapshot(E2bRecord snapshot) {
        return matches("sandboxID", snapshot.origin().source()) && matches("name", snapshot.id());
    }

    private boolean matches(String filter, String value) {
        return request.query(filter).isEmpty() || request.query(filter).equals(value);
    }

    /** Newest first, unless the other order is asked for. A page's token is the place of its last item. */
    <T> E2bReply page(Stream<T> items, Function<T, E2bRecord> recordOf, Function<T, Object> shown) {
        Comparator<String> order =
                request.query("order").equals("asc") ? Comparator.naturalOrder() : Comparator.reverseOrder();
        Function<T, String> place = recordOf.andThen(
                record -> "%016x-%s".formatted(record.schedule().started().toEpochMilli(), record.id()));
        String after = request.query("nextToken");
        List<T> rest = items.filter(item -> after.isEmpty() || order.compare(place.apply(item), after) > 0)
                .sorted(Comparator.comparing(place, order))
                .toList();
        int size = inPages
                ? (int) Math.max(1, Math.min(LARGEST_PAGE, number(request, "limit", LARGEST_PAGE)))
                : rest.size();
        E2bReply reply = E2bReply.json(200, rest.stream().limit(size).map(shown).toList());
        return rest.size() > size ? reply.withHeader("X-Next-Token", place.apply(rest.get(size - 1))) : reply;
    }
}
