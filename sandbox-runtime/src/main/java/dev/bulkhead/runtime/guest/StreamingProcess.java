package dev.bulkhead.runtime.guest;

import java.io.IOException;
import java.io.OutputStream;

/** A program at work, with input going in and output coming out. {@code execute} and {@code job} need no more of one. */
public interface StreamingProcess extends AutoCloseable {
    /** A {@link #write} of at most this many bytes is sent whole or not at all. */
    int ATOMIC_WRITE = ChannelStream.CHUNK;

    /**
     * How the work ended.
     *
     * @param running whether the program is a resident one that has replied and lives on
     * @param signal 0 unless one killed the program
     * @param reply the last that the program wrote to descriptor 4, or nothing if that was too long
     */
    record Exit(boolean running, int code, int signal, String reply, GuestUsage usage) {}

    /** Names the program and its descendants, as in {@link GuestUsage#groups}. */
    String group();

    /** The program's number in the guest, if it was started with {@link Agent#startWithPid}. Otherwise 0. */
    default int pid() {
        return 0;
    }

    /** Waits while the program does not read, and fails once it has ended. */
    void write(byte[] input) throws IOException, InterruptedException;

    /** Does nothing if the program has ended. */
    void closeInput() throws InterruptedException;

    /** Sends SIGINT. */
    void interrupt() throws IOException, InterruptedException;

    /** Kills the program and all that it started. */
    void kill() throws IOException, InterruptedException;

    /**
     * Passes the output on until the work is over. The caller bounds that by killing the program.
     *
     * @throws SuspendedException if its VM is paused, after which it can be followed again
     */
    Exit await(OutputStream stdout, OutputStream stderr) throws IOException, InterruptedException;

    /** Before the work is over, this kills all that the program started. */
    @Override
    void close();
}
