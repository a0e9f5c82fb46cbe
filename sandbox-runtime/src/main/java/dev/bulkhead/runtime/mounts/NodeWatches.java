package dev.bulkhead.runtime.mounts;

import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.Errno;
import dev.bulkhead.runtime.host.FileName;
import dev.bulkhead.runtime.tree.TreePath;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Knows which of one VM's nodes others may have changed. A node in a watched folder is looked at only after a notice.
 * Any other is polled for as long as the guest trusts it.
 */
final class NodeWatches implements FolderWatches.Subscriber, AutoCloseable {
    /** Beyond this many, all that the guest knows is compared with the host. */
    private static final int MAX_SUSPECTS = 16_384;

    /** An entry of a folder or, without a name, the folder itself. */
    record Place(FuseNode folder, @Nullable FileName name) {}

    /** {@code places} has the kinds of notice, as {@link Inotify} numbers them. */
    record Suspects(Map<Place, Integer> places, boolean everything) {}

    private final FolderWatches watches;
    private final VmLimitShare allowance;
    private final Map<FuseNode, List<Integer>> numbers = new HashMap<>();
    private final Set<FuseNode> polled = new HashSet<>();

    // These three are under the lock of the watches.
    private Map<Place, Integer> suspects = new LinkedHashMap<>();
    private boolean lostTrack;
    private List<Place> guestsOwn = List.of();

    private volatile boolean polling;
    private volatile boolean reminded;
    private volatile long nextPoll = System.nanoTime();
    private volatile Runnable onNews = () -> {};

    NodeWatches(FolderWatches watches, VmLimitShare allowance) {
        this.watches = watches;
        this.allowance = allowance;
    }

    /** Polls everything. */
    static NodeWatches none() {
        return new NodeWatches(new FolderWatches(), VmLimitShare.none());
    }

    /** {@code listener} is called, and must not block, whenever there is something to look at. */
    void onNews(Runnable listener) {
        onNews = listener;
    }

    /** Watches each layer's part of a folder. Returns whether that has changed, so that notices may have been missed. */
    boolean watch(FuseNode folder, TreePath place) {
        List<Integer> added = new ArrayList<>();
        List<Descriptor> parts = place.parts();
        try {
            for (Descriptor part : parts) {
                if (!allowance.take(1)) {
                    break;
                }
                watches.join(this);
                added.add(watches.add(part, this, folder));
            }
        } catch (Errno e) {
            allowance.giveBack(1);
        }
        boolean complete = added.size() == parts.size();
        if (folder.watched && !complete) {
            poll(folder);
            folder.children.values().forEach(this::poll);
        }
        boolean changed = !added.equals(numbers.getOrDefault(folder, List.of()));
        unwatch(folder);
        numbers.put(folder, added);
        folder.watched = complete;
        return changed;
    }

    private void unwatch(FuseNode folder) {
        for (int number : Objects.requireNonNullElse(numbers.remove(folder), List.<Integer>of())) {
            watches.remove(number, this, folder);
            allowance.giveBack(1);
        }
    }

    void forget(FuseNode node) {
        unwatch(node);
        polled.remove(node);
    }

    void poll(FuseNode node) {
        if (polled.add(node) && !polling) {
            polling = true;
            watches.join(this);
        }
    }

    /** The polled nodes that the guest still trusts. A mounted file is always among them. */
    List<FuseNode> toPoll(long now, Consumer<FuseNode> expired) {
        List<FuseNode> old = polled.stream()
                .filter(node -> node.trustedUntil < now && node.root == null)
                .toList();
        old.forEach(polled::remove);
        old.forEach(expired);
        polling = !polled.isEmpty();
        return List.copyOf(polled);
    }

    boolean isPollDue() {
        return polling && System.nanoTime() - nextPoll >= 0;
    }

    /** Between calls, polling takes at most a tenth of a core. */
    void polledIn(long nanoseconds) {
        nextPoll = System.nanoTime() + Math.max(TimeUnit.MILLISECONDS.toNanos(350), 10 * nanoseconds);
    }

    /** Until the next call, what happens at these places is the guest's own doing, of which it need not be told. */
    void expect(List<Place> places) {
        synchronized (watches) {
            watches.drain();
            guestsOwn = places;
        }
    }

    void suspect(FuseNode folder, @Nullable FileName name) {
        synchronized (watches) {
            add(new Place(folder, name), 0);
        }
    }

    @Override
    public void changed(FuseNode folder, @Nullable FileName name, int kinds) {
        Place place = new Place(folder, name);
        if (!guestsOwn.contains(place)) {
            add(place, kinds);
        }
    }

    private void add(Place place, int kinds) {
        if (suspects.size() < MAX_SUSPECTS) {
            suspects.merge(place, kinds, (old, more) -> old | more);
        } else {
            lostTrack = true;
        }
    }

    @Override
    public void lostTrack() {
        lostTrack = true;
    }

    @Override
    public void endOfRound() {
        if (reminded || lostTrack || !suspects.isEmpty() || isPollDue()) {
            onNews.run();
        }
    }

    /** Something waits to be sent to the guest, although nothing need be looked at. */
    void remind() {
        reminded = true;
    }

    Suspects takeSuspects() {
        reminded = false;
        synchronized (watches) {
            watches.drain();
            Suspects taken = new Suspects(suspects, lostTrack);
            suspects = new LinkedHashMap<>();
            lostTrack = false;
            return taken;
        }
    }

    @Override
    public void close() {
        watches.leave(this);
        List.copyOf(numbers.keySet()).forEach(this::unwatch);
        polled.clear();
    }
}
