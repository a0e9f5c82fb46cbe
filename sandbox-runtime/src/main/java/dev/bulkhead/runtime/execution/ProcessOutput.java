package dev.bulkhead.runtime.execution;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.util.List;

/** A program's two output streams, cleared of secrets, which share the room of one result. */
final class ProcessOutput {
    private final int limit;
    private final OutputCapture out;
    private final OutputCapture err;

    /** Redaction comes before cutting, or a cut could leave half a secret standing. */
    final RedactingBuffer stdout;

    final RedactingBuffer stderr;

    ProcessOutput(ExecutionState bench, String name) {
        this(bench, name, Integer.MAX_VALUE);
    }

    private ProcessOutput(ExecutionState bench, String name, int most) {
        limit = Math.min(most, (int) bench.session.tool().limits().output().bytes());
        out = new OutputCapture(bench.outputs, name + ".stdout", limit);
        err = new OutputCapture(bench.outputs, name + ".stderr", limit);
        stdout = new RedactingBuffer(bench.redactor, out);
        stderr = new RedactingBuffer(bench.redactor, err);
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

    static ProcessOutput load(ExecutionState bench, String name, JsonNode saved) throws IOException {
        ProcessOutput loaded =
                new ProcessOutput(bench, name, saved.path("outputLimit").asInt(Integer.MAX_VALUE));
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
