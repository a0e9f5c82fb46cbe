package dev.bulkhead.server.cli.setup;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.tools.Accelerator;
import dev.bulkhead.policy.tools.Backend;
import dev.bulkhead.policy.tools.ToolPolicy;
import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.runtime.backend.firecracker.FirecrackerDriver;
import dev.bulkhead.runtime.backend.process.ProcessDriver;
import dev.bulkhead.runtime.backend.qemu.HostChecks;
import dev.bulkhead.runtime.backend.vm.Vm;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.runtime.host.Programs;
import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.runtime.sandbox.Sandboxes;
import dev.bulkhead.runtime.templates.Template;
import dev.bulkhead.runtime.tenant.PolicyRuntime;
import dev.bulkhead.runtime.tenant.Preflight;
import dev.bulkhead.server.cli.common.CommonFlags;
import dev.bulkhead.server.cli.common.JsonFlag;
import dev.bulkhead.server.cli.common.ServerFactory;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Spec;

@Command(name = "doctor", description = "Says what this host can do, and how to mend what it cannot.")
@SuppressWarnings("NullAway.Init") // picocli sets the fields.
public final class DoctorCommand implements Callable<Integer> {
    private static final long LOW_SPACE = 5L << 30;

    private enum Verdict {
        OK,
        NOTE,
        FAIL
    }

    private record Finding(Verdict verdict, String subject, String text) {}

    @Spec
    private CommandSpec spec;

    @Mixin
    private CommonFlags flags;

    @Mixin
    private JsonFlag json;

    private final List<Finding> findings = new ArrayList<>();

    @Override
    public Integer call() throws IOException, InterruptedException {
        Policy policy = flags.policy();
        try (Sandboxes sandboxes = ServerFactory.sandboxes(policy, flags.stateDir())) {
            PolicyRuntime runtime = sandboxes.runtime();
            Map<Backend, List<String>> backends = backends(policy);
            backends.forEach((backend, tools) -> findings.add(
                    new Finding(Verdict.OK, "back end", backend.id() + " for " + String.join(", ", tools))));
            check("QEMU", HostChecks::qemu);
            if (backends.containsKey(Backend.FIRECRACKER)) {
                check(
                        "Firecracker",
                        () -> FirecrackerDriver.check(policy.unsafe().noJail()));
            }
            check("jail", () -> HostChecks.jail(policy.unsafe().noJail()));
            if (backends.containsKey(Backend.PROCESS)) {
                check("process mode", ProcessDriver::check);
            }
            checkKvm(policy);
            check("state folder", () -> room(sandboxes.locations().state()));
            check("cache folder", () -> room(sandboxes.locations().cache()));
            check(
                    "mounts",
                    () -> String.join(" ", orElse(ServerFactory.checkMounts(policy, flags.stateDir()), "usable")));
            runtime.secrets()
                    .problems()
                    .forEach(problem -> findings.add(new Finding(Verdict.FAIL, "secrets", problem)));
            if (checkTemplates(runtime) && isHealthy()) {
                boolean process = policy.tool(ToolName.EXECUTE).backend() == Backend.PROCESS;
                check(process ? "process" : "microVM", () -> Preflight.prove(runtime, step -> {}));
            }
        }
        json.print(
                spec.commandLine().getOut(),
                findings.stream()
                        .map(found -> "%-4s  %-13s %s".formatted(word(found), found.subject(), found.text()))
                        .collect(Collectors.joining("\n")),
                findings.stream()
                        .map(found -> Map.of("verdict", word(found), "subject", found.subject(), "text", found.text()))
                        .toList());
        return isHealthy() ? 0 : 1;
    }

    /** The enabled tools of each back end in use. */
    private static Map<Backend, List<String>> backends(Policy policy) {
        return policy.tools().values().stream()
                .filter(ToolPolicy::enabled)
                .collect(Collectors.groupingBy(
                        ToolPolicy::backend,
                        TreeMap::new,
                        Collectors.mapping(tool -> tool.name().id(), Collectors.toList())));
    }

    private void checkKvm(Policy policy) throws IOException {
        boolean required = policy.tools().values().stream()
                .filter(tool -> tool.enabled() && tool.backend() != Backend.PROCESS)
                .anyMatch(tool -> tool.accelerator() == Accelerator.KVM || tool.backend() == Backend.FIRECRACKER);
        findings.add(HostChecks.kvmObstacle()
                .map(why -> new Finding(
                        required ? Verdict.FAIL : Verdict.NOTE,
                        "KVM",
                        (required
                                        ? "the policy requires it, but "
                                        : "VMs will use software emulation, which is much slower: ")
                                + why))
                .orElse(new Finding(Verdict.OK, "KVM", "the processor and /dev/kvm allow it")));
    }

    /** Returns whether all are built. */
    private boolean checkTemplates(PolicyRuntime runtime) throws IOException, InterruptedException {
        boolean built = true;
        for (String name : runtime.policy().tools().values().stream()
                .flatMap(ToolPolicy::everyTemplate)
                .distinct()
                .sorted()
                .toList()) {
            Optional<Template> template = runtime.templates().store().find(name);
            built &= template.isPresent();
            findings.add(template.map(found -> new Finding(
                            Verdict.OK,
                            "template",
                            name + " " + found.id() + ", "
                                    + Duration.between(found.built(), Instant.now())
                                            .toDays() + " days old"))
                    .orElse(new Finding(Verdict.NOTE, "template", name + " is not built yet. Run `bulkhead setup`.")));
        }
        if (!built) {
            check("build tools", DoctorCommand::buildTools);
        }
        return built;
    }

    private static String buildTools() throws InterruptedException {
        Programs.require("mmdebstrap", "mmdebstrap");
        Programs.require("mkfs.erofs", "erofs-utils");
        Programs.require("mount", "mount");
        if (!Programs.runningAsRoot()) {
            Programs.require("newuidmap", "uidmap");
            Programs.Output trial = Programs.run(List.of("mmdebstrap", "--unshare-helper", "/bin/true"), true);
            if (!trial.succeeded()) {
                throw new Fault(
                        Fault.Code.HOST_NOT_READY,
                        "mmdebstrap cannot enter a user namespace (" + trial.text()
                                + "). If /etc/subuid has no range for you, run"
                                + " `sudo usermod --add-subuids 200000-265535 --add-subgids 200000-265535 $USER`.");
            }
        }
        return "mmdebstrap and mkfs.erofs can build templates";
    }

    private static String room(Path folder) throws IOException {
        if (!Files.isWritable(Folders.createPrivate(folder))) {
            throw new Fault(Fault.Code.HOST_NOT_READY, folder + " is not writable. Make it this user's own.");
        }
        long free = Files.getFileStore(folder).getUsableSpace();
        return folder + ", " + (free >> 30) + " GiB free"
                + (free < LOW_SPACE ? ", which is little: a template takes 1 GiB" : "");
    }

    private void check(String subject, Threads.Step<String> step) throws InterruptedException {
        try {
            findings.add(new Finding(Verdict.OK, subject, step.run()));
        } catch (Fault | IOException e) {
            Fault fault = e instanceof IOException io ? Fault.storage(io) : (Fault) e;
            findings.add(new Finding(
                    Verdict.FAIL, subject, String.valueOf(fault.getMessage()).replace(Vm.ADVICE, "")));
        }
    }

    private boolean isHealthy() {
        return findings.stream().noneMatch(found -> found.verdict() == Verdict.FAIL);
    }

    private static List<String> orElse(List<String> texts, String otherwise) {
        return texts.isEmpty() ? List.of(otherwise) : texts;
    }

    private static String word(Finding finding) {
        return finding.verdict().name().toLowerCase(Locale.ROOT);
    }
}
