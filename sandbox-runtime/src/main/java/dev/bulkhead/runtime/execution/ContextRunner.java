package dev.bulkhead.runtime.execution;

import dev.bulkhead.runtime.execution.SavedExecutions.SavedContext;
import dev.bulkhead.runtime.guest.StreamingProcess;
import java.io.IOException;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Runs the {@linkplain Streamed.Cell cells} of one context, in a shell or an interpreter of its own. */
final class ContextRunner implements LanguageRunner {
    private final Language language;
    private final Shell shell;
    private final Optional<InterpreterRunner> interpreter;
    private final LanguageRunner runner;

    ContextRunner(ExecutionState state, GuestEnvironment environment, SavedContext saved, boolean copy) {
        language = saved.language();
        shell = new Shell(saved.shell());
        // A context keeps the variables that it started with.
        PolicyVariables none = new PolicyVariables(Map.of());
        interpreter = Stream.of(InterpreterProgram.PYTHON, InterpreterProgram.NODE)
                .filter(program -> program.language() == saved.language())
                .map(program ->
                        new InterpreterRunner(program.forCells(), state.session, environment, none, state.redactor))
                .findFirst();
        saved.interpreter().ifPresent(living -> interpreter.orElseThrow().load(living, copy));
        runner = interpreter.isPresent() ? interpreter.get() : new BashRunner(state.session, environment, none, shell);
    }

    SavedContext save() {
        return new SavedContext(language, interpreter.flatMap(InterpreterRunner::save), shell.state());
    }

    /** The process group of its interpreter. */
    Optional<String> group() {
        return interpreter.flatMap(InterpreterRunner::group);
    }

    @Override
    public Started start(CodeRequest code, Consumer<String> notes) throws IOException, InterruptedException {
        if (interpreter.isPresent()) {
            return runner.start(code, notes);
        }
        Map<String, String> own = ((Streamed.Cell) code.streamed().orElseThrow()).ownVariables();
        String source = own.isEmpty()
                ? code.source()
                : own.entrySet().stream()
                        .map(variable -> variable.getKey() + "=" + Shell.quote(variable.getValue()))
                        .collect(Collectors.joining(" ", "", " eval -- " + Shell.quote(code.source())));
        return runner.start(
                code.with(source, code.cwd().filter(first -> shell.state().isEmpty())), notes);
    }

    @Override
    public void resume(Started code) {
        runner.resume(code);
    }

    @Override
    public boolean canInterrupt(Started code) {
        return runner.canInterrupt(code);
    }

    @Override
    public Outcome conclude(Started code, StreamingProcess.Exit exit, Consumer<String> notes) {
        return runner.conclude(code, exit, notes);
    }

    @Override
    public void abandon(Started code) {
        runner.abandon(code);
    }
}
