package dev.bulkhead.server.tools;

import dev.bulkhead.runtime.execution.ExecutionReport;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.jobs.Task;
import dev.bulkhead.runtime.packages.InstallReport;
import dev.bulkhead.runtime.sandbox.CallContext;
import dev.bulkhead.runtime.sandbox.JobCalls;
import dev.bulkhead.runtime.sandbox.store.SandboxAddress;
import dev.bulkhead.server.hosted.HostedCallReport;
import dev.bulkhead.server.protocol.ToolSpec;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;

final class JobTool implements ToolHandler {
    private static final Parameter ID =
            Parameter.text("id", "The job that a call returned.").asRequired();
    private static final Parameter ACTION =
            Parameter.choice("action", "Default: wait.", List.of("wait", "input", "kill"));
    private static final Parameter INPUT = Parameter.text(
            "input",
            "For the action input: text for the job to read, with its newline. Empty text closes the input. A terminal"
                    + " takes control characters as keys, such as U+0003 for Ctrl-C and U+001B for Esc.");

    private static final Parameter UNTIL = Parameter.choice(
            "until",
            "What to wait for. Default: output. Use end for installs, builds and tests.",
            List.of("output", "end"));

    private final JobCalls jobs;

    JobTool(JobCalls jobs) {
        this.jobs = jobs;
    }

    static void mention(ResultBuilder answer, String id) {
        answer.put("job", id)
                .note("Still running as job " + id
                        + ". Call job with until: end to wait for its result, or without that to see new output.");
    }

    static boolean isWait(Map<String, Object> arguments) {
        try {
            return Arguments.unchecked(arguments).choice(ACTION).equals("wait");
        } catch (Fault invalid) {
            return false;
        }
    }

    @Override
    public List<Parameter> parameters() {
        return List.of(ID, ACTION, UNTIL, INPUT);
    }

    @Override
    public ToolSpec spec() {
        return new ToolSpec(
                "job",
                "Follow a job",
                "Follows work that is still running. wait with until: end returns when the job ends, so long work needs"
                        + " no polling. Otherwise wait also returns on new output, or after 35 s."
                        + " input sends it text. kill ends it with all that it started. The result is like that of the tool"
                        + " that started the job, with only the output that is new.",
                Parameter.schema(parameters()),
                false,
                true,
                false,
                false);
    }

    @Override
    public Optional<SandboxAddress> sandboxOf(ToolRequest call) throws IOException {
        return jobs.homeOf(call.owner(), call.arguments().word(ID).orElseThrow().strip());
    }

    @Override
    public ResultBuilder handle(ToolRequest call) throws IOException, InterruptedException {
        String id = call.arguments().word(ID).orElseThrow().strip();
        String action = call.arguments().choice(ACTION);
        if (!action.equals("input") && call.arguments().word(INPUT).isPresent()) {
            throw Arguments.invalid("input goes only with the action input. Add action: input.");
        }
        boolean untilEnd = call.arguments().choice(UNTIL).equals("end");
        CallContext context = call.errandTo(sandboxOf(call).orElseThrow(JobCalls::noSuchJob));
        Task.Report report =
                switch (action) {
                    case "kill" -> jobs.kill(context, id);
                    case "input" ->
                        jobs.input(
                                context,
                                id,
                                call.arguments()
                                        .text(INPUT)
                                        .orElseThrow(
                                                () -> Arguments.invalid(
                                                        "The action input needs the argument input. Empty text closes the job's input.")),
                                untilEnd ? Optional.of(call.patience()) : Optional.empty());
                    default -> untilEnd ? jobs.awaitEnd(context, id, call.patience()) : jobs.await(context, id);
                };
        if (report instanceof HostedCallReport relayed) {
            return HostedToolHandler.answer(relayed);
        }
        return report instanceof ExecutionReport executed
                ? ExecuteTool.answer(executed)
                : InstallPackageTool.answer((InstallReport) report);
    }
}
