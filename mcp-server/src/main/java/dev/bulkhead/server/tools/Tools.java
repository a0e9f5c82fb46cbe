package dev.bulkhead.server.tools;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.SandboxAction;
import dev.bulkhead.policy.ToolName;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.sandbox.Address;
import dev.bulkhead.runtime.sandbox.Keeper;
import dev.bulkhead.runtime.sandbox.Name;
import dev.bulkhead.runtime.sandbox.Owner;
import dev.bulkhead.runtime.sandbox.Sandboxes;
import dev.bulkhead.server.protocol.Caller;
import dev.bulkhead.server.protocol.Tool;
import dev.bulkhead.server.protocol.ToolCall;
import dev.bulkhead.server.protocol.ToolResult;
import dev.bulkhead.server.protocol.ToolSpec;
import dev.bulkhead.server.protocol.Toolbox;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;

/** The tools that a policy switches on, over one server's sandboxes. */
public final class Tools implements Toolbox {
    private static final System.Logger LOG = System.getLogger(Tools.class.getName());

    private final Sandboxes sandboxes;
    private final Naming naming;
    private final boolean ownsDefault;
    private final List<Tool> tools = new ArrayList<>();
    private final Set<Owner> callers = ConcurrentHashMap.newKeySet();

    private Tools(Sandboxes sandboxes, Naming naming, boolean ownsDefault) {
        this.sandboxes = sandboxes;
        this.naming = naming;
        this.ownsDefault = ownsDefault;
        Policy policy = sandboxes.platform().policy();
        offer(policy.tool(ToolName.EXECUTE).enabled(), new ExecuteTool(sandboxes, policy));
        offer(policy.tool(ToolName.READ_FILE).enabled(), new ReadFileTool(sandboxes, policy));
        offer(policy.tool(ToolName.WRITE_FILE).enabled(), new WriteFileTool(sandboxes, policy));
        offer(policy.tool(ToolName.INSTALL_PACKAGE).enabled(), new InstallPackageTool(sandboxes, policy));
        offer(
                policy.tool(ToolName.EXECUTE).enabled()
                        || policy.tool(ToolName.INSTALL_PACKAGE).enabled(),
                new JobTool(sandboxes));
        offer(
                !policy.lifecycle().actions().isEmpty(),
                new SandboxTool(sandboxes.keeper(), policy.lifecycle().actions()));
    }

    /** Every name lasts, {@code default} too. */
    public static Tools lasting(Sandboxes sandboxes) {
        return new Tools(sandboxes, Naming.PLAIN, false);
    }

    /** {@code default} belongs to this process. Afterwards its files are found under a generated name. */
    public static Tools withOwnDefault(Sandboxes sandboxes) {
        Name generated = new Name("stdio-"
                + HexFormat.of().toHexDigits(ThreadLocalRandom.current().nextLong(), 12));
        return new Tools(sandboxes, new Naming(generated), true);
    }

    /** Does what the {@code sandbox} tool would, for an operator, whom the policy's list of actions does not bind. */
    public static ToolResult operate(Keeper keeper, Owner owner, Map<String, Object> arguments)
            throws InterruptedException {
        Handler handler = new SandboxTool(keeper, List.of(SandboxAction.values()));
        return run(handler, owner, Naming.PLAIN, arguments, step -> {}).finish(UnaryOperator.identity());
    }

    private void offer(boolean enabled, Handler handler) {
        if (enabled) {
            tools.add(new Offered(handler, handler.spec()));
        }
    }

    private static Answer run(
            Handler handler, Owner owner, Naming naming, Map<String, Object> arguments, Consumer<String> progress)
            throws InterruptedException {
        try {
            return handler.handle(new Call(owner, new Arguments(handler.parameters(), arguments), naming, progress));
        } catch (Fault fault) {
            return Answer.of(fault);
        } catch (IOException e) {
            return Answer.of(Fault.storage(e));
        }
    }

    private String redact(String text) {
        return sandboxes
                .platform()
                .redactor()
                .map(redactor -> redactor.redact(text))
                .orElse(text);
    }

    public Sandboxes sandboxes() {
        return sandboxes;
    }

    @Override
    public List<Tool> tools(Caller caller) {
        return tools;
    }

    @Override
    public String instructions(Caller caller) {
        return Descriptions.instructions(sandboxes.platform().policy());
    }

    @Override
    public void close() {
        for (Owner owner : ownsDefault ? callers : Set.<Owner>of()) {
            try {
                sandboxes.dismiss(new Address(owner, naming.forDefault()));
            } catch (IOException | InterruptedException | Fault e) {
                LOG.log(Level.WARNING, "Could not put the default sandbox away: " + e.getMessage());
            }
        }
        sandboxes.close();
    }

    private final class Offered implements Tool {
        private final Handler handler;
        private final ToolSpec spec;

        Offered(Handler handler, ToolSpec spec) {
            this.handler = handler;
            this.spec = spec;
        }

        @Override
        public ToolSpec spec() {
            return spec;
        }

        @Override
        public ToolResult call(ToolCall call) throws InterruptedException {
            Owner owner = new Owner(call.caller().tenant(), call.caller().user());
            if (ownsDefault) {
                callers.add(owner);
            }
            return run(
                            handler,
                            owner,
                            naming,
                            call.arguments(),
                            step -> call.progress().accept(redact(step)))
                    .finish(Tools.this::redact);
        }
    }
}
