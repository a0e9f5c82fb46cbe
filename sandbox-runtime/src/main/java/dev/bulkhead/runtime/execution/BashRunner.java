package dev.bulkhead.runtime.execution;

import dev.bulkhead.runtime.guest.StreamingProcess;
import dev.bulkhead.runtime.session.ToolSession;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** Starts a new bash for each call, from the {@link Shell}'s state. */
record BashRunner(ToolSession session, GuestEnvironment environment, PolicyVariables variables, Shell shell)
        implements LanguageRunner {
    @Override
    public Started start(CodeRequest code, Consumer<String> notes) throws IOException, InterruptedException {
        Map<String, String> granted = environment.granted();
        Shell.Launch launch =
                shell.launch(code, environment.defaults(), granted, variables, GuestEnvironment.user(session.tool()));
        return new Started(
                session.agent().start(launch.command(), code.takesInput()), !code.background(), launch.version());
    }

    @Override
    public Outcome conclude(Started code, StreamingProcess.Exit exit, Consumer<String> notes) {
        shell.conclude(code.stateVersion(), code.lasting(), exit.code(), exit.reply(), notes);
        return new Outcome(exit.code(), List.of());
    }
}
