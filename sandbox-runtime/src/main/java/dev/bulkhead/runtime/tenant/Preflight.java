package dev.bulkhead.runtime.tenant;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.tools.Backend;
import dev.bulkhead.policy.tools.ToolPolicy;
import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.runtime.audit.AuditScope;
import dev.bulkhead.runtime.backend.qemu.QemuDriver;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.guest.AgentProgram;
import dev.bulkhead.runtime.guest.GuestCommand;
import dev.bulkhead.runtime.host.JsonRecords;
import dev.bulkhead.runtime.host.OutputTail;
import dev.bulkhead.runtime.session.ToolSession;
import dev.bulkhead.runtime.templates.Template;
import java.io.IOException;
import java.lang.invoke.MethodHandles;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** Does ahead of time what first calls would otherwise wait for. */
public final class Preflight {
    private Preflight() {}

    /** Builds and starts nothing, and takes no memory to speak of. */
    public static void checkHostAhead(PolicyRuntime runtime) {
        try {
            QemuDriver.linkSystemCalls();
            runtime.drivers().qemu();
            // Hashing the agent and setting up the mapper would be a fifth of a server's first call.
            MethodHandles.lookup().ensureInitialized(AgentProgram.class);
            MethodHandles.lookup().ensureInitialized(JsonRecords.class);
        } catch (IllegalAccessException e) {
            throw new LinkageError("a class that starts a VM is not public", e);
        } catch (IOException | InterruptedException | Fault e) {
            // The first call tries again, and says what is wrong.
        }
    }

    /** Builds and boots what each tool needs. */
    public static void prepare(PolicyRuntime runtime, Consumer<String> progress)
            throws IOException, InterruptedException {
        for (ToolPolicy tool : withEachTemplate(runtime.policy())) {
            if (tool.enabled()) {
                runtime.drivers()
                        .of(tool)
                        .prepare(runtime.templates().await(tool.template(), progress), tool, progress);
            }
        }
    }

    private static List<ToolPolicy> withEachTemplate(Policy policy) {
        return policy.tools().values().stream()
                .flatMap(tool -> tool.everyTemplate().map(tool::withTemplate))
                .toList();
    }

    /** Returns at once. The templates must have been built. */
    public static void fillPool(PolicyRuntime runtime) throws IOException, InterruptedException {
        for (ToolPolicy tool : runtime.policy().tools().values()) {
            if (tool.enabled() && !tool.name().equals(ToolName.INSTALL_PACKAGE)) {
                runtime.sessions().fillPool(runtime.templates().await(tool.template(), step -> {}), tool);
            }
        }
    }

    /** As {@link #prepare}, and then runs one command in a VM and says what it ran on. */
    public static String prove(PolicyRuntime runtime, Consumer<String> progress)
            throws IOException, InterruptedException {
        prepare(runtime, progress);
        ToolPolicy tool = runtime.policy().tool(ToolName.EXECUTE);
        Template template = runtime.templates().await(tool.template(), progress);
        try (ToolSession session = runtime.sessions()
                .start(new ToolSession.Plan(tool, template, List.of(), Map.of(), AuditScope.SERVER), progress)) {
            OutputTail output = new OutputTail(200);
            if (session.agent()
                            .run(GuestCommand.bash("uname -sr", List.of(), Map.of(), GuestCommand.SANDBOX_USER), output)
                    != 0) {
                throw new Fault(Fault.Code.VM_FAILED, "A microVM started, but could not run a command: " + output);
            }
            if (tool.backend() == Backend.PROCESS) {
                return ("A process ran `uname -sr` on the host's own kernel: " + output + ". "
                                + String.join(" ", session.vm().unenforced()))
                        .strip();
            }
            String how = session.vm().accelerator().equals("kvm")
                    ? "with KVM"
                    : "under software emulation"
                            + runtime.drivers()
                                    .qemu()
                                    .kvmObstacle()
                                    .map(why -> " (no KVM: " + why + ")")
                                    .orElse("");
            return "A microVM ran `uname -sr` " + how + ": " + output;
        }
    }
}
