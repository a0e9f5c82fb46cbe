package dev.bulkhead.runtime.execution;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.util.List;

/** A program's two output streams, cleared of secrets, which share the room of one result. */
final class Transcript {
    private final int limit;
    private final Capture out;
    private final Capture err;

    /** Redaction comes before cutting, or a cut could leave half a secret standing. */
    final RedactingBuffer stdout;

    final RedactingBuffer stderr;

    Transcript(Workbench bench, String name) {
        limit = (int) bench.session.tool().limits().output().bytes();
        out = new Capture(bench.outputs, name + ".stdout", limit);
        err = new Capture(bench.outputs, name + ".stderr", limit);
        stdout = new RedactingBuffer(bench.redactor, out);
        stderr = new RedactingBuffer(bench.redactor, err);
    }

    boolean hasNews() {
        pass(false);
        return out.unreported() + err.unreported() > 0;
    }

    /** Standard output, then standard error. Each has half the room, and what the other leaves. */
    synchronized List<Executed.Output> take(boolean last) {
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

    void save(ObjectNode saved) throws IOException {
        pass(true);
        out.file();
        err.file();
        List<Executed.Output> rest = take(true);
        close();
        saved.put("stdout", rest.get(0).text()).put("stdoutBytes", rest.get(0).totalBytes());
        saved.put("stdoutFiled", rest.get(0).file().isPresent());
        saved.put("stderrFiled", rest.get(1).file().isPresent());
        saved.put("stderr", rest.get(1).text()).put("stderrBytes", rest.get(1).totalBytes());
    }

    void load(JsonNode saved) {
        out.continueFrom(
                saved.path("stdout").asText(),
                saved.path("stdoutBytes").asLong(),
                saved.path("stdoutFiled").asBoolean());
        err.continueFrom(
                saved.path("stderr").asText(),
                saved.path("stderrBytes").asLong(),
                saved.path("stderrFiled").asBoolean());
    }
}
