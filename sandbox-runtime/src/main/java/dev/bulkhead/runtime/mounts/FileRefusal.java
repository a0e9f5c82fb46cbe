package dev.bulkhead.runtime.mounts;

import java.io.IOException;

/** A request that the policy forbids. The guest gets the error number, and the tool's result the message. */
final class FileRefusal extends IOException {
    private static final long serialVersionUID = 1L;

    private final int errno;

    FileRefusal(int errno, String message) {
        super(message);
        this.errno = errno;
    }

    int errno() {
        return errno;
    }
}
