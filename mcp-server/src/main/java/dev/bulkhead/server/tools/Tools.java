package dev.bulkhead.server.tools;

import dev.bulkhead.policy.PolicySet;
import dev.bulkhead.policy.SandboxAction;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.StdioSandboxNames;
import dev.bulkhead.runtime.sandbox.Address;
import dev.bulkhead.runtime.sandbox.Keeper;
import dev.bulkhead.runtime.sandbox.Name;
import dev.bulkhead.runtime.sandbox.Owner;
import dev.bulkhead.runtime.sandbox.Sandboxes;
import dev.bulkhead.runtime.session.Platform;
import dev.bulkhead.server.hosted.HostedServers;
import dev.bulkhead.server.protocol.Caller;
import dev.bulkhead.server.protocol.Tool;
import dev.bulkhead.server.protocol.ToolCall;
import dev.bulkhead.server.protocol.ToolResult;
import dev.bulkhead.server.protocol.ToolSpec;
import dev.bulkhead.server.protocol.Toolbox;
import java.io.IOException;
import java.lang.System.Logger.Level;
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
public final class Tools implements Toolbox {
    private static final System.Logger LOG = System.getLogger(Tools.class.getName());

    private final Sandboxes sandboxes;
    private final Naming naming;
    private final boolean ownsDefault;
    private final Gate gate;
    private final Map<Platform, Menu> menus = new ConcurrentHashMap<>();
    private final Set<Owner> callers = ConcurrentHashMap.newKeySet();
    private final Set<String> tenants = ConcurrentHashMap.newKeySet();
    private final List<Consumer<String>> listeners = new CopyOnWriteArrayList<>();
    private final List<Runnable> beforeClose = new CopyOnWriteArrayList<>();

    private Tools(Sandboxes sandboxes, Naming naming, boolean ownsDefault) {
        this.sandboxes = sandboxes;
        this.naming = naming;
        this.ownsDefault = ownsDefault;
        gate = new Gate(sandboxes, naming);
        sandboxes.addRelief(tenant ->
                menus.values().stream().anyMatch(menu -> menu.servers().freeMemory(tenant)));
    }

    /** Every name lasts, {@code default} too. */
    public static Tools lasting(Sandboxes sandboxes) {
        return new Tools(sandboxes, Naming.PLAIN, false);
    }

    /** {@code default} belongs to this process. Afterwards its files are found under a generated name. */
    public static Tools withOwnDefault(Sandboxes sandboxes) {
        Name generated = new Name(StdioSandboxNames.generate());
        return new Tools(sandboxes, new Naming(generated), true);
    }

    /** Does what the {@code sandbox} tool would, for an operator, whom the policy's list of actions does not bind. */
    public static ToolResult operate(Keeper keeper, Owner owner, Map<String, Object> arguments)
            throws InterruptedException {
        Handler handler = new SandboxTool(keeper, List.of(SandboxAction.values()));
        return Answer.of(() -> handler.handle(new Call(
                        "", owner, handler.arguments(arguments), Naming.PLAIN, step -> {}, Optional.empty(), "")))
                .finish(UnaryOperator.identity());
    }

    public Sandboxes sandboxes() {
        return sandboxes;
    }

    /** Puts new policies in force, and tells the clients of each tenant whose policy is another now. */
    public void reload(PolicySet policies) {
        Map<String, Platform> before =
                tenants.stream().collect(Collectors.toMap(tenant -> tenant, sandboxes::platform));
        sandboxes.reload(policies);
        before.forEach((tenant, platform) -> {
            if (!platform.equals(sandboxes.platform(tenant))) {
                menus.remove(platform);
                listeners.forEach(listener -> listener.accept(tenant));
            }
        });
    }

    private List<Menu.Item> items(Platform platform, Owner owner) {
        tenants.add(owner.tenant());
        Menu menu = menus.computeIfAbsent(platform, key -> new Menu(sandboxes, key));
        // A terminal has no listener, and must not set servers going that its one call does not need.
        if (!listeners.isEmpty()) {
            menu.servers().watch(owner.tenant(), affected -> announce(platform, affected));
        }
        return menu.items(owner.tenant());
    }

    private void announce(Platform platform, Predicate<String> affected) {
        tenants.stream()
                .filter(tenant -> sandboxes.platform(tenant).equals(platform) && affected.test(tenant))
                .forEach(tenant -> listeners.forEach(listener -> listener.accept(tenant)));
    }

    /** Waits until a hosted server's tool is offered, if it can be, and says whether a tool takes {@code sandbox}. */
    public boolean prepareFor(Caller caller, String name, Consumer<String> progress)
            throws IOException, InterruptedException {
        Platform platform = sandboxes.platform(caller.tenant());
        HostedServers.of(platform).await(name, caller.tenant(), progress);
        return items(platform, new Owner(caller.tenant(), caller.user())).stream()
                .filter(item -> item.spec().name().equals(name))
                .flatMap(item -> item.handler().parameters().stream())
                .anyMatch(parameter -> parameter.name().equals(Parameter.SANDBOX.name()));
    }

    @Override
    public List<Tool> tools(Caller caller) {
        Owner owner = new Owner(caller.tenant(), caller.user());
        return items(sandboxes.platform(caller.tenant()), owner).stream()
                .<Tool>map(Offered::new)
                .toList();
    }

    @Override
    public String instructions(Caller caller) {
        return Descriptions.instructions(sandboxes.policy(caller.tenant()));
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
                sandboxes.dismiss(new Address(owner, naming.forDefault()));
            } catch (IOException | InterruptedException | Fault e) {
                LOG.log(Level.WARNING, "Could not put the default sandbox away: " + e.getMessage());
            }
        }
        gate.close();
        sandboxes.close();
    }

    private final class Offered implements Tool {
        private final Menu.Item listed;

        Offered(Menu.Item listed) {
            this.listed = listed;
        }

        @Override
        public ToolSpec spec() {
            return listed.spec();
        }

        @Override
        public Optional<String> question(Map<String, Object> arguments) {
            return listed.needsApproval() ? Questions.about(spec().name(), arguments) : Optional.empty();
        }

        /** The tool is looked up again, since the policy may have changed while the person was asked. */
        @Override
        public ToolResult call(ToolCall call) throws InterruptedException {
            Owner owner = new Owner(call.caller().tenant(), call.caller().user());
            if (ownsDefault) {
                callers.add(owner);
            }
            Platform platform = sandboxes.platform(owner.tenant());
            for (Menu.Item item : items(platform, owner)) {
                if (item.spec().name().equals(spec().name())) {
                    return gate.pass(platform, item, owner, call);
                }
            }
            return Answer.of(new Fault(
                            Fault.Code.DENIED, "The policy no longer offers " + spec().name() + ". Nothing was done."))
                    .finish(UnaryOperator.identity());
        }
    }
}
