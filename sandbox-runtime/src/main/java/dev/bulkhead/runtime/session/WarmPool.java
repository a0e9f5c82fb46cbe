package dev.bulkhead.runtime.session;

import dev.bulkhead.policy.tools.Accelerator;
import dev.bulkhead.policy.tools.Backend;
import dev.bulkhead.policy.tools.Limits;
import dev.bulkhead.policy.tools.ToolPolicy;
import dev.bulkhead.policy.values.ByteSize;
import dev.bulkhead.runtime.backend.Guest;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.runtime.templates.Template;
import dev.bulkhead.runtime.templates.TemplateStore;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Guests that have been started ahead of time. Each is handed out once, and none has been given anything of a sandbox's. */
final class WarmPool implements AutoCloseable {
    private static final System.Logger LOG = System.getLogger(WarmPool.class.getName());

    /** A refill waits this long, so that it does not compete with the call that made room for it. */
    private static final Duration REFILL_DELAY = Duration.ofMillis(300);

    /** What a guest is made from. Tools that agree in this share guests. */
    private record Kind(
            String template, Backend backend, Accelerator accelerator, int cpus, ByteSize memory, ByteSize disk) {
        static Kind of(Template template, ToolPolicy tool) {
            Limits limits = tool.limits();
            return new Kind(
                    template.id(), tool.backend(), tool.accelerator(), limits.cpus(), limits.memory(), limits.disk());
        }
    }

    private final Backends.Drivers drivers;
    private final TemplateStore templates;
    private final int size;
    private final Map<Kind, Deque<Guest>> ready = new HashMap<>();
    private final ReentrantLock filling = new ReentrantLock();
    private final Set<Kind> due = new HashSet<>();
    private boolean closed;

    WarmPool(Backends.Drivers drivers, TemplateStore templates, int size) {
        this.drivers = drivers;
        this.templates = templates;
        this.size = size;
    }

    /** One from the pool, or else a new one. */
    Guest take(Template template, ToolPolicy tool, Consumer<String> progress) throws IOException, InterruptedException {
        Kind kind = Kind.of(template, tool);
        Guest guest = poll(kind);
        for (; guest != null && guest.agent().ended().isDone(); guest = poll(kind)) {
            guest.close();
        }
        if (guest == null) {
            guest = drivers.of(tool).restore(template, tool, progress);
        }
        refill(template, tool);
        return guest;
    }

    private synchronized @Nullable Guest poll(Kind kind) {
        return ready.containsKey(kind) ? ready.get(kind).poll() : null;
    }

    /** Returns at once. A sandbox keeps its template after a rebuild, and none is kept ready for an old one. */
    synchronized void refill(Template template, ToolPolicy tool) {
        Kind kind = Kind.of(template, tool);
        if (isShort(kind) && due.add(kind)) {
            var unused = Threads.after("warm-pool", REFILL_DELAY, () -> fill(kind, template, tool));
        }
    }

    private synchronized boolean isShort(Kind kind) {
        return !closed && (ready.containsKey(kind) ? ready.get(kind).size() : 0) < size;
    }

    private void fill(Kind kind, Template template, ToolPolicy tool) {
        filling.lock();
        try {
            synchronized (this) {
                due.remove(kind);
            }
            if (isShort(kind)
                    && templates.find(tool.template()).map(Template::id).equals(Optional.of(template.id()))) {
                while (isShort(kind)) {
                    keep(kind, start(template, tool));
                }
            }
        } catch (IOException | InterruptedException | Fault e) {
            LOG.log(System.Logger.Level.WARNING, "Could not fill the warm pool: " + e.getMessage());
        } finally {
            filling.unlock();
        }
    }

    private Guest start(Template template, ToolPolicy tool) throws IOException, InterruptedException {
        Guest guest = drivers.of(tool).restore(template, tool, step -> {});
        try {
            GuestWarmUp.run(guest, tool, drivers.qemu().newScratchFolder());
            guest.agent().haltIfIdle(guest);
            return guest;
        } catch (IOException | InterruptedException | RuntimeException e) {
            guest.close();
            throw e;
        }
    }

    private synchronized void keep(Kind kind, Guest guest) {
        ready.computeIfAbsent(kind, unused -> new ArrayDeque<>()).add(guest);
    }

    /** Waits for the guest that is being started. */
    @Override
    public void close() {
        synchronized (this) {
            closed = true;
        }
        filling.lock();
        try {
            synchronized (this) {
                ready.values().forEach(guests -> guests.forEach(Guest::close));
                ready.clear();
            }
        } finally {
            filling.unlock();
        }
    }
}
