package dev.bulkhead.server.tools;

import dev.bulkhead.runtime.sandbox.CallContext;
import dev.bulkhead.runtime.sandbox.SandboxTasks;
import dev.bulkhead.runtime.sandbox.store.SandboxAddress;
import dev.bulkhead.server.hosted.HostedCallReport;
import dev.bulkhead.server.hosted.HostedTool;
import dev.bulkhead.server.protocol.ToolSpec;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** One tool of a hosted server. Its arguments are the server's to check. */
final class HostedToolHandler implements ToolHandler {
    private final SandboxTasks tasks;
    private final HostedTool tool;

    HostedToolHandler(SandboxTasks tasks, HostedTool tool) {
        this.tasks = tasks;
        this.tool = tool;
    }

    /** A tool with an argument {@code sandbox} of its own keeps it, and is served by the default sandbox. */
    @Override
    public List<Parameter> parameters() {
        return tool.livesInSandboxes() && !tool.declares(Parameter.SANDBOX.name())
                ? List.of(Parameter.SANDBOX)
                : List.of();
    }

    @Override
    public Arguments arguments(Map<String, Object> given) {
        return Arguments.unchecked(given);
    }

    @Override
    public ToolSpec spec() {
        return tool.spec(parameters().stream().collect(Collectors.toMap(Parameter::name, Parameter::property)));
    }

    @Override
    public ResultBuilder handle(ToolRequest call) throws InterruptedException {
        Map<String, Object> arguments = new LinkedHashMap<>(call.arguments().given());
        parameters().forEach(own -> arguments.remove(own.name()));
        // A job needs a home even if its server lives in no sandbox.
        CallContext context = parameters().isEmpty()
                ? call.errandTo(new SandboxAddress(call.owner(), call.naming().forDefault()))
                : call.context();
        return answer(tool.call(tasks, context, arguments, call.trace()));
    }

    static ResultBuilder answer(HostedCallReport report) {
        if (report.result().isPresent()) {
            return ResultBuilder.relaying(report.result().get());
        }
        ResultBuilder answer = new ResultBuilder();
        if (!report.status().isEmpty()) {
            answer.put("progress", report.status()).line(report.status());
        }
        JobTool.mention(answer, report.job().orElseThrow());
        return answer;
    }
}
