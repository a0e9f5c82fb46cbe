package dev.bulkhead.server.http;

import dev.bulkhead.server.protocol.Caller;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Sessions by caller and id. Many clients never end theirs, so a caller at the limit loses the idle session that was
 * used longest ago. That costs a client only a new handshake, since sandboxes do not belong to sessions.
 */
final class McpSessions<T> {
    static final int MAX_FOR_EACH_CALLER = 1024;
    static final int MAX_FOR_EACH_TENANT = 16 * MAX_FOR_EACH_CALLER;

    private final Map<Caller, Map<String, T>> byCaller = new HashMap<>();
    private final Predicate<T> inUse;
    private final Consumer<T> end;

    McpSessions(Predicate<T> inUse, Consumer<T> end) {
        this.inUse = inUse;
        this.end = end;
    }

    /** Returns the new session's id. */
    synchronized String add(Caller caller, T session) {
        Map<String, T> own = byCaller.computeIfAbsent(caller, key -> new LinkedHashMap<>(16, 0.75f, true));
        List<Map<String, T>> ofTenant = byCaller.entrySet().stream()
                .filter(entry -> entry.getKey().tenant().equals(caller.tenant()))
                .map(Map.Entry::getValue)
                .toList();
        if (own.size() >= MAX_FOR_EACH_CALLER) {
            endOldest(own, "You have " + MAX_FOR_EACH_CALLER);
        } else if (ofTenant.stream().mapToInt(Map::size).sum() >= MAX_FOR_EACH_TENANT) {
            endOldest(Collections.max(ofTenant, Comparator.comparingInt(Map::size)), "Your tenant has too many");
        }
        String id = UUID.randomUUID().toString();
        own.put(id, session);
        return id;
    }

    private void endOldest(Map<String, T> sessions, String whoHasHowMany) {
        Map.Entry<String, T> oldest = sessions.entrySet().stream()
                .filter(entry -> !inUse.test(entry.getValue()))
                .findFirst()
                .orElseThrow(() -> new HttpRefusal(429, whoHasHowMany + " sessions in use. End one and try again."));
        end.accept(oldest.getValue());
        sessions.remove(oldest.getKey());
    }

    /** Another caller's session is refused in the same words as one that never was. */
    synchronized T get(Caller caller, @Nullable String id) {
        Map<String, T> own = byCaller.get(caller);
        T session = own == null ? null : own.get(id);
        if (session == null) {
            throw new HttpRefusal(404, "There is no such session. Connect again to start a new one.");
        }
        return session;
    }

    /** Removes and returns those of a caller's sessions that match. */
    synchronized List<T> removeIf(Caller caller, Predicate<T> matches) {
        List<T> removed = new ArrayList<>();
        byCaller.computeIfPresent(caller, (key, own) -> {
            own.values().removeIf(session -> matches.test(session) && removed.add(session));
            return own.isEmpty() ? null : own;
        });
        return removed;
    }

    synchronized void remove(Caller caller, String id) {
        byCaller.computeIfPresent(caller, (key, own) -> {
            own.remove(id);
            return own.isEmpty() ? null : own;
        });
    }
}
