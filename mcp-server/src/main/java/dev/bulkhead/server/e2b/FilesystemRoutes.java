package dev.bulkhead.server.e2b;

import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.guest.GuestFiles;
import dev.bulkhead.server.transfer.Bearer;
import dev.bulkhead.server.transfer.EntryDoors;
import dev.bulkhead.server.transfer.FileDoors;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.TimeUnit;

/** The daemon's service Filesystem. The user that a call names decides only where a relative path starts. */
final class FilesystemRoutes {
    private static final int MAX_WATCHES = 16;
    private static final int ANY_DEPTH = 256;
    private static final Duration BETWEEN_LOOKS = Duration.ofMillis(200);

    private final FileDoors files;
    private final EntryDoors entries;

    FilesystemRoutes(FileDoors files, EntryDoors entries) {
        this.files = files;
        this.entries = entries;
    }

    Object serve(Visit visit, ConnectCall call) throws InterruptedException {
        if (!call.service().equals("filesystem.Filesystem")) {
            throw call.unknown();
        }
        if (call.method().equals("WatchDir")) {
            stream(visit, call);
            throw E2bRefusal.notRunning();
        }
        JsonFields message = call.message();
        Bearer bearer = visit.bearer();
        GuestPath path = call.account().resolve(message.text("path"));
        return switch (call.method()) {
            case "Stat" -> stat(bearer, path);
            case "ListDir" ->
                Map.of(
                        "entries",
                        entries
                                .inspect(
                                        bearer,
                                        path,
                                        Math.max(1, message.count("depth").orElse(1)))
                                .stream()
                                .map(entry -> EntryJson.of(path, entry))
                                .toList());
            case "MakeDir" -> makeFolder(bearer, path);
            case "Move" -> {
                GuestPath to = call.account().resolve(message.text("destination"));
                entries.move(bearer, call.account().resolve(message.text("source")), to);
                yield stat(bearer, to);
            }
            case "Remove" -> {
                entries.remove(bearer, path);
                yield Map.of();
            }
            case "CreateWatcher" -> createWatch(visit, path, depthOf(message));
            case "GetWatcherEvents" ->
                changes(
                        visit,
                        Optional.ofNullable(visit.sandbox().watches.get(message.text("watcherId")))
                                .orElseThrow(FilesystemRoutes::noSuchWatch));
            case "RemoveWatcher" -> {
                if (visit.sandbox().watches.remove(message.text("watcherId")) == null) {
                    throw noSuchWatch();
                }
                yield Map.of();
            }
            default -> throw call.unknown();
        };
    }

    private Object stat(Bearer bearer, GuestPath path) throws InterruptedException {
        return Map.of(
                "entry", EntryJson.of(path, entries.inspect(bearer, path, 0).get(0)));
    }

    private Object makeFolder(Bearer bearer, GuestPath path) throws InterruptedException {
        try {
            GuestFiles.Details found = entries.inspect(bearer, path, 0).get(0);
            throw EntryJson.isFolder(found)
                    ? new E2bRefusal(409, path + " exists already.")
                    : E2bRefusal.invalid(path + " exists, and is no folder.");
        } catch (Fault fault) {
            if (fault.code() != Fault.Code.NOT_FOUND) {
                throw fault;
            }
        }
        files.makeFolder(bearer, path);
        return stat(bearer, path);
    }

    private static int depthOf(JsonFields message) {
        return message.flag("recursive").orElse(false) ? ANY_DEPTH : 1;
    }

    private Object createWatch(Visit visit, GuestPath folder, int depth) throws InterruptedException {
        Map<String, FolderWatch> watches = visit.sandbox().watches;
        FolderWatch watch = new FolderWatch(folder, depth, entries.inspect(visit.bearer(), folder, depth));
        String id = UUID.randomUUID().toString();
        watches.put(id, watch);
        if (watches.size() > MAX_WATCHES) {
            watches.remove(id);
            throw new E2bRefusal(429, "A sandbox has " + MAX_WATCHES + " watchers at most. Stop one first");
        }
        return Map.of("watcherId", id);
    }

    private Object changes(Visit visit, FolderWatch watch) throws InterruptedException {
        synchronized (watch) {
            return Map.of("events", watch.changesTo(entries.inspect(visit.bearer(), watch.folder, watch.depth)));
        }
    }

    private static E2bRefusal noSuchWatch() {
        return new E2bRefusal(404, "There is no such watcher. Watchers end with their server.");
    }

    /** Returns when the caller has gone, or the sandbox. Looking takes at most a third of the time. */
    private void stream(Visit visit, ConnectCall call) throws InterruptedException {
        JsonFields message = call.streamMessage();
        GuestPath folder = call.account().resolve(message.text("path"));
        int depth = depthOf(message);
        try {
            entries.watch(visit.bearer(), folder, depth, look -> {
                FolderWatch watch = new FolderWatch(folder, depth, look.entries());
                call.send(Map.of("start", Map.of()));
                call.keepAliveWith(Map.of("keepalive", Map.of()));
                for (long spent = 0; ; ) {
                    TimeUnit.NANOSECONDS.sleep(Math.max(BETWEEN_LOOKS.toNanos(), 2 * spent));
                    if (!call.isOpen() || !visit.sandbox().isRunning()) {
                        return;
                    }
                    long start = System.nanoTime();
                    List<GuestFiles.Details> now = look.entries();
                    spent = System.nanoTime() - start;
                    watch.changesTo(now).forEach(change -> call.send(Map.of("filesystem", change)));
                }
            });
        } catch (Fault fault) {
            if (visit.sandbox().isRunning()) {
                throw fault;
            }
        }
    }
}
