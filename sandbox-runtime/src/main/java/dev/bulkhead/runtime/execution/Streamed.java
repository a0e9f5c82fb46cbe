package dev.bulkhead.runtime.execution;

import java.util.List;
import java.util.Map;

/** The kinds of code whose output goes to {@link LiveOutputs}. */
public sealed interface Streamed {
    /** Laid over those that all code starts with. */
    Map<String, String> variables();

    /**
     * A program that starts from no state and leaves none.
     *
     * @param argv empty for the request's source, which is then run as by a login shell
     * @param label what its starter wants to know of it later
     */
    record Command(List<String> argv, Map<String, String> variables, boolean asRoot, String label) implements Streamed {
        /** Its reply if it was not run, since its folder cannot be entered. */
        public static final String NO_FOLDER = "no folder";
    }

    /**
     * Code for a context, which keeps its variables apart from all others'. The request's folder and {@code variables}
     * count only where the context starts.
     *
     * @param ownVariables hold for this cell alone
     */
    record Cell(String context, Map<String, String> variables, Map<String, String> ownVariables) implements Streamed {}
}
