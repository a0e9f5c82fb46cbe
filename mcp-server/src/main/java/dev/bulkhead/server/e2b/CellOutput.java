package dev.bulkhead.server.e2b;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JacksonException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.bulkhead.runtime.execution.ExecutionReport;
import dev.bulkhead.runtime.execution.Language;
import dev.bulkhead.runtime.host.JsonRecords;
import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.runtime.secrets.Redaction;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.CharsetDecoder;
import java.nio.charset.CodingErrorAction;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;

/** A cell's output, results and error, as one JSON object to a line. */
final class CellOutput extends CallerOutput {
    private static final String TYPE = "application/x-ndjson";
    private static final List<String> TEXT_FORMS =
            List.of("text", "html", "markdown", "svg", "png", "jpeg", "pdf", "latex", "javascript");
    private static final List<String> DATA_FORMS = List.of("json", "data", "chart", "extra");
    private static final Duration LINE_PATIENCE = Duration.ofMillis(50);
    private static final int LONGEST_HELD = 64 << 10;

    private final E2bRequest request;
    private final Language language;
    private final int number;
    private final Lines stdout = new Lines("stdout");
    private final Lines stderr = new Lines("stderr");
    private final StringBuilder last = new StringBuilder();

    CellOutput(E2bRequest request, Language language, int number) {
        this.language = language;
        this.request = request;
        this.number = number;
    }

    @Override
    public void started(int pid) {
        request.send(
                TYPE,
                line("number_of_executions", object().put("execution_count", number))
                        .getBytes(UTF_8));
    }

    @Override
    void send(boolean isError, byte[] data) {
        (isError ? stderr : stdout).add(data);
    }

    @Override
    public void setHurried(boolean hurried) {
        request.setHurried(hurried);
    }

    @Override
    public boolean stays() {
        return request.isOpen();
    }

    /** Reads the driver's reply, of which only the known fields are passed on. */
    ExecutionReport conclude(ExecutionReport report, Redaction redaction) {
        stdout.pass(true);
        stderr.pass(true);
        String notes = notesOf(report, redaction);
        if (!notes.isEmpty()) {
            last.append(textLine("stderr", notes));
        }
        JsonNode reply = RedactedJson.of(parse(reply()), redaction);
        for (JsonNode given : reply.path("results")) {
            ObjectNode result =
                    object().put("is_main_result", given.path("is_main_result").asBoolean());
            TEXT_FORMS.stream()
                    .filter(form -> given.path(form).isTextual())
                    .forEach(form -> result.set(form, given.get(form)));
            DATA_FORMS.stream()
                    .filter(form -> given.path(form).isContainerNode())
                    .forEach(form -> result.set(form, given.get(form)));
            last.append(line("result", result));
        }
        JsonNode error = reply.path("error");
        if (report.timedOut()) {
            fail(
                    "TimeoutError",
                    "The code was stopped at the policy's limits.timeout.",
                    error.path("traceback").asText());
        } else if (error.isObject()) {
            fail(
                    error.path("name").asText(),
                    error.path("value").asText(),
                    error.path("traceback").asText());
        } else if (report.exitCode().isEmpty()) {
            fail("UnexpectedEndOfExecution", "The sandbox was paused while the code ran.", "");
        } else if (language != Language.BASH && !reply.has("code")) {
            fail("UnexpectedEndOfExecution", "The interpreter ended, or the cell's results took over 16 MiB.", notes);
        } else if (language != Language.PYTHON && report.exitCode().getAsInt() != 0) {
            // In Python, a !command that fails is no error of the cell's.
            fail("ExitCode", Integer.toString(report.exitCode().getAsInt()), notes);
        }
        return report;
    }

    private static JsonNode parse(String reply) {
        try {
            return JsonRecords.MAPPER.readTree(reply.startsWith("{") ? reply : "{}");
        } catch (JacksonException e) {
            return object();
        }
    }

    void fail(String name, String value, String traceback) {
        last.append(line("error", object().put("name", name).put("value", value).put("traceback", traceback)));
    }

    E2bReply end() {
        return request.end(TYPE, (last + line("end_of_execution", object())).getBytes(UTF_8));
    }

    private static ObjectNode object() {
        return JsonNodeFactory.instance.objectNode();
    }

    private static String textLine(String type, String text) {
        return line(
                type,
                object().put("text", text).put("timestamp", ChronoUnit.NANOS.between(Instant.EPOCH, Instant.now())));
    }

    /** Python's SDK also ends a line at these three, which JSON lets stand in a string. */
    private static String line(String type, ObjectNode fields) {
        return fields.put("type", type)
                        .toString()
                        .replace("\u0085", "\\u0085")
                        .replace("\u2028", "\\u2028")
                        .replace("\u2029", "\\u2029")
                + "\n";
    }

    /** One stream as text. Programs take each message for whole lines, so the start of a line waits a moment for its end. */
    private final class Lines {
        private final String type;
        private final CharsetDecoder decoder = UTF_8.newDecoder().onMalformedInput(CodingErrorAction.REPLACE);
        private final StringBuilder held = new StringBuilder();
        private ByteBuffer undecoded = ByteBuffer.allocate(0);
        private Future<?> timer = CompletableFuture.completedFuture(true);

        Lines(String type) {
            this.type = type;
        }

        synchronized void add(byte[] data) {
            undecoded = ByteBuffer.allocate(undecoded.remaining() + data.length)
                    .put(undecoded)
                    .put(data)
                    .flip();
            CharBuffer text = CharBuffer.allocate(undecoded.remaining());
            decoder.decode(undecoded, text, false);
            held.append(text.flip());
            pass(held.length() > LONGEST_HELD);
            if (!held.isEmpty() && timer.isDone()) {
                timer = Threads.after("e2b-cell-output", LINE_PATIENCE, () -> pass(true));
            }
        }

        synchronized void pass(boolean all) {
            int end = all ? held.length() : held.lastIndexOf("\n") + 1;
            if (end > 0) {
                timer.cancel(false);
                request.send(TYPE, textLine(type, held.substring(0, end)).getBytes(UTF_8));
                held.delete(0, end);
            }
        }
    }
}
