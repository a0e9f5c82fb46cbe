package dev.bulkhead.runtime.net;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;

/**
 * One TCP connection that a program in a guest opened. Both streams block, with flow control, and
 * may be used from two threads at once. Everything read from it is hostile.
 */
public interface GuestConnection extends AutoCloseable {
    /** Ends at the program's half-close, and throws once either side has closed or reset. */
    InputStream input();

    /** Unbuffered. */
    OutputStream output();

    /** Half-closes: the program reads the end of the stream. */
    void shutdownOutput() throws IOException;

    /** Ends the connection so that the program sees a TCP reset. Wakes blocked threads. */
    void reset();

    /** Ends the connection after what was written has been delivered. Wakes blocked threads. */
    @Override
    void close();
}
