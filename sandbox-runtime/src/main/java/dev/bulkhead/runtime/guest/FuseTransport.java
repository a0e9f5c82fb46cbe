package dev.bulkhead.runtime.guest;

import java.io.IOException;

/** Brings a guest's FUSE requests to a server, one at a time and on a thread of its own, and takes the replies back. */
interface FuseTransport {
    void start(FuseServer server) throws IOException;

    /** After this, each request has either been served and answered or not been touched. */
    void stop() throws IOException, InterruptedException;

    /** How many of the channel's streams it keeps open. */
    default int streams() {
        return 0;
    }
}
