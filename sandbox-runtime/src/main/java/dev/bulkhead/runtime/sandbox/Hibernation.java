package dev.bulkhead.runtime.sandbox;

import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.bulkhead.policy.Backend;
import dev.bulkhead.policy.Secret;
import dev.bulkhead.policy.ToolName;
import dev.bulkhead.policy.ToolPolicy;
import dev.bulkhead.runtime.execution.Execution;
import dev.bulkhead.runtime.execution.Workbench;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.guest.Agent;
import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.runtime.host.StoredJson;
import dev.bulkhead.runtime.jobs.Jobs;
import dev.bulkhead.runtime.session.Platform;
import dev.bulkhead.runtime.session.ToolSession;
import dev.bulkhead.runtime.vm.Vm;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/** Moves a sandbox's execute VM to disk and back. The other tools' VMs hold no state. */
final class Hibernation {
    private static final int FORMAT = 1;
    private static final String FILE = "session.json";
    private static final String LOST =
            " Its processes, variables and own disk were lost. Shared files and packages are intact.";

    private final Store store;
    private final Jobs<Address> jobs;

    Hibernation(Store store, Jobs<Address> jobs) {
        this.store = store;
        this.jobs = jobs;
    }

    /** Whether the tool's VM holds the value of a secret, and not just a placeholder. */
    static boolean holdsSecrets(ToolPolicy tool) {
        return tool.secrets().stream().anyMatch(secret -> secret.inject() != Secret.Injection.PLACEHOLDER);
    }

    /** Why the tool's memory is never written to disk, if it is not. */
    static Optional<String> whyNeverSaved(ToolPolicy tool) {
        if (tool.backend() == Backend.PROCESS) {
            return Optional.of("`isolation: process` cannot save memory");
        }
        return holdsSecrets(tool)
                ? Optional.of("a VM that holds a secret's real value is never saved")
                : Optional.empty();
    }

    /** The jobs that wait in a paused sandbox. A copy's get new ids when it is resumed. */
    static List<String> pausedJobs(Layout layout, Manifest manifest) throws IOException {
        Path file = layout.paused().resolve(FILE);
        if (!Files.exists(file)) {
            return List.of();
        }
        JsonNode saved = StoredJson.read(file, FORMAT);
        return saved.path("sandbox").asText().equals(manifest.id) ? Workbench.jobIds(saved.path("bench")) : List.of();
    }

    /** If this fails, the sandbox runs on as it did. Otherwise it is ready to be closed. */
    void save(Sandbox sandbox) throws IOException, InterruptedException {
        Optional<Workbench> bench = sandbox.sessions.bench();
        Optional<String> neverSaved =
                bench.flatMap(found -> whyNeverSaved(found.session().tool()));
        if (bench.isEmpty()) {
            sandbox.sessions
                    .lostExecuteVm()
                    .ifPresent(why -> sandbox.note("The execute VM had ended (" + why + ")." + LOST));
        } else if (neverSaved.isPresent()) {
            jobs.stopAll(sandbox.address);
            sandbox.note("The sandbox was paused, and " + neverSaved.get() + "." + LOST);
        } else {
            // A saved VM always looks lost until its folder is in place.
            write(sandbox, bench.get());
        }
        sandbox.setLive(false);
    }

    private void write(Sandbox sandbox, Workbench bench) throws IOException, InterruptedException {
        ToolSession session = bench.session();
        ObjectNode state;
        try {
            state = bench.suspend();
        } catch (IOException e) {
            throw session.lost(e);
        }
        try (Draft draft = store.draft()) {
            session.save(Files.createDirectory(draft.path()));
            ObjectNode saved = StoredJson.create(FORMAT)
                    .put("sandbox", sandbox.id())
                    .put("machine", session.vm().fingerprint())
                    .put("protocol", Agent.PROTOCOL)
                    .put("template", session.tool().template())
                    .put("user", session.tool().user().name())
                    .put("layers", session.layerCount());
            StoredJson.write(draft.path().resolve(FILE), saved.set("bench", state));
            Folders.publish(draft.path(), sandbox.layout.paused());
        } catch (IOException e) {
            try {
                session.proceed();
                follow(sandbox, bench, state, false);
            } catch (IOException again) {
                throw session.lost(again);
            }
            throw new Fault(
                    Fault.Code.STORAGE_FAILED,
                    "The sandbox could not be paused (" + e.getMessage()
                            + "). It is still running and nothing was lost."
                            + " The operator should check that the state folder's disk has room.",
                    e);
        }
    }

    /** Resumes a sandbox's saved VM, if it has one. A VM that can never run again is dropped, and the user is told. */
    void resume(Sandbox sandbox, boolean wasLive, Errand errand) throws IOException, InterruptedException {
        Path paused = sandbox.layout.paused();
        if (!Files.exists(paused)) {
            if (wasLive) {
                sandbox.note("The server that ran this sandbox ended without pausing it." + LOST);
                sandbox.setLive(false);
            }
            return;
        }
        JsonNode saved = StoredJson.read(paused.resolve(FILE), FORMAT);
        // These can fail for reasons that pass, so they come before the saved VM is touched.
        ToolSession.Plan plan = sandbox.plan(ToolName.EXECUTE, errand);
        Optional<String> obstacle = obstacle(sandbox.platform, saved, plan, errand.progress());
        try (Draft taken = store.draft()) {
            // From here on the files may change, and the saved VM would no longer fit them.
            sandbox.setLive(true);
            Files.move(paused, taken.path(), ATOMIC_MOVE);
            if (obstacle.isEmpty()) {
                obstacle = load(sandbox, plan, saved, taken.path());
            }
        }
        if (obstacle.isPresent()) {
            sandbox.note("The sandbox's saved VM could not be resumed: " + obstacle.get() + "." + LOST);
            sandbox.setLive(false);
        }
    }

    private static Optional<String> obstacle(
            Platform platform, JsonNode saved, ToolSession.Plan plan, Consumer<String> progress)
            throws IOException, InterruptedException {
        ToolPolicy tool = plan.tool();
        if (!tool.enabled()
                || tool.ephemeral()
                || !saved.path("template").asText().equals(tool.template())
                || !saved.path("user").asText().equals(tool.user().name())) {
            return Optional.of("the policy's enabled, ephemeral, template or user for execute has changed");
        }
        if (saved.path("protocol").asInt() != Agent.PROTOCOL) {
            return Optional.of("it was saved by a Bulkhead with another guest protocol");
        }
        return saved.path("machine").asText().equals(platform.driver(tool).fingerprint(plan.template(), tool, progress))
                ? Optional.empty()
                : Optional.of(
                        "the back end, QEMU or Firecracker, the host's processor, or the VM's cpus, memory or disk have changed");
    }

    private Optional<String> load(Sandbox sandbox, ToolSession.Plan plan, JsonNode saved, Path images)
            throws IOException, InterruptedException {
        ToolSession session;
        try {
            session = ToolSession.resume(
                    sandbox.platform,
                    plan,
                    images,
                    sandbox.layers().subList(0, saved.path("layers").asInt()));
        } catch (Fault | IOException e) {
            if (Vm.isWhole(images) && !(e instanceof Fault fault && fault.code() == Fault.Code.VM_FAILED)) {
                // Nothing has run, as when there was no room for the VM, so it can be tried again later.
                Files.move(images, sandbox.layout.paused(), ATOMIC_MOVE);
                sandbox.setLive(false);
                throw e;
            }
            return Optional.of(
                    String.valueOf(e.getMessage()).lines().findFirst().orElse(""));
        }
        try {
            boolean copy = !saved.path("sandbox").asText().equals(sandbox.id());
            Workbench bench =
                    Workbench.load(session, sandbox.outputs, sandbox.platform.redactor(), saved.path("bench"), copy);
            sandbox.sessions.adopt(bench);
            follow(sandbox, bench, saved.path("bench"), copy);
            return Optional.empty();
        } catch (IOException e) {
            session.close();
            return Optional.of(String.valueOf(e.getMessage()));
        }
    }

    private void follow(Sandbox sandbox, Workbench bench, JsonNode state, boolean copy) throws IOException {
        for (Execution execution : bench.follow(state, copy, sandbox::touch)) {
            jobs.start(execution.id(), sandbox.address, execution)
                    .recordEnd(
                            sandbox.platform.trail(),
                            sandbox.address
                                    .scope()
                                    .withTool(bench.session().tool().name().id())
                                    .inCall(execution.call()));
        }
    }
}
