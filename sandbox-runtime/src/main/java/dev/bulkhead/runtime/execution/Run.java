package dev.bulkhead.runtime.execution;

import com.fasterxml.jackson.core.JacksonException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.guest.AgentFailure;
import dev.bulkhead.runtime.guest.GuestCommand;
import dev.bulkhead.runtime.guest.GuestProcess;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * Code that has been started in a shell or an interpreter.
 *
 * @param lasting whether what it leaves behind is kept for later calls
 * @param shellVersion the version of the shell's state that it started from
 */
record Run(ExecutionState bench, GuestProcess process, Language language, boolean lasting, String shellVersion) {
    private static final ObjectMapper JSON = new ObjectMapper();
    private static final int MAX_IMAGES = 8;
    private static final int MAX_IMAGE_BASE64 = 4 << 20;
    private static final String PNG_IN_BASE64 = "iVBORw0KGg";

    /** How code ended. */
    record Outcome(int exitCode, List<String> images) {}

    static Run start(ExecutionState bench, CodeRequest code, Consumer<String> notes) throws IOException, InterruptedException {
        if (code.launch().isPresent()) {
            GuestCommand command = code.launch().get().command(bench.environment, bench.session.tool());
            return new Run(bench, bench.session.agent().start(command, code.takesInput()), code.language(), false, "");
        }
        Map<String, String> granted = bench.environment.granted();
        int user = GuestEnvironment.user(bench.session.tool());
        Language language = code.language();
        if (language == Language.BASH) {
            Shell.Launch launch =
                    bench.shell.launch(code, bench.environment.defaults(), granted, bench.variables, user);
            return new Run(
                    bench,
                    bench.session.agent().start(launch.command(), code.takesInput()),
                    language,
                    !code.background(),
                    launch.version());
        }
        boolean lasting = !code.background() && bench.interpreters.claim(language);
        if (!lasting && !code.background()) {
            notes.accept(
                    "The " + language.id() + " interpreter was busy with another call, so this code ran in a new one"
                            + " that has none of its variables and keeps none.");
        }
        Optional<String> group = lasting ? bench.interpreters.group(language) : Optional.empty();
        try {
            if (group.isPresent() && !bench.session.agent().isAlive(group.get())) {
                notes.accept("The " + language.id()
                        + " interpreter had ended since the last call, so its variables are lost.");
                group = Optional.empty();
            }
            Map<String, String> environment = new LinkedHashMap<>(bench.environment.defaults());
            environment.putAll(granted);
            if (group.isEmpty()) {
                group = Optional.of(bench.interpreters.start(language, bench.session.template(), environment, user));
            }
            PolicyVariables.Changes changes = lasting
                    ? bench.variables.takeChanges(language, environment)
                    : new PolicyVariables.Changes(Map.of(), List.of());
            return new Run(
                    bench, bench.interpreters.ask(group.get(), code, granted, changes, lasting), language, lasting, "");
        } catch (IOException | InterruptedException | RuntimeException e) {
            if (lasting) {
                bench.interpreters.release(language, group);
            }
            throw e;
        }
    }

    static Run follow(ExecutionState bench, JsonNode saved) throws IOException {
        Language language = Language.valueOf(saved.path("language").asText());
        boolean lasting = saved.path("lasting").asBoolean();
        if (lasting && language != Language.BASH) {
            bench.interpreters.claim(language);
        }
        return new Run(
                bench,
                bench.session
                        .agent()
                        .follow(
                                saved.path("group").asText(),
                                saved.path("inputSent").asLong()),
                language,
                lasting,
                saved.path("shell").asText());
    }

    static Fault notStarted(AgentFailure failure) {
        return new Fault(
                Fault.Code.VM_FAILED,
                "The code could not be started: " + failure.getMessage()
                        + ". If the VM is short of memory or processes," + " kill a job or delete the sandbox.",
                failure);
    }

    void save(ObjectNode saved) {
        saved.put("group", process.group())
                .put("language", language.name())
                .put("lasting", lasting)
                .put("shell", shellVersion);
    }

    /** Whether an interrupt can stop it and leave its state whole. */
    boolean isInterruptible() {
        return lasting && language != Language.BASH;
    }

    /** Lets go of the interpreter when nothing is known of how the code ended. */
    void abandon() {
        if (isInterruptible()) {
            bench.interpreters.release(language, Optional.empty());
        }
    }

    /** Keeps the state that the code left. */
    Outcome conclude(GuestProcess.Exit exit, Consumer<String> notes) {
        if (language == Language.BASH) {
            bench.shell.conclude(shellVersion, lasting, exit.code(), exit.reply(), notes);
            return new Outcome(exit.code(), List.of());
        }
        if (lasting) {
            bench.interpreters.release(language, exit.running() ? Optional.of(process.group()) : Optional.empty());
            if (!exit.running()) {
                notes.accept("The " + language.id()
                        + " interpreter ended, so its variables are lost. The next call starts a new one.");
            }
        }
        JsonNode reply = parse(exit.reply());
        WorkingFolderNotes.ranNowhere(reply).ifPresent(notes);
        List<String> images = new ArrayList<>();
        int size = 0;
        for (JsonNode image : reply.path("images")) {
            String png = image.asText();
            size += png.length();
            if (images.size() < MAX_IMAGES && size <= MAX_IMAGE_BASE64 && isPng(png)) {
                images.add(png);
            }
        }
        if (images.size() < reply.path("imageCount").asInt()) {
            notes.accept("Not all images are shown: a result holds " + MAX_IMAGES
                    + " images and 3 MiB of them at most. Save the others to files.");
        }
        return new Outcome(reply.path("code").asInt(exit.code()), images);
    }

    private boolean isPng(String base64) {
        try {
            byte[] png = Base64.getDecoder().decode(base64);
            return base64.startsWith(PNG_IN_BASE64)
                    && bench.redactor.stream().allMatch(redactor -> Arrays.equals(redactor.redact(png), png));
        } catch (IllegalArgumentException e) {
            return false;
        }
    }

    private static JsonNode parse(String reply) {
        try {
            return JSON.readTree(reply);
        } catch (JacksonException e) {
            return JSON.missingNode();
        }
    }
}
