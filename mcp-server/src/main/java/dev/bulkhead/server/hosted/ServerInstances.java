package dev.bulkhead.server.hosted;

import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.runtime.sandbox.store.SandboxAddress;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.function.Function;

/** The running copies of one server. One that nothing uses for {@code stop-after} is stopped. */
final class ServerInstances {
    static final int MAX_FOR_EACH_TENANT = 256;

    /** {@code sandbox} is present for a server that is granted the workspace. */
    record Key(String tenant, Optional<SandboxAddress> sandbox) {}

    private static final class Entry {
        final ServerInstance instance;
        int users;
        Future<?> timer = CompletableFuture.completedFuture(true);

        Entry(ServerInstance instance) {
            this.instance = instance;
        }
    }

    /** Keeps an instance from being stopped. */
    record Use(ServerInstance instance, Runnable release) implements AutoCloseable {
        @Override
        public void close() {
            release.run();
        }
    }

    private final Function<String, ServerInstance> maker;
    private final Duration stopAfter;
    /** The least recently used comes first. */
    private final Map<Key, Entry> entries = new LinkedHashMap<>(16, 0.75f, true);

    /** {@code maker} is given the tenant. */
    ServerInstances(Function<String, ServerInstance> maker, Duration stopAfter) {
        this.maker = maker;
        this.stopAfter = stopAfter;
    }

    /** A tenant that has its most gives up the idle one that it used longest ago, and never another tenant's. */
    Use use(Key key) {
        while (true) {
            Map.Entry<Key, Entry> idle;
            synchronized (this) {
                List<Map.Entry<Key, Entry>> own = entries.entrySet().stream()
                        .filter(each -> each.getKey().tenant().equals(key.tenant()))
                        .toList();
                if (own.size() < MAX_FOR_EACH_TENANT || entries.containsKey(key)) {
                    return take(key);
                }
                idle = own.stream()
                        .filter(each -> each.getValue().users == 0)
                        .findFirst()
                        .orElseThrow(() -> new Fault(
                                Fault.Code.LIMIT_REACHED,
                                "Your tenant is using this server in " + MAX_FOR_EACH_TENANT
                                        + " sandboxes at once. Try again when a call has ended."));
            }
            stop(idle.getKey(), idle.getValue(), "to make room for another instance");
        }
    }

    private synchronized Use take(Key key) {
        Entry entry = entries.computeIfAbsent(key, unused -> new Entry(maker.apply(key.tenant())));
        entry.users++;
        entry.timer.cancel(false);
        return new Use(entry.instance, () -> release(key, entry));
    }

    private synchronized void release(Key key, Entry entry) {
        if (--entry.users == 0) {
            entry.timer = Threads.after("hosted-server-idle", stopAfter, () -> stop(key, entry, "idle"));
        }
    }

    private boolean stop(Key key, Entry entry, String reason) {
        synchronized (this) {
            if (entry.users > 0 || !entries.remove(key, entry)) {
                return false;
            }
            entry.timer.cancel(false);
        }
        entry.instance.close(reason);
        return true;
    }

    /** Stops an idle instance of that tenant's, or of anyone's. Returns whether there was one. */
    boolean freeMemory(Optional<String> tenant) {
        Map<Key, Entry> all;
        synchronized (this) {
            all = new LinkedHashMap<>(entries);
        }
        return all.entrySet().stream()
                .filter(each -> tenant.map(each.getKey().tenant()::equals).orElse(true))
                .filter(each -> each.getValue().instance.hasVm())
                .anyMatch(each -> stop(each.getKey(), each.getValue(), "to make room for another VM"));
    }

    /** The VMs themselves end with their policy's runtime. */
    synchronized void close() {
        entries.values().forEach(entry -> entry.timer.cancel(false));
    }
}
