package dev.bulkhead.runtime.execution;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.util.List;

/** A program's two output streams, cleared of secrets, which share the room of one result. */
final class ProcessOutput {
    private final String name;
    private final int limit;
    private final OutputCapture out;
    private final OutputCapture err;

    /** Redaction comes before cutting, or a cut could leave half a secret standing. */
    final RedactingBuffer stdout;

    final RedactingBuffer stderr;

    ProcessOutput(ExecutionState state, String name) {
        this(state, name, Integer.MAX_VALUE);
    }

    private ProcessOutput(ExecutionState state, String name, int most) {
        this.name = name;
        limit = Math.min(most, (int) state.session.tool().limits().output().bytes());
        out = new OutputCapture(state.outputs, name + ".stdout", limit);
        err = new OutputCapture(state.outputs, name + ".stderr", limit);
        stdout = new RedactingBuffer(state.redactor, out);
        stderr = new RedactingBuffer(state.redactor, err);
    }

    /** What its files are named for. A copy of a job keeps the original's. */
    String name() {
        return name;
    }

    boolean hasNews() {
        pass(false);
        return out.unreported() + err.unreported() > 0;
    }

    /** Standard output, then standard error. Each has half the room, and what the other leaves. */
    synchronized List<ExecutionReport.Output> take(boolean last) {
        pass(last);
        int forErrors = (int) Math.min(err.unreported(), Math.max(limit / 2, limit - out.unreported()));
        return List.of(out.take(limit - forErrors, last), err.take(Math.max(forErrors, limit / 2), last));
    }

    private void pass(boolean all) {
        stdout.pass(all);
        stderr.pass(all);
    }

    void close() throws IOException {
        try (out;
                err) {
            pass(true);
        }
    }

    /** Hands all that has not been reported to the job that goes on after a pause. */
    synchronized void save(ObjectNode saved) throws IOException {
        pass(true);
        out.save(saved.put("outputLimit", limit).putObject("out"));
        err.save(saved.putObject("err"));
        take(true);
        close();
    }

    static ProcessOutput load(ExecutionState state, String name, JsonNode saved) throws IOException {
        ProcessOutput loaded =
                new ProcessOutput(state, name, saved.path("outputLimit").asInt(Integer.MAX_VALUE));
        if (saved.has("out")) {
            loaded.out.load(saved.path("out"));
            loaded.err.load(saved.path("err"));
        } else {
            loaded.out.continueFrom(
                    saved.path("stdout").asText(), saved.path("stdoutBytes").asLong());
            loaded.err.continueFrom(
                    saved.path("stderr").asText(), saved.path("stderrBytes").asLong());
        }
        return loaded;
    }
}
