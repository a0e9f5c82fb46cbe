package dev.bulkhead.server.tools;

import dev.bulkhead.runtime.sandbox.Address;
import dev.bulkhead.runtime.sandbox.Errand;
import dev.bulkhead.runtime.sandbox.Sandboxes;
import dev.bulkhead.server.hosted.HostedTool;
import dev.bulkhead.server.hosted.Relayed;
import dev.bulkhead.server.protocol.ToolSpec;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** One tool of a hosted server. Its arguments are the server's to check. */
final class HostedToolHandler implements Handler {
    private final Sandboxes sandboxes;
    private final HostedTool tool;

    HostedToolHandler(Sandboxes sandboxes, HostedTool tool) {
        this.sandboxes = sandboxes;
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
    public Answer handle(Call call) throws InterruptedException {
        Map<String, Object> arguments = new LinkedHashMap<>(call.arguments().given());
        parameters().forEach(own -> arguments.remove(own.name()));
        // A job needs a home even if its server lives in no sandbox.
        Errand errand = parameters().isEmpty()
                ? call.errandTo(new Address(call.owner(), call.naming().forDefault()))
                : call.errand();
        return answer(tool.call(sandboxes, errand, arguments, call.trace()));
    }

    static Answer answer(Relayed report) {
        if (report.result().isPresent()) {
            return Answer.relaying(report.result().get());
        }
        Answer answer = new Answer();
        if (!report.status().isEmpty()) {
            answer.put("progress", report.status()).line(report.status());
        }
        JobTool.mention(answer, report.job().orElseThrow());
        return answer;
    }
}
