package dev.bulkhead.server.hosted;

import com.fasterxml.jackson.databind.JsonNode;
import dev.bulkhead.policy.tools.HostedServer;
import dev.bulkhead.policy.tools.ToolPolicy;
import dev.bulkhead.runtime.audit.AuditEvent;
import dev.bulkhead.runtime.audit.AuditScope;
import dev.bulkhead.runtime.audit.EventType;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.BackgroundTasks;
import dev.bulkhead.runtime.host.Hashes;
import dev.bulkhead.runtime.mounts.DiskUsage;
import dev.bulkhead.runtime.mounts.Share;
import dev.bulkhead.runtime.session.ToolSession;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** One entry of {@code servers} under one policy: its pins and its instances. */
public final class HostedServerState {
    private static final System.Logger LOG = System.getLogger(HostedServerState.class.getName());
    /** However often a server announces a change, it is asked for its list no sooner than this. */
    private static final Duration RELIST_AFTER = Duration.ofSeconds(1);

    final ServerHosting hosting;
    final HostedServer server;
    final ServerInstances instances;

    private final BackgroundTasks background;
    private final Consumer<Predicate<String>> onChange;
    private final PinFile file;
    private final String program;
    private final Map<String, DiskUsage> written = new ConcurrentHashMap<>();
    private Object stamp = "unread";
    private Optional<ToolPins> pins = Optional.empty();
    private OfferedTools offered = OfferedTools.NONE;
    private List<String> warned = List.of();

    /** {@code onChange} is given a test for the tenants whose tools have changed. */
    HostedServerState(
            ServerHosting hosting,
            HostedServer server,
            BackgroundTasks background,
            Consumer<Predicate<String>> onChange) {
        this.hosting = hosting;
        this.server = server;
        this.background = background;
        this.onChange = onChange;
        file = new PinFile(hosting.state(), hosting.policy().source(), server.name());
        program = Hashes.name(List.of(rights().template(), server.program().toString()));
        instances = new ServerInstances(this::newInstance, server.stopAfter());
    }

    public HostedServer server() {
        return server;
    }

    ToolPolicy rights() {
        return hosting.policy().tool(server.name());
    }

    boolean livesInSandboxes() {
        return rights().workspace().canRead();
    }

    private ServerInstance newInstance(String tenant) {
        // One at a time, or a server that announces a change with every list would breed threads.
        AtomicBoolean due = new AtomicBoolean();
        return new ServerInstance(hosting.images(), hosting.redaction(), server, client -> {
            if (!due.getAndSet(true)) {
                var unused = background
                        .submit(() -> {
                            Thread.sleep(RELIST_AFTER.toMillis());
                            return pin(tenant, client);
                        })
                        .whenComplete((offered, failure) -> due.set(false));
            }
        });
    }

    /** The VM gets the server's mounts, and no volume. */
    VmStarter apart(AuditScope scope) {
        DiskUsage usage = written.computeIfAbsent(scope.tenant(), tenant -> new DiskUsage(0, 0));
        return (image, progress) -> {
            List<Share> shares = hosting.sessions().mountsOf(rights(), scope.tenant(), usage);
            return image.loadInto(hosting.sessions()
                    .start(new ToolSession.Plan(rights(), image.template(), shares, Map.of(), scope), progress));
        };
    }

    /** It sees at once what another process has accepted. */
    OfferedTools tools() {
        boolean first;
        OfferedTools before;
        OfferedTools now;
        synchronized (this) {
            first = stamp.equals("unread");
            before = offered;
            reread();
            now = offered;
        }
        if (!first && !now.equals(before)) {
            onChange.accept(tenant -> !now.to(tenant).equals(before.to(tenant)));
        }
        return now;
    }

    private void reread() {
        Object now = file.stamp();
        if (now.equals(stamp)) {
            return;
        }
        stamp = now;
        try {
            pins = file.read();
        } catch (IOException | Fault e) {
            pins = Optional.empty();
            LOG.log(Level.WARNING, "The tools of the server " + server.name() + " are withheld: " + e.getMessage());
        }
        offered = pins.map(read -> OfferedTools.of(this, read)).orElse(OfferedTools.NONE);
    }

    /** Whether the stored list is missing, is another program's, or lacks tools that the server may have again by now. */
    boolean needsLook() {
        tools();
        synchronized (this) {
            return pins.filter(known -> known.program().equals(program))
                    .filter(known -> known.changes(server::allows).stream()
                            .allMatch(change -> change.before().isEmpty()))
                    .isEmpty();
        }
    }

    /** Starts the server and pins its list. A tenant keeps the instance for its calls. Without one it is stopped again. */
    void look(Optional<String> tenant, Consumer<String> progress) throws IOException, InterruptedException {
        if (tenant.isPresent() && !livesInSandboxes()) {
            try (ServerInstances.Use use = instances.use(new ServerInstances.Key(tenant.get(), Optional.empty()))) {
                pin(
                        ToolPins.EVERYONE,
                        use.instance().connect(apart(AuditScope.of(tenant.get(), "")), progress, note -> {}));
            }
            return;
        }
        ServerInstance trial = newInstance(ToolPins.EVERYONE);
        try {
            pin(ToolPins.EVERYONE, trial.connect(apart(AuditScope.SERVER), progress, note -> {}));
        } finally {
            trial.close("its tools were listed");
        }
    }

    /** Says why {@link #look} failed, safely for a terminal. */
    public String problem(Exception failure) {
        String message = hosting.redaction().apply(String.valueOf(failure.getMessage()));
        return "The tools of the server " + server.name() + " could not be listed. "
                + message.lines().map(ReplyRedactor::visible).collect(Collectors.joining("\n"));
    }

    /** Records what a running server lists, and returns those of its tools that are as they were accepted. */
    Map<String, JsonNode> pin(String tenant, HostedClient client) throws IOException, InterruptedException {
        ToolListing listing = client.tools();
        Map<String, JsonNode> listed = listing.tools();
        tools();
        Optional<ToolPins> known;
        synchronized (this) {
            known = pins.filter(stored -> stored.after(program, tenant, listed).equals(stored));
        }
        ToolPins now = known.isPresent()
                ? known.get()
                : file.update(old -> old.map(stored -> stored.after(program, tenant, listed))
                        .orElseGet(() -> new ToolPins(program, listed, listed)));
        tools();
        warn(listing, now);
        return new ToolPins(program, now.accepted(), listed).offered();
    }

    private synchronized void warn(ToolListing listing, ToolPins now) {
        List<String> warnings = new ArrayList<>(listing.problems());
        List<String> withheld = now.changes(server::allows).stream()
                .filter(change -> change.after().isPresent())
                .map(PinDifference::tool)
                .toList();
        if (!withheld.isEmpty()) {
            warnings.add("The server " + server.name() + " has new or changed tools, which are withheld: "
                    + String.join(", ", withheld) + ". See them with: bulkhead policy accept " + server.name()
                    + " --dry-run");
        }
        Stream.concat(server.allow().stream(), server.approve().stream())
                .filter(name -> !name.matches(".*[*?].*") && !listing.tools().containsKey(name))
                .distinct()
                .forEach(name ->
                        warnings.add(rights().key() + " names the tool " + name + ", which the server does not list."));
        if (!warnings.equals(warned)) {
            warnings.forEach(warning -> LOG.log(Level.WARNING, warning));
            warned = warnings;
        }
    }

    /** What waits for the operator. Unless a running server has reported something, the server is started and asked. */
    public List<PinDifference> changes(Consumer<String> progress) throws IOException, InterruptedException {
        if (file.read()
                .filter(known -> known.program().equals(program)
                        && !known.changes(server::allows).isEmpty())
                .isEmpty()) {
            look(Optional.empty(), progress);
        }
        return file.read().orElseThrow().changes(server::allows);
    }

    public void accept(List<PinDifference> changes, String digest) throws IOException, InterruptedException {
        hosting.audit()
                .record(new AuditEvent(
                                EventType.POLICY,
                                AuditScope.SERVER.withTool(server.name().id()))
                        .with("action", "accepted")
                        .with("source", hosting.policy().source())
                        .with("sha256", digest)
                        .with("tools", changes.stream().map(PinDifference::tool).toList()));
        file.update(old -> old.orElseThrow(() ->
                        new Fault(Fault.Code.NOT_FOUND, "The pins of " + server.name() + " have just been removed."))
                .accepting(changes));
    }
}
