package dev.bulkhead.server.tools;

import com.fasterxml.jackson.core.JacksonException;
import com.fasterxml.jackson.core.JsonGenerator;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.tools.CustomTool;
import dev.bulkhead.policy.tools.ToolArgument;
import dev.bulkhead.policy.tools.ToolPolicy;
import dev.bulkhead.runtime.execution.CodeRequest;
import dev.bulkhead.runtime.execution.ProgramLaunch;
import dev.bulkhead.runtime.sandbox.SandboxTasks;
import dev.bulkhead.server.protocol.ToolSpec;
import java.io.IOException;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** An entry of {@code custom-tools}. */
final class CustomToolHandler implements ToolHandler {
    private static final ObjectMapper JSON = new ObjectMapper()
            .enable(DeserializationFeature.FAIL_ON_TRAILING_TOKENS)
            .enable(JsonGenerator.Feature.WRITE_BIGDECIMAL_AS_PLAIN);

    private final SandboxTasks tasks;
    private final CustomTool tool;
    private final ToolPolicy rights;

    CustomToolHandler(SandboxTasks tasks, Policy policy, CustomTool tool) {
        this.tasks = tasks;
        this.tool = tool;
        rights = policy.tool(tool.name());
    }

    /** Only their names count here. {@link CustomTool#invoke} checks the values. */
    @Override
    public List<Parameter> parameters() {
        return Stream.concat(
                        tool.arguments().stream()
                                .map(argument -> Parameter.text(argument.name(), argument.description())),
                        Stream.of(Parameter.SANDBOX))
                .toList();
    }

    @Override
    public ToolSpec spec() {
        Map<String, Object> properties = new LinkedHashMap<>();
        tool.arguments().forEach(argument -> properties.put(argument.name(), argument.schema()));
        properties.put(Parameter.SANDBOX.name(), Parameter.SANDBOX.property());
        Map<String, Object> schema = Parameter.schema(List.of());
        schema.put("properties", properties);
        schema.put(
                "required",
                tool.arguments().stream()
                        .filter(ToolArgument::required)
                        .map(ToolArgument::name)
                        .toList());
        return new ToolSpec(
                tool.name().id(),
                tool.name().id(),
                tool.description() + "\n\nEach call runs in a fresh microVM. " + ToolDescriptions.folders(rights) + " "
                        + ToolDescriptions.network(rights),
                schema,
                tool.readOnly(),
                !tool.readOnly(),
                false,
                !rights.egress().allow().isEmpty());
    }

    @Override
    public ResultBuilder handle(ToolRequest call) throws IOException, InterruptedException {
        Map<String, Object> given = new HashMap<>(call.arguments().given());
        for (ToolArgument argument : tool.arguments()) {
            if (argument.array() && given.get(argument.name()) instanceof String text && !text.isEmpty()) {
                given.put(argument.name(), asList(text));
            }
        }
        CustomTool.Invocation invocation;
        try {
            invocation = tool.invoke(given);
        } catch (IllegalArgumentException e) {
            throw Arguments.invalid(String.valueOf(e.getMessage()));
        }
        Optional<String> stdin =
                tool.jsonInput() ? Optional.of(JSON.writeValueAsString(invocation.values()) + "\n") : Optional.empty();
        ProgramLaunch launch = new ProgramLaunch(tool.name(), tool.program(), invocation.argv());
        return ExecuteTool.answer(tasks.execute(
                call.context(), CodeRequest.of(launch, stdin, rights.limits().timeout())));
    }

    /** A terminal sends a single item bare, and some clients send an array as its JSON. */
    private static Object asList(String text) {
        try {
            return text.strip().startsWith("[") ? JSON.readValue(text, List.class) : List.of(text);
        } catch (JacksonException e) {
            return text;
        }
    }
}
