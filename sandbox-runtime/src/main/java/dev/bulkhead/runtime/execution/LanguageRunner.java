package dev.bulkhead.runtime.execution;

import dev.bulkhead.runtime.guest.StreamingProcess;
import java.io.IOException;
import java.util.List;
import java.util.function.Consumer;

/** Runs one language's code in one VM, and keeps what that language remembers between calls. */
interface LanguageRunner {
    /**
     * Code that has been started.
     *
     * @param lasting whether what it leaves behind is kept for later calls
     * @param stateVersion the version of the state that it started from, if the runner tells versions apart
     */
    record Started(StreamingProcess process, boolean lasting, String stateVersion) {}

    /** How code ended. {@code images} are PNG files in base64. */
    record Outcome(int exitCode, List<String> images) {}

    Started start(CodeRequest code, Consumer<String> notes) throws IOException, InterruptedException;

    /** For code that was started before its VM was paused. */
    default void resume(Started code) {}

    /** Whether an interrupt can stop the code and leave its state whole. */
    default boolean canInterrupt(Started code) {
        return false;
    }

    /** Keeps the state that the code left. */
    Outcome conclude(Started code, StreamingProcess.Exit exit, Consumer<String> notes);

    /** In place of {@link #conclude}, when nothing is known of how the code ended. */
    default void abandon(Started code) {}
}
