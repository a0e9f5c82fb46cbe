package dev.bulkhead.server.tools;

import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.server.protocol.ToolResult;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;

/** A result in the making. Clients show either its text or its fields, so each must tell everything. */
final class ResultBuilder {
    private final StringBuilder text = new StringBuilder();
    private final Map<String, Object> fields = new LinkedHashMap<>();
    private final List<String> notes = new ArrayList<>();
    private final List<ToolResult.Image> images = new ArrayList<>();
    private final List<GuestPath> files = new ArrayList<>();
    private boolean error;
    private Optional<ToolResult> relayed = Optional.empty();

    /** The one place where a fault becomes an MCP error. */
    static ResultBuilder of(Fault fault) {
        ResultBuilder answer = new ResultBuilder()
                .line(fault.getMessage())
                .put("error", fault.code().id())
                .put("message", fault.getMessage());
        answer.error = true;
        return answer;
    }

    static ResultBuilder of(Threads.Step<ResultBuilder> work) throws InterruptedException {
        try {
            return work.run();
        } catch (Fault fault) {
            return of(fault);
        } catch (IOException e) {
            return of(Fault.storage(e));
        }
    }

    /** For a hosted server's result, which is finished and has been cleared of secrets. */
    static ResultBuilder relaying(ToolResult result) {
        ResultBuilder answer = new ResultBuilder();
        answer.relayed = Optional.of(result);
        return answer;
    }

    ResultBuilder put(String field, Object value) {
        fields.put(field, value);
        return this;
    }

    /** A field that names a file of the sandbox. */
    ResultBuilder putFile(String field, GuestPath path) {
        files.add(path);
        return put(field, path.toString());
    }

    List<GuestPath> files() {
        return files;
    }

    /** Adds text that begins on a line of its own. */
    ResultBuilder line(String more) {
        if (!more.isEmpty() && !text.isEmpty() && text.charAt(text.length() - 1) != '\n') {
            text.append('\n');
        }
        text.append(more);
        return this;
    }

    ResultBuilder notes(List<String> sentences) {
        notes.addAll(sentences);
        return this;
    }

    ResultBuilder note(String sentence) {
        return notes(List.of(sentence));
    }

    ResultBuilder image(String mimeType, String base64) {
        images.add(new ToolResult.Image(mimeType, base64));
        return this;
    }

    ToolResult finish(UnaryOperator<String> redact) {
        if (relayed.isPresent()) {
            return relayed.get();
        }
        notes.forEach(note -> line("[" + note + "]"));
        if (!notes.isEmpty()) {
            fields.put("notes", notes);
        }
        fields.replaceAll((field, value) -> redactAll(value, redact));
        return new ToolResult(redact.apply(text.toString()), fields, images, error);
    }

    private static Object redactAll(Object value, UnaryOperator<String> redact) {
        if (value instanceof Map<?, ?> map) {
            Map<Object, Object> cleared = new LinkedHashMap<>();
            map.forEach((key, inner) -> cleared.put(key, redactAll(inner, redact)));
            return cleared;
        }
        if (value instanceof List<?> list) {
            return list.stream().map(inner -> redactAll(inner, redact)).toList();
        }
        return value instanceof String string ? redact.apply(string) : value;
    }
}
