package dev.bulkhead.runtime.guest;

import java.util.Optional;

/** Answers one guest's FUSE requests, which come one at a time. */
public interface FuseServer {
    /** Stands where a reply has its error, in a message that tells the guest's relay a node's attributes. */
    int HINT = 100;

    /** Empty for a request that takes no reply. */
    Optional<byte[]> serve(byte[] request);

    /** As {@link #serve(byte[])}, for a relay that answers the closing of files by itself. Hints may come before the reply. */
    default Optional<byte[]> serve(byte[] request, boolean withHints) {
        return serve(request);
    }

    /** Names the guest's thread that repeats others' changes. See {@link SharedFileLink#announce}. */
    default void eventsRepeatedBy(int thread) {}
}
