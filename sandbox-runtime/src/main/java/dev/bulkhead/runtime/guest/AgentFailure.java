package dev.bulkhead.runtime.guest;

import java.io.IOException;

/** The agent answered that it could not do what was asked. The VM is still in order. */
public final class AgentFailure extends IOException {
    private static final long serialVersionUID = 1L;
    private static final int MAX_MESSAGE = 1000;

    private final int errno;

    public AgentFailure(int errno, String message) {
        super(message.substring(0, Math.min(message.length(), MAX_MESSAGE)));
        this.errno = errno;
    }

    /** The Linux error number, or 0 if there is none. */
    public int errno() {
        return errno;
    }

    /** Whether the VM was saved by an earlier Bulkhead, whose agent lacks the operation. */
    public boolean isFromOlderAgent() {
        return String.valueOf(getMessage()).startsWith("unknown operation");
    }
}
