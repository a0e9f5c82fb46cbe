package dev.bulkhead.runtime.session;

import dev.bulkhead.policy.Backend;
import dev.bulkhead.policy.ToolName;
import dev.bulkhead.policy.ToolPolicy;
import dev.bulkhead.runtime.audit.Scope;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.guest.Command;
import dev.bulkhead.runtime.host.Tail;
import dev.bulkhead.runtime.templates.Template;
import dev.bulkhead.runtime.vm.Hypervisor;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** Does ahead of time what first calls would otherwise wait for. */
public final class Readiness {
    private Readiness() {}

    /** Builds and starts nothing, and takes no memory to speak of. */
    public static void checkHostAhead(Platform platform) {
        try {
            Hypervisor.linkSystemCalls();
            platform.hypervisor();
        } catch (IOException | InterruptedException | Fault e) {
            // The first call tries again, and says what is wrong.
        }
    }

    /** Builds and boots what each tool needs. */
    public static void prepare(Platform platform, Consumer<String> progress) throws IOException, InterruptedException {
        for (ToolPolicy tool : platform.policy().tools().values()) {
            if (tool.enabled()) {
                platform.driver(tool).prepare(platform.template(tool.template(), progress), tool, progress);
            }
        }
    }

    /** Returns at once. The templates must have been built. */
    public static void fillPool(Platform platform) throws IOException, InterruptedException {
        for (ToolPolicy tool : platform.policy().tools().values()) {
            if (tool.enabled() && !tool.name().equals(ToolName.INSTALL_PACKAGE)) {
                platform.pool().refill(platform.template(tool.template(), step -> {}), tool);
            }
        }
    }

    /** As {@link #prepare}, and then runs one command in a VM and says what it ran on. */
    public static String prove(Platform platform, Consumer<String> progress) throws IOException, InterruptedException {
        prepare(platform, progress);
        ToolPolicy tool = platform.policy().tool(ToolName.EXECUTE);
        Template template = platform.template(tool.template(), progress);
        try (ToolSession session = ToolSession.start(
                platform, new ToolSession.Plan(tool, template, List.of(), Map.of(), Scope.SERVER), progress)) {
            Tail output = new Tail(200);
            if (session.agent().run(Command.bash("uname -sr", List.of(), Map.of(), Command.SANDBOX_USER), output)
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
                            + platform.hypervisor()
                                    .kvmObstacle()
                                    .map(why -> " (no KVM: " + why + ")")
                                    .orElse("");
            return "A microVM ran `uname -sr` " + how + ": " + output;
        }
    }
}
