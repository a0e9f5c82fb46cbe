package dev.bulkhead.server.e2b;

import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.runtime.execution.CodeRequest;
import dev.bulkhead.runtime.execution.ExecutionReport;
import dev.bulkhead.runtime.execution.Language;
import dev.bulkhead.runtime.execution.Streamed;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.sandbox.Sandboxes;
import dev.bulkhead.runtime.sandbox.StreamedJobs;
import dev.bulkhead.runtime.session.SandboxOptions;
import dev.bulkhead.server.e2b.E2bRecord.CodeContext;
import java.io.IOException;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The code interpreter: contexts, and cells that run in them. */
final class InterpreterRoutes {
    static final String EXECUTE = "/execute";

    private static final int MAX_CONTEXTS = 32;
    private static final Pattern ONE_CONTEXT = Pattern.compile("/contexts/([^/]+)(/restart)?");

    /** Each language has one, under its own name, for the cells that name none. */
    private static final List<CodeContext> USUAL = Stream.of(Language.PYTHON, Language.JAVASCRIPT, Language.BASH)
            .map(language -> new CodeContext(language.id(), language, SandboxOptions.HOME.toString()))
            .toList();

    private final Sandboxes sandboxes;
    private final StreamedJobs jobs;
    private final E2bDoors doors;
    private final E2bRecords records;

    InterpreterRoutes(Sandboxes sandboxes, E2bDoors doors, E2bRecords records) {
        this.sandboxes = sandboxes;
        this.doors = doors;
        this.records = records;
        jobs = sandboxes.streamedJobs();
    }

    E2bReply serve(Visit visit, E2bRequest request) throws InterruptedException {
        Matcher one = ONE_CONTEXT.matcher(request.path());
        if (one.matches() && request.method().equals(one.group(2) == null ? "DELETE" : "POST")) {
            end(visit, find(visit, one.group(1)), one.group(2) == null);
            return E2bReply.empty();
        }
        return switch (request.method() + " " + request.path()) {
            case "GET /health" -> E2bReply.json(200, "OK");
            case "POST " + EXECUTE -> execute(visit, request);
            case "GET /contexts" ->
                E2bReply.json(
                        200,
                        doors.asExecute(
                                visit.bearer(),
                                "context",
                                Map.of(),
                                call -> contextsOf(visit)
                                        .map(InterpreterRoutes::fields)
                                        .toList()));
            case "POST /contexts" -> E2bReply.json(200, fields(create(visit, request.json())));
            default -> throw new E2bRefusal(404, "A sandbox's interpreter has /execute and /contexts.");
        };
    }

    private static Stream<CodeContext> contextsOf(Visit visit) {
        return Stream.concat(USUAL.stream(), visit.sandbox().record().contexts().stream());
    }

    private static CodeContext find(Visit visit, String id) {
        return contextsOf(visit)
                .filter(context -> context.id().equals(id))
                .findFirst()
                .orElseThrow(() -> new E2bRefusal(404, "This sandbox has no such context."));
    }

    private static Map<String, String> fields(CodeContext context) {
        return Map.of("id", context.id(), "language", context.language().id(), "cwd", context.cwd());
    }

    private static Language language(String name) {
        return switch (name.strip().toLowerCase(Locale.ROOT)) {
            case "", "python" -> Language.PYTHON;
            case "javascript", "js" -> Language.JAVASCRIPT;
            case "bash" -> Language.BASH;
            default ->
                throw E2bRefusal.invalid(
                        "The interpreter's languages are python, javascript and bash. Run another with commands.run, from a template that has it.");
        };
    }

    private CodeContext create(Visit visit, JsonFields request) throws InterruptedException {
        CodeContext context = new CodeContext(
                UUID.randomUUID().toString(),
                language(request.text("language")),
                GuestAccount.USER.resolve(request.text("cwd")).toString());
        return doors.asExecute(visit.bearer(), "context", Map.of(), call -> {
            records.update(visit.sandbox(), record -> {
                if (record.contexts().size() >= MAX_CONTEXTS) {
                    throw new Fault(
                            Fault.Code.LIMIT_REACHED,
                            "A sandbox has " + MAX_CONTEXTS + " contexts at most. Remove one first.");
                }
                return record.withContexts(Stream.concat(record.contexts().stream(), Stream.of(context))
                        .toList());
            });
            try {
                // An empty cell starts it, and so finds a wrong folder or a missing language now.
                if (jobs.run(call.context(), cellOf(visit, context, "", Map.of()), CallerOutput.unread())
                                .exitCode()
                                .orElse(1)
                        != 0) {
                    throw new Fault(
                            Fault.Code.INVALID_ARGUMENT,
                            "The context could not start in " + context.cwd() + ". Make that folder first.");
                }
            } catch (Fault fault) {
                remove(visit, context);
                jobs.endContext(call.context(), context.id());
                throw fault;
            }
            return context;
        });
    }

    private void remove(Visit visit, CodeContext context) throws IOException {
        records.update(
                visit.sandbox(),
                record -> record.withContexts(record.contexts().stream()
                        .filter(other -> !other.equals(context))
                        .toList()));
    }

    private CodeRequest cellOf(Visit visit, CodeContext context, String source, Map<String, String> ownVariables) {
        return new CodeRequest(
                source,
                context.language(),
                Optional.empty(),
                Optional.of(GuestPath.parse(context.cwd())),
                sandboxes
                        .policy(visit.identity().caller().tenant())
                        .tool(ToolName.EXECUTE)
                        .limits()
                        .timeout(),
                false,
                Optional.empty(),
                Optional.empty(),
                Optional.of(new Streamed.Cell(
                        context.id(), visit.sandbox().record().origin().variables(), ownVariables)));
    }

    private void end(Visit visit, CodeContext context, boolean forGood) throws InterruptedException {
        doors.asExecute(visit.bearer(), "context", Map.of(), call -> {
            if (forGood) {
                remove(visit, context);
            }
            jobs.endContext(call.context(), context.id());
            visit.sandbox().cells.remove(context.id());
            return true;
        });
    }

    private E2bReply execute(Visit visit, E2bRequest request) throws InterruptedException {
        JsonFields cell = request.json();
        if (cell.has("context_id") && cell.has("language")) {
            throw E2bRefusal.invalid("Give a context or a language, and not both.");
        }
        CodeContext context = find(
                visit,
                cell.has("context_id")
                        ? cell.text("context_id")
                        : language(cell.text("language")).id());
        CodeRequest code = cellOf(visit, context, cell.text("code"), cell.variables("env_vars"));
        CellQueue queue = visit.sandbox().cells.computeIfAbsent(context.id(), id -> new CellQueue());
        int number = queue.enter(request::isOpen).orElseThrow(E2bRefusal::notRunning);
        CellOutput output = new CellOutput(request, context.language(), number);
        try {
            if (!visit.sandbox().isRunning()) {
                throw E2bRefusal.notRunning();
            }
            ExecutionReport report = doors.run(
                    visit.bearer(),
                    Map.of("code", code.source(), "language", context.language().id()),
                    Map.of(),
                    output::startOfOutput,
                    call -> output.conclude(jobs.run(call.context(), code, output), call.redaction()));
            if (report.exitCode().orElse(1) != 0 && !visit.sandbox().isRunning()) {
                // The SDKs learn of this from a stream that breaks off.
                throw E2bRefusal.notRunning();
            }
        } catch (Fault fault) {
            if (!request.hasBegunAnswer() || !visit.sandbox().isRunning()) {
                throw fault;
            }
            output.fail("UnexpectedEndOfExecution", fault.getMessage(), "");
        } finally {
            queue.leave();
        }
        return output.end();
    }
}
