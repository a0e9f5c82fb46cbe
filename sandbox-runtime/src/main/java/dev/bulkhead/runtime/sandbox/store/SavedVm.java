package dev.bulkhead.runtime.sandbox.store;

import com.fasterxml.jackson.annotation.JsonAnyGetter;
import com.fasterxml.jackson.annotation.JsonAnySetter;
import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonProperty;
import dev.bulkhead.policy.tools.ToolPolicy;
import dev.bulkhead.runtime.backend.vm.Vm;
import dev.bulkhead.runtime.execution.ExecutionState;
import dev.bulkhead.runtime.execution.SavedExecutions;
import dev.bulkhead.runtime.guest.Agent;
import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.runtime.host.Hashes;
import dev.bulkhead.runtime.host.StoredJson;
import dev.bulkhead.runtime.session.ToolSession;
import dev.bulkhead.runtime.session.ToolSessions;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Consumer;

/** The folder of a paused execute VM. Its session.json says what the VM was, and how to tell that its files are whole. */
public record SavedVm(
        String sandbox,
        String machine,
        int protocol,
        String template,
        String user,
        boolean sudo,
        @JsonProperty("layers") int layerCount,
        Map<String, String> checks,
        @JsonProperty("bench") SavedExecutions executions) {
    private static final int FORMAT = 1;
    private static final String FILE = "session.json";
    /** Apart from the rest, which every listing reads. */
    private static final String INPUT = "input.json";
    /** Of larger files only the size is checked, since reading them would be most of a resume's time. */
    private static final long MAX_HASHED = 4 << 20;

    /** In this file each job's id is a field. */
    @JsonIgnoreProperties("format")
    record UnreadInput(@JsonAnyGetter @JsonAnySetter Map<String, List<byte[]>> byJob) {}

    /** Completes a folder into which the session has saved itself. */
    public static void write(Path folder, String sandboxId, ToolSession session, ExecutionState.Suspended state)
            throws IOException {
        if (!state.unreadInput().isEmpty()) {
            StoredJson.write(folder.resolve(INPUT), FORMAT, new UnreadInput(state.unreadInput()));
        }
        Map<String, String> checks = new TreeMap<>();
        for (Path file : Folders.list(folder)) {
            checks.put(file.getFileName().toString(), check(file));
        }
        SavedVm saved = new SavedVm(
                sandboxId,
                session.vm().fingerprint(),
                Agent.PROTOCOL,
                session.tool().template(),
                session.tool().user().name(),
                session.tool().sudo(),
                session.layerCount(),
                checks,
                state.executions());
        StoredJson.write(folder.resolve(FILE), FORMAT, saved);
    }

    private static String check(Path file) throws IOException {
        long size = Files.size(file);
        return size <= MAX_HASHED ? Hashes.of(file) : Long.toString(size);
    }

    /** Empty if its session.json is missing or damaged. */
    public static Optional<SavedVm> read(Path folder) throws IOException {
        return StoredJson.readIfIntact(folder.resolve(FILE), FORMAT, SavedVm.class);
    }

    /** The name of a file that is missing or damaged, if there is one. */
    public Optional<String> damagedFile(Path folder) throws IOException {
        for (Map.Entry<String, String> expected : checks.entrySet()) {
            Path file = folder.resolve(expected.getKey());
            if (!Files.isRegularFile(file) || !check(file).equals(expected.getValue())) {
                return Optional.of(expected.getKey());
            }
        }
        // Without checks, as the first release saved it, damage shows only in what can be parsed.
        if (checks.isEmpty()) {
            if (!Vm.isWhole(folder)) {
                return Optional.of("memory, disk or state");
            }
            if (StoredJson.readIfIntact(folder.resolve("files.json"), FORMAT).isEmpty()) {
                return Optional.of("files.json");
            }
        }
        return Optional.empty();
    }

    /** Whether it is a fork's or a restored snapshot's, and not where it was saved. */
    public boolean isCopyIn(String sandboxId) {
        return !sandbox.equals(sandboxId);
    }

    public List<String> jobIds() {
        return executions.jobIds();
    }

    /** As {@link ExecutionState#suspend} gave it. */
    public ExecutionState.Suspended executionState(Path folder) throws IOException {
        Optional<UnreadInput> input = StoredJson.readIfIntact(folder.resolve(INPUT), FORMAT, UnreadInput.class);
        return new ExecutionState.Suspended(
                executions, input.map(UnreadInput::byJob).orElse(Map.of()));
    }

    /** Why it can never run as the plan says, if it cannot. */
    public Optional<String> misfit(ToolSessions sessions, ToolSession.Plan plan, Consumer<String> progress)
            throws IOException, InterruptedException {
        ToolPolicy tool = plan.tool();
        if (!tool.enabled()
                || tool.ephemeral()
                || !template.equals(tool.template())
                || !user.equals(tool.user().name())) {
            return Optional.of("the policy's enabled, ephemeral, template or user for execute has changed");
        }
        if (sudo && !tool.sudo()) {
            // Root may have left itself any number of ways back.
            return Optional.of("the policy no longer allows sudo, which it had");
        }
        if (protocol != Agent.PROTOCOL) {
            return Optional.of("it was saved by a Bulkhead with another guest protocol");
        }
        return machine.equals(sessions.fingerprint(plan, progress))
                ? Optional.empty()
                : Optional.of(
                        "the back end, QEMU or Firecracker, the host's processor, or the VM's cpus, memory or disk have changed");
    }
}
