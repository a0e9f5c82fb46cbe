package dev.bulkhead.runtime.execution;

/**
 * {@link Streamed} code that has started. It is stored with a paused VM.
 *
 * @param context empty for a command
 */
public record StreamedJob(int pid, String label, boolean terminal, String context) {
    static StreamedJob of(Streamed code, int pid, boolean terminal) {
        return code instanceof Streamed.Cell cell
                ? new StreamedJob(0, "", false, cell.context())
                : new StreamedJob(pid, ((Streamed.Command) code).label(), terminal, "");
    }

    public boolean isCommand() {
        return context.isEmpty();
    }
}
