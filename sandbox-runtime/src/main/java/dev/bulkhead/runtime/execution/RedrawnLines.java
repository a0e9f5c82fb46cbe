package dev.bulkhead.runtime.execution;

import dev.bulkhead.runtime.execution.SavedExecutions.SavedLine;
import java.io.ByteArrayOutputStream;
import java.util.function.Consumer;

/**
 * Keeps only the last state of a line that is drawn again and again after carriage returns, as a progress bar is. A line
 * that is overwritten just once stays as it is, and so does CRLF.
 */
final class RedrawnLines {
    /** A state of more than this is no bar, and is passed on. */
    private static final int MAX_STATE = 4096;

    private static final int STATES_OF_A_BAR = 3;

    private final Consumer<byte[]> target;
    private final ByteArrayOutputStream line = new ByteArrayOutputStream(0);
    private int states;
    private int stateBytes;
    private boolean afterReturn;
    private boolean partlyPassed;
    private boolean dropped;

    RedrawnLines(Consumer<byte[]> target) {
        this.target = target;
    }

    void write(byte[] data, int offset, int length) {
        ByteArrayOutputStream finished = new ByteArrayOutputStream(length);
        for (int at = offset, end = offset + length, next; at < end; at = next) {
            next = at + 1;
            if (data[at] == '\r') {
                afterReturn = true;
            } else if (data[at] != '\n') {
                while (next < end && data[next] != '\r' && data[next] != '\n') {
                    next++;
                }
                if (afterReturn || states == 0) {
                    beginState();
                }
            }
            line.write(data, at, next - at);
            stateBytes += next - at;
            if (data[at] == '\n' || stateBytes > MAX_STATE) {
                finished.writeBytes(takeLine());
                partlyPassed = data[at] != '\n';
            }
        }
        target.accept(finished.toByteArray());
    }

    private void beginState() {
        afterReturn = false;
        stateBytes = 0;
        if (++states >= STATES_OF_A_BAR) {
            states = STATES_OF_A_BAR;
            dropped = true;
            line.reset();
            // Reports that are joined up must still draw this over what an earlier one showed.
            if (partlyPassed) {
                line.write('\r');
            }
        }
    }

    private byte[] takeLine() {
        byte[] bytes = line.toByteArray();
        line.reset();
        states = 0;
        stateBytes = 0;
        return bytes;
    }

    SavedLine save() {
        return new SavedLine(line.toByteArray(), states, stateBytes, afterReturn, partlyPassed, dropped);
    }

    void load(SavedLine saved) {
        line.writeBytes(saved.line());
        states = saved.states();
        stateBytes = saved.stateBytes();
        afterReturn = saved.afterReturn();
        partlyPassed = saved.partlyPassed();
        dropped = saved.dropped();
    }

    /** How many bytes are held back, since their line may be drawn again. */
    int held() {
        return line.size();
    }

    /** Whether a state was dropped since the last flush. */
    boolean hasDropped() {
        return dropped;
    }

    /** Passes on the line as it stands. */
    void flush() {
        partlyPassed |= line.size() > 0;
        target.accept(takeLine());
        dropped = false;
    }
}
