package dev.bulkhead.runtime.guest;

import java.io.IOException;
import java.time.Duration;

/** The guest did not answer in time. */
final class GuestTimeoutException extends IOException {
    private static final long serialVersionUID = 1L;

    GuestTimeoutException(Duration patience) {
        super("it did not answer within " + patience.toSeconds() + " s");
    }
}
