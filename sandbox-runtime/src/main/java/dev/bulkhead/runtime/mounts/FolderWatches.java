package dev.bulkhead.runtime.mounts;

import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.Errno;
import dev.bulkhead.runtime.host.FileName;
import dev.bulkhead.runtime.host.Inotify;
import dev.bulkhead.runtime.host.Threads;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The host folders that this process's file servers watch. They share one inotify queue, since a user may have only
 * 128 of those. One thread reads it five times a second, so a busy folder wakes nobody more often.
 */
final class FolderWatches implements AutoCloseable {
    private static final Duration ROUND = Duration.ofMillis(200);

    /** One file server. All is called with the lock of these watches held, so nothing may block. */
    interface Subscriber {
        void changed(FuseNode folder, @Nullable FileName name, int kinds);

        void lostTrack();

        void endOfRound();
    }

    private record Subscription(Subscriber subscriber, FuseNode folder) {}

    private final Map<Integer, List<Subscription>> byWatch = new HashMap<>();
    private final Set<Subscriber> subscribers = new LinkedHashSet<>();
    private @Nullable Inotify queue;
    private boolean roundDue;
    private boolean closed;

    /** Half of what the kernel gives this user, whose editor needs watches too. */
    static long limit() {
        try {
            return Long.parseLong(Files.readAllLines(Path.of("/proc/sys/fs/inotify/max_user_watches"))
                            .get(0))
                    / 2;
        } catch (IOException noInotify) {
            return 0;
        }
    }

    synchronized void join(Subscriber subscriber) {
        subscribers.add(subscriber);
        scheduleRound();
    }

    synchronized void leave(Subscriber subscriber) {
        subscribers.remove(subscriber);
    }

    private void scheduleRound() {
        if (!roundDue && !subscribers.isEmpty()) {
            roundDue = true;
            var unused = Threads.after("folder-watches", ROUND, this::round);
        }
    }

    private synchronized void round() {
        roundDue = false;
        scheduleRound();
        drain();
        subscribers.forEach(Subscriber::endOfRound);
    }

    /** Returns the watch's number. Each call needs a {@link #remove} of its own. */
    synchronized int add(Descriptor place, Subscriber subscriber, FuseNode folder) throws Errno {
        if (closed) {
            throw new Errno(Errno.ESTALE);
        }
        if (queue == null) {
            queue = new Inotify();
        }
        int watch = queue.watch(place);
        byWatch.computeIfAbsent(watch, unused -> new ArrayList<>(1)).add(new Subscription(subscriber, folder));
        return watch;
    }

    synchronized void remove(int watch, Subscriber subscriber, FuseNode folder) {
        List<Subscription> all = byWatch.get(watch);
        if (all != null && all.remove(new Subscription(subscriber, folder)) && all.isEmpty()) {
            byWatch.remove(watch);
            Objects.requireNonNull(queue).forget(watch);
        }
    }

    /** The kernel queues a notice before the change returns, so afterwards subscribers know of all earlier changes. */
    synchronized void drain() {
        if (queue != null) {
            queue.drain(this::dispatch);
        }
    }

    private void dispatch(int watch, int kinds, @Nullable FileName name) {
        if ((kinds & Inotify.OVERFLOW) != 0) {
            subscribers.forEach(Subscriber::lostTrack);
        }
        for (Subscription each : byWatch.getOrDefault(watch, List.of())) {
            each.subscriber().changed(each.folder(), name, kinds);
        }
        if ((kinds & Inotify.ENDED) != 0) {
            byWatch.remove(watch);
        }
    }

    @Override
    public synchronized void close() {
        closed = true;
        byWatch.clear();
        subscribers.clear();
        if (queue != null) {
            queue.close();
            queue = null;
        }
    }
}
