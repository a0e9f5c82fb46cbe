package dev.bulkhead.runtime.net;

import java.net.InetSocketAddress;
import java.util.Optional;

/**
 * All that one VM can reach. The VM has no network card, so nothing gets past this. A {@code group} is the guest's word
 * for which of its process groups is asking, or empty. It decides only which call the audit log names.
 */
public interface GuestNetwork extends AutoCloseable {
    /** Answers one DNS query in wire format without blocking. Empty for a packet that is no query. */
    Optional<byte[]> answer(byte[] query, String group);

    /** Serves a connection that the guest made to {@code destination}, on the calling thread, to its end. */
    void serve(InetSocketAddress destination, GuestConnection connection, String group);

    /** Ends all connections. */
    @Override
    void close();
}
