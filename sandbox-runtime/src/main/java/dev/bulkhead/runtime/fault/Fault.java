package dev.bulkhead.runtime.fault;

import java.io.IOException;
import java.nio.file.FileSystemException;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** Something was refused or could not be done. The message names the cause and the mend. */
public final class Fault extends RuntimeException {
    private static final long serialVersionUID = 1L;

    /** The kind of a fault. Clients see {@link #id()}, so no constant is ever renamed. */
    public enum Code {
        INVALID_ARGUMENT,
        DENIED,
        NOT_FOUND,
        LIMIT_REACHED,
        BUSY,
        HOST_NOT_READY,
        VM_FAILED,
        INSTALL_FAILED,
        STORAGE_FAILED,
        STOPPED,
        EXPIRED;

        /** Whether a rule or a limit stood in the way, and not a mistake or a failure. */
        public boolean isDenial() {
            return this == DENIED || this == LIMIT_REACHED;
        }

        public String id() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    private final Code code;

    public Fault(Code code, String message) {
        this(code, message, null);
    }

    public Fault(Code code, String message, @Nullable Throwable cause) {
        super(message, cause);
        this.code = code;
    }

    /** For a failure of the host's own files that nothing more specific can be said about. */
    public static Fault storage(IOException cause) {
        String what = cause instanceof FileSystemException ? cause.toString() : cause.getMessage();
        return new Fault(
                Code.STORAGE_FAILED,
                "Bulkhead could not use its files on the host: " + what
                        + ". The operator should check the free space and the permissions of the state and cache folders.",
                cause);
    }

    public Code code() {
        return code;
    }

    @Override
    public String getMessage() {
        return String.valueOf(super.getMessage());
    }
}
