package dev.bulkhead.runtime.guest;

import java.io.IOException;

/** A guest's processors, which even with nothing to do wake several times a second. */
public interface GuestCpus {
    /** Returns false, and does nothing, where an idle guest costs too little to be worth it. */
    default boolean halt() throws IOException {
        return false;
    }

    /** Lets the guest run again after a halt, or after a save that is not going to be used. */
    void proceed() throws IOException;
}
