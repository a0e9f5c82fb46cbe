package dev.bulkhead.server.tools;

import dev.bulkhead.policy.loader.PolicySet;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.StdioSandboxNames;
import dev.bulkhead.runtime.sandbox.SandboxLifecycle;
import dev.bulkhead.runtime.sandbox.Sandboxes;
import dev.bulkhead.runtime.sandbox.store.Owner;
import dev.bulkhead.runtime.sandbox.store.SandboxAddress;
import dev.bulkhead.runtime.sandbox.store.SandboxName;
import dev.bulkhead.runtime.tenant.PolicyRuntime;
import dev.bulkhead.server.gate.ApprovalPrompts;
import dev.bulkhead.server.gate.Gate;
import dev.bulkhead.server.gate.GateRequest;
import dev.bulkhead.server.protocol.Caller;
import dev.bulkhead.server.protocol.PersonsAnswer;
import dev.bulkhead.server.protocol.ResourceProvider;
import dev.bulkhead.server.protocol.Tool;
import dev.bulkhead.server.protocol.ToolCall;
import dev.bulkhead.server.protocol.ToolProvider;
import dev.bulkhead.server.protocol.ToolResult;
import dev.bulkhead.server.protocol.ToolSpec;
import dev.bulkhead.server.transfer.Links;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.time.InstantSource;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;

/** The tools that each caller's policy switches on, over one server's sandboxes. */
public final class Tools implements ToolProvider {
    private static final System.Logger LOG = System.getLogger(Tools.class.getName());

    private final Sandboxes sandboxes;
    private final DefaultSandboxName naming;
    private final boolean ownsDefault;
    private final Gate gate;
    private final Links links = new Links(InstantSource.system());
    private final Map<PolicyRuntime, ToolCatalog> catalogs = new ConcurrentHashMap<>();
    private final Set<Owner> callers = ConcurrentHashMap.newKeySet();
    private final Set<String> tenants = ConcurrentHashMap.newKeySet();
    private final List<Consumer<String>> listeners = new CopyOnWriteArrayList<>();
    private final List<Runnable> beforeClose = new CopyOnWriteArrayList<>();

    private Tools(Sandboxes sandboxes, DefaultSandboxName naming, boolean ownsDefault) {
        this.sandboxes = sandboxes;
        this.naming = naming;
        this.ownsDefault = ownsDefault;
        gate = new Gate(sandboxes);
        sandboxes.onRemoval(links::endAllTo);
        sandboxes.reclaimServersBy(tenant ->
                catalogs.values().stream().anyMatch(catalog -> catalog.servers().freeMemory(tenant)));
    }

    /** Every name lasts, {@code default} too. */
    public static Tools lasting(Sandboxes sandboxes) {
        return new Tools(sandboxes, DefaultSandboxName.PLAIN, false);
    }

    /** {@code default} belongs to this process. Afterwards its files are found under a generated name. */
    public static Tools withOwnDefault(Sandboxes sandboxes) {
        SandboxName generated = new SandboxName(StdioSandboxNames.generate());
        return new Tools(sandboxes, new DefaultSandboxName(generated), true);
    }

    /** Does what the {@code sandbox} tool would, for an operator, whom the policy's list of actions does not bind. */
    public static ToolResult operate(SandboxLifecycle sandboxLifecycle, Owner owner, Map<String, Object> arguments)
            throws InterruptedException {
        ToolHandler handler = new SandboxTool(sandboxLifecycle);
        return ResultBuilder.of(() ->
                        handler.handle(outsideACall(owner, handler.arguments(arguments), DefaultSandboxName.PLAIN)))
                .finish(UnaryOperator.identity());
    }

    private static ToolRequest outsideACall(Owner owner, Arguments arguments, DefaultSandboxName naming) {
        return new ToolRequest(
                "",
                owner,
                arguments,
                naming,
                step -> {},
                Optional.empty(),
                "",
                ToolCall.USUAL_PATIENCE,
                PersonsAnswer.NOT_ASKED);
    }

    public Sandboxes sandboxes() {
        return sandboxes;
    }

    /** The server's one gate, which every other door must pass too. */
    public Gate gate() {
        return gate;
    }

    public Links links() {
        return links;
    }

    @Override
    public Optional<ResourceProvider> resources() {
        return Optional.of(new FileResources(gate, sandboxes, naming));
    }

    /** Puts new policies in force, and tells the clients of each tenant whose policy is another now. */
    public void reload(PolicySet policies) {
        Map<String, PolicyRuntime> before =
                tenants.stream().collect(Collectors.toMap(tenant -> tenant, sandboxes::runtime));
        sandboxes.reload(policies);
        before.forEach((tenant, runtime) -> {
            if (!runtime.equals(sandboxes.runtime(tenant))) {
                catalogs.remove(runtime);
                listeners.forEach(listener -> listener.accept(tenant));
            }
        });
    }

    private List<ToolCatalog.Item> items(PolicyRuntime runtime, Owner owner) {
        tenants.add(owner.tenant());
        ToolCatalog catalog = catalogOf(runtime);
        // A terminal has no listener, and must not set servers going that its one call does not need.
        if (!listeners.isEmpty()) {
            catalog.servers().watch(owner.tenant(), affected -> announce(runtime, affected));
        }
        return catalog.items(owner.tenant());
    }

    private ToolCatalog catalogOf(PolicyRuntime runtime) {
        return catalogs.computeIfAbsent(runtime, key -> new ToolCatalog(sandboxes, key, links));
    }

    private void announce(PolicyRuntime runtime, Predicate<String> affected) {
        tenants.stream()
                .filter(tenant -> sandboxes.runtime(tenant).equals(runtime) && affected.test(tenant))
                .forEach(tenant -> listeners.forEach(listener -> listener.accept(tenant)));
    }

    /** Waits until a hosted server's tool is offered, if it can be, and says whether a tool takes {@code sandbox}. */
    public boolean prepareFor(Caller caller, String name, Consumer<String> progress)
            throws IOException, InterruptedException {
        PolicyRuntime runtime = sandboxes.runtime(caller.tenant());
        catalogOf(runtime).servers().await(name, caller.tenant(), progress);
        return items(runtime, new Owner(caller.tenant(), caller.user())).stream()
                .filter(item -> item.spec().name().equals(name))
                .flatMap(item -> item.handler().parameters().stream())
                .anyMatch(parameter -> parameter.name().equals(Parameter.SANDBOX.name()));
    }

    @Override
    public List<Tool> tools(Caller caller) {
        Owner owner = new Owner(caller.tenant(), caller.user());
        return items(sandboxes.runtime(caller.tenant()), owner).stream()
                .<Tool>map(item -> new Offered(item, owner))
                .toList();
    }

    @Override
    public String instructions(Caller caller) {
        return ToolDescriptions.instructions(sandboxes.policy(caller.tenant()));
    }

    @Override
    public void onChange(Consumer<String> listener) {
        listeners.add(listener);
    }

    public void beforeClose(Runnable step) {
        beforeClose.add(step);
    }

    @Override
    public void close() {
        beforeClose.forEach(Runnable::run);
        for (Owner owner : ownsDefault ? callers : Set.<Owner>of()) {
            try {
                sandboxes.dismiss(new SandboxAddress(owner, naming.forDefault()));
            } catch (IOException | InterruptedException | Fault e) {
                LOG.log(Level.WARNING, "Could not put the default sandbox away: " + e.getMessage());
            }
        }
        gate.close();
        sandboxes.close();
    }

    private final class Offered implements Tool {
        private final ToolCatalog.Item listed;

        private final Owner listedFor;

        Offered(ToolCatalog.Item listed, Owner listedFor) {
            this.listedFor = listedFor;
            this.listed = listed;
        }

        @Override
        public ToolSpec spec() {
            return listed.spec();
        }

        @Override
        public boolean asksAboutFiles(Map<String, Object> arguments) {
            return listed.handler().hasOwnQuestion(arguments);
        }

        @Override
        public Optional<String> question(Map<String, Object> arguments) {
            return (asksAboutFiles(arguments) ? ownQuestion(arguments) : Optional.<String>empty())
                    .or(() -> policysQuestion(arguments));
        }

        private Optional<String> ownQuestion(Map<String, Object> arguments) {
            ToolHandler handler = listed.handler();
            try {
                return handler.ownQuestion(outsideACall(listedFor, handler.arguments(arguments), naming));
            } catch (IOException | Fault e) {
                // The call is about to fail for the same reason.
                return Optional.empty();
            }
        }

        private Optional<String> policysQuestion(Map<String, Object> arguments) {
            return listed.needsApproval() ? ApprovalPrompts.about(spec().name(), arguments) : Optional.empty();
        }

        @Override
        public boolean onlyWaits(Map<String, Object> arguments) {
            return listed.handler() instanceof JobTool && JobTool.isWait(arguments);
        }

        /** The tool is looked up again, since the policy may have changed while the person was asked. */
        @Override
        public ToolResult call(ToolCall call) throws InterruptedException {
            Owner owner = new Owner(call.caller().tenant(), call.caller().user());
            if (ownsDefault) {
                callers.add(owner);
            }
            PolicyRuntime runtime = sandboxes.runtime(owner.tenant());
            for (ToolCatalog.Item item : items(runtime, owner)) {
                if (item.spec().name().equals(spec().name())) {
                    GateRequest request = new GateRequest(
                            owner,
                            spec().name(),
                            call.arguments(),
                            Optional.of(call.approval()),
                            call.trace(),
                            call.progress());
                    try {
                        return gate.pass(
                                runtime,
                                request,
                                new ToolDoor(
                                        item.handler(),
                                        owner,
                                        naming,
                                        call,
                                        FileResources.areReadable(runtime.policy())));
                    } catch (Fault fault) {
                        return ResultBuilder.of(fault).finish(UnaryOperator.identity());
                    }
                }
            }
            return ResultBuilder.of(new Fault(
                            Fault.Code.DENIED, "The policy no longer offers " + spec().name() + ". Nothing was done."))
                    .finish(UnaryOperator.identity());
        }
    }
}
