package dev.bulkhead.runtime.execution;

import dev.bulkhead.runtime.guest.GuestCommand;
import dev.bulkhead.runtime.guest.StreamingProcess;
import dev.bulkhead.runtime.session.ToolSession;
import java.io.IOException;
import java.util.List;
import java.util.function.Consumer;

/** Runs the program of a custom tool, which has no source and leaves no state. */
record ProgramRunner(ToolSession session, GuestEnvironment environment) implements LanguageRunner {
    @Override
    public Started start(CodeRequest code, Consumer<String> notes) throws IOException, InterruptedException {
        GuestCommand command = code.launch().orElseThrow().command(environment, session.tool());
        return new Started(session.agent().start(command, code.takesInput()), false, "");
    }

    @Override
    public Outcome conclude(Started code, StreamingProcess.Exit exit, Consumer<String> notes) {
        return new Outcome(exit.code(), List.of());
    }
}
