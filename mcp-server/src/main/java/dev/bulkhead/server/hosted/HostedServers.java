package dev.bulkhead.server.hosted;

import dev.bulkhead.policy.values.Durations;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.BackgroundTasks;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.function.Predicate;

/** The hosted servers of one policy. Making this starts none of them. */
public final class HostedServers implements AutoCloseable {
    private static final System.Logger LOG = System.getLogger(HostedServers.class.getName());
    private static final Duration WATCH_EVERY = Duration.ofMillis(500);
    private static final Duration FIRST_RETRY = Duration.ofSeconds(5);
    private static final Duration LAST_RETRY = Duration.ofMinutes(15);
    private static final int LOOKS_AT_ONCE = 4;

    private final BackgroundTasks background = new BackgroundTasks();
    private final List<HostedServerState> servers;
    private final List<Consumer<Predicate<String>>> listeners = new CopyOnWriteArrayList<>();
    private final AtomicBoolean watching = new AtomicBoolean();
    private final Semaphore looks = new Semaphore(LOOKS_AT_ONCE, true);

    public HostedServers(ServerHosting hosting) {
        servers = hosting.policy().servers().values().stream()
                .filter(server -> hosting.policy().tool(server.name()).enabled())
                .map(server -> new HostedServerState(
                        hosting,
                        server,
                        background,
                        affected -> listeners.forEach(listener -> listener.accept(affected))))
                .toList();
    }

    public List<HostedServerState> all() {
        return servers;
    }

    /** Answers from the pins, and waits for no server. */
    public List<HostedTool> tools(String tenant) {
        return servers.stream()
                .flatMap(server -> server.tools().to(tenant).stream())
                .toList();
    }

    /** From the first call on: finds the lists that are missing, and reports whose {@link #tools} change. */
    public void watch(String tenant, Consumer<Predicate<String>> onChange) {
        if (servers.isEmpty() || watching.getAndSet(true)) {
            return;
        }
        listeners.add(onChange);
        for (HostedServerState server : servers) {
            if (server.needsLook()) {
                var unused = background.submit(() -> keepLooking(server, tenant));
            }
        }
        var unused = background.submit(() -> {
            while (!background.isClosed()) {
                Thread.sleep(WATCH_EVERY.toMillis());
                servers.forEach(HostedServerState::tools);
            }
            return true;
        });
    }

    private boolean keepLooking(HostedServerState server, String tenant) throws InterruptedException {
        for (Duration pause = FIRST_RETRY; !background.isClosed() && server.needsLook(); ) {
            looks.acquire();
            try {
                server.look(Optional.of(tenant), step -> {});
                return true;
            } catch (IOException | Fault e) {
                if (!background.isClosed()) {
                    LOG.log(
                            Level.WARNING,
                            server.problem(e) + "\nIt is tried again in " + Durations.format(pause) + ".");
                }
            } finally {
                looks.release();
            }
            Thread.sleep(pause.toMillis());
            pause = Collections.min(List.of(pause.multipliedBy(2), LAST_RETRY));
        }
        return false;
    }

    /** Installs each server and finds its list, where that is missing. Returns what went wrong. */
    public List<String> getReady(Consumer<String> progress) throws InterruptedException {
        List<String> problems = new ArrayList<>();
        for (HostedServerState server : servers) {
            try {
                server.hosting.images().await(server.server.name(), progress);
                if (server.needsLook()) {
                    server.look(Optional.empty(), progress);
                }
                progress.accept("The server " + server.server.name() + " offers "
                        + server.tools().unchanged().size() + " tools.");
            } catch (IOException | Fault e) {
                problems.add(server.problem(e));
            }
        }
        return problems;
    }

    /** For a caller that cannot wait for a notice: asks the server that would have this tool, unless it is offered. */
    public void await(String offeredName, String tenant, Consumer<String> progress)
            throws IOException, InterruptedException {
        for (HostedServerState server : servers) {
            if (offeredName.startsWith(server.server.prefix())
                    && server.needsLook()
                    && server.tools().to(tenant).stream()
                            .noneMatch(tool -> tool.offeredName().equals(offeredName))) {
                server.look(Optional.of(tenant), progress);
            }
        }
    }

    /** Stops an idle instance of that tenant's, or of anyone's. Returns whether there was one. */
    public boolean freeMemory(Optional<String> tenant) {
        return servers.stream().anyMatch(server -> server.instances.freeMemory(tenant));
    }

    @Override
    public void close() {
        background.close();
        servers.forEach(server -> server.instances.close());
    }
}
