package dev.bulkhead.server.e2b;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bulkhead.runtime.execution.ExecutionReport;
import dev.bulkhead.runtime.secrets.Redaction;
import dev.bulkhead.runtime.session.LiveOutputs;
import java.io.ByteArrayOutputStream;
import java.util.stream.Collectors;

/** Follows a job for one request, and keeps what that needs at the end. */
abstract class CallerOutput implements LiveOutputs.Follower {
    /** More than the audit log takes of it. */
    private static final int KEPT_BYTES = 32 << 10;

    private final ByteArrayOutputStream start = new ByteArrayOutputStream();
    private volatile String reply = "";

    /** For code whose output nobody wants. */
    static CallerOutput unread() {
        return new CallerOutput() {
            @Override
            public void started(int pid) {}

            @Override
            void send(boolean isError, byte[] data) {}

            @Override
            public boolean stays() {
                return true;
            }

            @Override
            public void setHurried(boolean hurried) {}
        };
    }

    abstract void send(boolean isError, byte[] data);

    @Override
    public final void output(boolean isError, byte[] data) {
        if (start.size() < KEPT_BYTES) {
            start.write(data, 0, Math.min(data.length, KEPT_BYTES));
        }
        send(isError, data);
    }

    @Override
    public final void replied(String given) {
        reply = given;
    }

    final String reply() {
        return reply;
    }

    /** For the audit log. */
    final String startOfOutput() {
        return start.toString(UTF_8);
    }

    /** What Bulkhead has to say of the code, such as what the policy refused it, as lines. */
    static String notesOf(ExecutionReport report, Redaction redaction) {
        return report.notes().stream()
                .map(note -> "[bulkhead] " + redaction.apply(note) + "\n")
                .collect(Collectors.joining());
    }
}
