package dev.bulkhead.runtime.sandbox.store;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.bulkhead.policy.tools.ToolPolicy;
import dev.bulkhead.runtime.backend.vm.Vm;
import dev.bulkhead.runtime.execution.ExecutionState;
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
import java.util.function.Consumer;

/** The folder of a paused execute VM. Its session.json says what the VM was, and how to tell that its files are whole. */
public final class SavedVm {
    private static final int FORMAT = 1;
    private static final String FILE = "session.json";
    /** Apart from the rest, which every listing reads. */
    private static final String INPUT = "input.json";
    /** Of larger files only the size is checked, since reading them would be most of a resume's time. */
    private static final long MAX_HASHED = 4 << 20;

    private final JsonNode json;

    private SavedVm(JsonNode json) {
        this.json = json;
    }

    /** Completes a folder into which the session has saved itself. */
    public static void write(Path folder, String sandboxId, ToolSession session, ObjectNode executions)
            throws IOException {
        ObjectNode withoutInput = executions.deepCopy();
        ObjectNode input = StoredJson.create(FORMAT);
        for (JsonNode job : withoutInput.path("jobs")) {
            JsonNode unread = ((ObjectNode) job).remove(ExecutionState.UNREAD_INPUT);
            if (!unread.isEmpty()) {
                input.set(job.path("id").asText(), unread);
            }
        }
        if (input.size() > 1) {
            StoredJson.write(folder.resolve(INPUT), input);
        }
        ObjectNode saved = StoredJson.create(FORMAT)
                .put("sandbox", sandboxId)
                .put("machine", session.vm().fingerprint())
                .put("protocol", Agent.PROTOCOL)
                .put("template", session.tool().template())
                .put("user", session.tool().user().name())
                .put("layers", session.layerCount());
        ObjectNode checks = saved.putObject("checks");
        for (Path file : Folders.list(folder)) {
            checks.put(file.getFileName().toString(), check(file));
        }
        StoredJson.write(folder.resolve(FILE), saved.set("bench", withoutInput));
    }

    private static String check(Path file) throws IOException {
        long size = Files.size(file);
        return size <= MAX_HASHED ? Hashes.of(file) : Long.toString(size);
    }

    /** Empty if its session.json is missing or damaged. */
    public static Optional<SavedVm> read(Path folder) throws IOException {
        return StoredJson.readIfIntact(folder.resolve(FILE), FORMAT)
                .filter(json -> json.path("bench").isObject())
                .map(SavedVm::new);
    }

    /** The name of a file that is missing or damaged, if there is one. */
    public Optional<String> damagedFile(Path folder) throws IOException {
        for (Map.Entry<String, JsonNode> expected : json.path("checks").properties()) {
            Path file = folder.resolve(expected.getKey());
            if (!Files.isRegularFile(file)
                    || !check(file).equals(expected.getValue().asText())) {
                return Optional.of(expected.getKey());
            }
        }
        // Without checks, as the first release saved it, damage shows only in what can be parsed.
        if (!json.has("checks")) {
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
        return !json.path("sandbox").asText().equals(sandboxId);
    }

    public List<String> jobIds() {
        return ExecutionState.jobIds(json.path("bench"));
    }

    public int layerCount() {
        return json.path("layers").asInt();
    }

    /** As {@link ExecutionState#suspend} gave it. */
    public JsonNode executionState(Path folder) throws IOException {
        JsonNode executions = json.path("bench").deepCopy();
        Optional<JsonNode> input = StoredJson.readIfIntact(folder.resolve(INPUT), FORMAT);
        for (JsonNode job : executions.path("jobs")) {
            input.map(all -> all.get(job.path("id").asText()))
                    .ifPresent(unread -> ((ObjectNode) job).set(ExecutionState.UNREAD_INPUT, unread));
        }
        return executions;
    }

    /** Why it can never run as the plan says, if it cannot. */
    public Optional<String> misfit(ToolSessions sessions, ToolSession.Plan plan, Consumer<String> progress)
            throws IOException, InterruptedException {
        ToolPolicy tool = plan.tool();
        if (!tool.enabled()
                || tool.ephemeral()
                || !json.path("template").asText().equals(tool.template())
                || !json.path("user").asText().equals(tool.user().name())) {
            return Optional.of("the policy's enabled, ephemeral, template or user for execute has changed");
        }
        if (json.path("protocol").asInt() != Agent.PROTOCOL) {
            return Optional.of("it was saved by a Bulkhead with another guest protocol");
        }
        return json.path("machine").asText().equals(sessions.fingerprint(plan, progress))
                ? Optional.empty()
                : Optional.of(
                        "the back end, QEMU or Firecracker, the host's processor, or the VM's cpus, memory or disk have changed");
    }
}
