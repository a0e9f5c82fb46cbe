package dev.bulkhead.runtime.fault;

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
        STORAGE_FAILED;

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

    public Code code() {
        return code;
    }

    @Override
    public String getMessage() {
        return String.valueOf(super.getMessage());
    }
}
