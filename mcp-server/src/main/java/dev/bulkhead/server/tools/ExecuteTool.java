package dev.bulkhead.server.tools;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.tools.ToolPolicy;
import dev.bulkhead.policy.values.Durations;
import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.runtime.execution.CodeRequest;
import dev.bulkhead.runtime.execution.ExecutionReport;
import dev.bulkhead.runtime.execution.Language;
import dev.bulkhead.runtime.sandbox.SandboxTasks;
import dev.bulkhead.runtime.templates.TemplateStore;
import dev.bulkhead.server.protocol.ToolSpec;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

final class ExecuteTool implements ToolHandler {
    private static final Parameter CODE =
            Parameter.text("code", "The code to run.").asRequired();
    private static final Parameter LANGUAGE = Parameter.choice(
            "language",
            "Default: bash.",
            Stream.of(Language.values()).map(Language::id).toList());
    private static final Parameter STDIN = Parameter.text("stdin", "Standard input. Without it, input is closed.");
    private static final Parameter CWD = Parameter.text("cwd", "The folder to change to first.");
    private static final Parameter BACKGROUND = Parameter.flag(
            "background", "Return a job at once, with its input left open. Use this for servers and long work.");

    private static final Parameter TERMINAL = Parameter.flag(
            "terminal",
            "Run on a pseudo-terminal, for prompts, REPLs and editors. When the program waits for keys, you get its screen and a job to type into.");

    private final SandboxTasks tasks;
    private final ToolPolicy tool;
    private final boolean canInstall;
    private final String builds;
    private final String languages;
    private final Parameter timeout;

    ExecuteTool(SandboxTasks tasks, Policy policy, TemplateStore templates) {
        this.tasks = tasks;
        tool = policy.tool(ToolName.EXECUTE);
        languages = Languages.of(templates, tool.template());
        canInstall = policy.tool(ToolName.INSTALL_PACKAGE).enabled();
        builds = ToolDescriptions.builds(policy);
        timeout = Parameter.integer(
                "timeout_seconds",
                "When to stop the code. The default and the most is "
                        + Durations.format(tool.limits().timeout()) + ", or "
                        + Durations.format(tool.limits().backgroundTimeout()) + " in the background.");
    }

    @Override
    public List<Parameter> parameters() {
        return List.of(CODE, LANGUAGE, STDIN, CWD, timeout, BACKGROUND, TERMINAL, Parameter.SANDBOX);
    }

    @Override
    public ToolSpec spec() {
        String state = tool.ephemeral()
                ? "Each call gets a fresh VM."
                : "Variables, functions, shell options and the working folder last between calls of the same language.";
        String description = "Runs " + languages + " in a Linux " + ToolDescriptions.place(tool) + ". " + state
                + " Python and JavaScript show their last expression and allow top-level await. matplotlib figures and"
                + " PIL images come back as images. Code that runs for over 40 s goes on as a job, which one call of job with"
                + " until: end waits for. "
                + ToolDescriptions.folders(tool) + " " + ToolDescriptions.network(tool) + ToolDescriptions.secrets(tool)
                + ToolDescriptions.variables(tool)
                + (tool.packageCache()
                        ? " pip, uv and npm reach their registries through a cache, as in npm ci or uv sync." + builds
                        : "")
                + (canInstall ? " Get packages with install_package. " : " ") + ToolDescriptions.limits(tool);
        return new ToolSpec(
                "execute",
                "Run code",
                description,
                Parameter.schema(parameters()),
                false,
                true,
                false,
                !tool.egress().allow().isEmpty() || tool.packageCache());
    }

    @Override
    public ResultBuilder handle(ToolRequest call) throws InterruptedException {
        Arguments arguments = call.arguments();
        String source = arguments.text(CODE).orElseThrow();
        if (source.indexOf('\0') >= 0) {
            throw Arguments.invalid(
                    "code holds a NUL character, which no language here takes. Write it as an escape, such as \\0.");
        }
        boolean background = arguments.flag(BACKGROUND);
        Duration most =
                background ? tool.limits().backgroundTimeout() : tool.limits().timeout();
        CodeRequest code = new CodeRequest(
                source,
                arguments.choice(LANGUAGE, Language.class),
                arguments.text(STDIN),
                arguments.path(CWD),
                arguments
                        .integer(timeout, 1, most.toSeconds())
                        .map(Duration::ofSeconds)
                        .orElse(most),
                background,
                Optional.empty());
        return answer(tasks.execute(call.context(), arguments.flag(TERMINAL) ? code.onScreen() : code));
    }

    static ResultBuilder answer(ExecutionReport report) {
        ResultBuilder answer = new ResultBuilder();
        report.exitCode().ifPresent(code -> answer.put("exit_code", code));
        report.signal().ifPresent(signal -> answer.put("signal", signal));
        answer.put("stdout", report.stdout().text())
                .put("stderr", report.stderr().text())
                .put("timed_out", report.timedOut())
                .put("truncated", report.stdout().truncated() || report.stderr().truncated())
                .line(report.stdout().text())
                .line(
                        report.stderr().text().isEmpty()
                                ? ""
                                : "[stderr]\n" + report.stderr().text());
        report.exitCode()
                .ifPresent(code -> answer.line("[exit code " + code
                        + report.signal().map(signal -> ", killed by " + signal).orElse("") + "]"));
        describeCut(answer, "stdout", report.stdout());
        describeCut(answer, "stderr", report.stderr());
        if (report.stdout().lossy() || report.stderr().lossy()) {
            answer.put("lossy", true)
                    .note(
                            "Bytes that are not UTF-8 are shown as U+FFFD. For the exact bytes, pipe the output through base64.");
        }
        report.images().forEach(png -> answer.image("image/png", png));
        if (!report.images().isEmpty()) {
            answer.put("images", report.images().size());
        }
        answer.notes(report.notes());
        report.job().ifPresent(id -> {
            if (report.awaitsInput()) {
                answer.put("job", id).note("Still running as job " + id + ".");
            } else {
                JobTool.mention(answer, id);
            }
        });
        return answer;
    }

    private static void describeCut(ResultBuilder answer, String stream, ExecutionReport.Output output) {
        output.file()
                .ifPresent(file ->
                        answer.put(stream + "_bytes", output.totalBytes()).putFile(stream + "_file", file));
        output.file()
                .filter(file -> !output.truncated())
                .ifPresent(file -> answer.note("Part of " + stream
                        + " is left out, such as a progress bar's earlier states. All of it is in " + file + "."));
    }
}
