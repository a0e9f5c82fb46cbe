package dev.bulkhead.server.e2b;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bulkhead.runtime.execution.ExecutionReport;
import dev.bulkhead.runtime.execution.Streamed;
import dev.bulkhead.runtime.secrets.Redaction;
import java.util.Base64;
import java.util.HashMap;
import java.util.Map;

/** A command's events, on the stream of a call of Start or Connect. */
final class CommandOutput extends CallerOutput {
    private final ConnectCall call;
    private final boolean onTerminal;
    private String notes = "";

    CommandOutput(ConnectCall call, boolean onTerminal) {
        this.call = call;
        this.onTerminal = onTerminal;
    }

    private static Object event(String kind, Object fields) {
        return Map.of("event", Map.of(kind, fields));
    }

    @Override
    public void started(int pid) {
        call.send(event("start", Map.of("pid", Integer.toUnsignedLong(pid))));
        call.keepAliveWith(event("keepalive", Map.of()));
    }

    @Override
    void send(boolean isError, byte[] data) {
        call.send(event(
                "data",
                Map.of(
                        onTerminal ? "pty" : isError ? "stderr" : "stdout",
                        Base64.getEncoder().encodeToString(data))));
    }

    @Override
    public void setHurried(boolean hurried) {
        call.setHurried(hurried);
    }

    @Override
    public boolean stays() {
        return call.isOpen();
    }

    ExecutionReport keepNotes(ExecutionReport report, Redaction redaction) {
        notes = notesOf(report, redaction);
        return report;
    }

    /** The last event. Programs parse what a command that succeeds prints, so only a failed one has notes among that. */
    Object end(ExecutionReport report, E2bSandbox sandbox) {
        if (report.exitCode().isEmpty() || (report.signal().isPresent() && !sandbox.isRunning())) {
            throw sandbox.isRunning()
                    ? new E2bRefusal(
                            503, "The sandbox was paused. The command goes on, and commands.connect follows it.")
                    : E2bRefusal.notRunning();
        }
        if (report.timedOut()) {
            throw new E2bRefusal(504, "The command was killed at its time-out");
        }
        int code = report.exitCode().getAsInt();
        if (code != 0 && reply().equals(Streamed.Command.NO_FOLDER)) {
            throw E2bRefusal.invalid("The command was not run: cwd is no folder that it can enter.");
        }
        if (code != 0 && !notes.isEmpty()) {
            send(true, notes.getBytes(UTF_8));
        }
        String status = report.signal().map(name -> "signal: " + name).orElse("exit status " + code);
        Map<String, Object> end = new HashMap<>(Map.of(
                "exitCode",
                report.signal().isPresent() ? -1 : code,
                "exited",
                report.signal().isEmpty(),
                "status",
                status));
        if (code != 0 || !notes.isEmpty()) {
            end.put("error", code != 0 ? status : notes);
        }
        return event("end", end);
    }
}
