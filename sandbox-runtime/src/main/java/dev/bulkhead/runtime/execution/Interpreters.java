package dev.bulkhead.runtime.execution;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.runtime.guest.Agent;
import dev.bulkhead.runtime.guest.GuestCommand;
import dev.bulkhead.runtime.guest.GuestProcess;
import dev.bulkhead.runtime.host.Resources;
import dev.bulkhead.runtime.host.OutputTail;
import dev.bulkhead.runtime.templates.Template;
import java.io.IOException;
import java.util.EnumMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.stream.Collectors;

/**
 * The Python and Node processes that keep their variables between calls. A call that finds its
 * interpreter busy, or runs in the background, gets a new one for itself alone.
 */
final class Interpreters {
    private static final List<String> PYTHON_FILES =
            List.of("driver.py", "magics.py", "spawn_parent.py", "spawn_child.py");

    /** Leaves no name behind in the user's module. */
    private static final String PYTHON_LOADER = "(lambda driver, *extras: exec(compile(driver, '<driver>', 'exec'),"
            + " {'extras': extras}))(*open(3, encoding='utf-8').read().split('\\0'))";

    private final Agent agent;
    private final Map<Language, String> groups = new EnumMap<>(Language.class);
    private final Set<Language> busy = new HashSet<>();
    private final Set<Language> copied = new HashSet<>();

    Interpreters(Agent agent) {
        this.agent = agent;
    }

    /** Returns whether the caller now has the lasting interpreter of this language. */
    synchronized boolean claim(Language language) {
        return busy.add(language);
    }

    synchronized void release(Language language, Optional<String> livingGroup) {
        busy.remove(language);
        groups.remove(language);
        livingGroup.ifPresent(group -> groups.put(language, group));
    }

    synchronized Optional<String> group(Language language) {
        return Optional.ofNullable(groups.get(language));
    }

    synchronized boolean isInterpreter(String group) {
        return groups.containsValue(group);
    }

    /** Returns once the interpreter has answered, so that starting it does not count against a time-out. */
    String start(Language language, Template template, Map<String, String> environment, int user)
            throws IOException, InterruptedException {
        GuestCommand command = language == Language.PYTHON
                ? new GuestCommand(
                        List.of(template.interpreter("python3"), "-c", PYTHON_LOADER),
                        environment,
                        user,
                        PYTHON_FILES.stream()
                                .map(name -> Resources.text(Interpreters.class, name))
                                .collect(Collectors.joining("\0")))
                : new GuestCommand(
                        List.of(
                                template.interpreter("node"),
                                "-e",
                                "new Function('require', fs.readFileSync(3, 'utf8'))(require)"),
                        environment,
                        user,
                        Resources.text(Interpreters.class, "driver.js"));
        String group = agent.startResident(command);
        try (GuestProcess greeting = agent.ask(group, "{}\n", Optional.empty())) {
            OutputTail ignored = new OutputTail(1);
            greeting.awaitBriefly(ignored, ignored);
        }
        return group;
    }

    /** A lasting interpreter lives on after the code. Any other ends with it. */
    GuestProcess ask(
            String group, CodeRequest code, Map<String, String> granted, PolicyVariables.Changes changes, boolean lasting)
            throws IOException, InterruptedException {
        Optional<String> stdin =
                code.takesInput() ? Optional.of("/run/bulkhead/stdin-" + UUID.randomUUID()) : Optional.empty();
        ObjectNode request = JsonNodeFactory.instance
                .objectNode()
                .put("code", code.source())
                .put("cwd", code.cwd().map(GuestPath::toString).orElse(null))
                .put("stdin", stdin.orElse("/dev/null"))
                .put("last", !lasting)
                .put("reseed", lasting && wasCopied(code.language()));
        changes.set().forEach(request.putObject("env")::put);
        granted.forEach(request.withObjectProperty("env")::put);
        changes.unset().forEach(request.putArray("unset")::add);
        return agent.ask(group, request + "\n", stdin);
    }

    private synchronized boolean wasCopied(Language language) {
        return copied.remove(language);
    }

    synchronized void save(ObjectNode saved) {
        groups.forEach((language, group) ->
                saved.putObject(language.name()).put("group", group).put("copied", copied.contains(language)));
    }

    /** The random generator of a {@code copy} must not repeat the original's. */
    synchronized void load(JsonNode saved, boolean copy) {
        saved.properties().forEach(entry -> {
            Language language = Language.valueOf(entry.getKey());
            groups.put(language, entry.getValue().path("group").asText());
            if (copy || entry.getValue().path("copied").asBoolean()) {
                copied.add(language);
            }
        });
    }
}
