package dev.bulkhead.runtime.execution;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonInclude.Include;
import com.fasterxml.jackson.annotation.JsonUnwrapped;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.Set;

/**
 * An {@link ExecutionState} as a paused VM's session.json holds it. The components' names are those of the file.
 *
 * @param variables what each lasting interpreter has been given of the policy's environment
 * @param tokens the process groups of each stored token
 */
@SuppressWarnings("ArrayRecordComponent") // They are stored, and never compared.
public record SavedExecutions(
        List<SavedJob> jobs,
        Map<Language, SavedInterpreter> interpreters,
        Map<Language, Map<String, String>> variables,
        Map<String, Set<String>> tokens,
        String shell,
        @JsonInclude(Include.NON_EMPTY) Map<String, SavedContext> contexts) {

    public List<String> jobIds() {
        return jobs.stream().map(SavedJob::id).toList();
    }

    record SavedInterpreter(String group, boolean copied) {}

    record SavedContext(Language language, Optional<SavedInterpreter> interpreter, String shell) {}

    /** The first release stored no {@code timeoutMillis}. {@code screen} draws the terminal again, if the job has one. */
    record SavedJob(
            String id,
            String call,
            String token,
            OptionalLong timeoutMillis,
            long millisLeft,
            String group,
            Language language,
            boolean lasting,
            String shell,
            boolean inputOpen,
            long inputSent,
            @JsonUnwrapped SavedOutput streams,
            List<String> notes,
            Optional<String> screen,
            Optional<StreamedJob> streamed) {}

    /** In place of the limit, {@code out} and {@code err}, the first release stored the text of the next report. */
    record SavedOutput(
            String output,
            OptionalInt outputLimit,
            Optional<SavedStream> out,
            Optional<SavedStream> err,
            @JsonInclude(Include.NON_DEFAULT) String stdout,
            @JsonInclude(Include.NON_DEFAULT) long stdoutBytes,
            @JsonInclude(Include.NON_DEFAULT) String stderr,
            @JsonInclude(Include.NON_DEFAULT) long stderrBytes) {}

    record SavedStream(
            byte[] head,
            byte[] tail,
            long unreported,
            long total,
            long filed,
            @JsonInclude(Include.ALWAYS) Optional<String> fileProblem,
            @JsonUnwrapped SavedLine held) {}

    record SavedLine(
            byte[] line, int states, int stateBytes, boolean afterReturn, boolean partlyPassed, boolean dropped) {}
}
