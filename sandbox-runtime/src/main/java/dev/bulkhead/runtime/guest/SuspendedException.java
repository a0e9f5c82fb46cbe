package dev.bulkhead.runtime.guest;

import java.io.IOException;

/** The VM is being saved. A program that was running goes on when it is resumed, and can be followed again. */
public final class SuspendedException extends IOException {
    private static final long serialVersionUID = 1L;
    static final String REASON = "the VM is suspended";

    SuspendedException() {
        super(REASON);
    }
}
