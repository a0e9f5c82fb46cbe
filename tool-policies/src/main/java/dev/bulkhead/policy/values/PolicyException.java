package dev.bulkhead.policy.values;

/** A policy cannot be used. The message reads {@code file:line: key: cause and mend}. */
public final class PolicyException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    private final String file;
    private final int line;

    public PolicyException(String file, int line, String problem) {
        super(file + (line > 0 ? ":" + line : "") + ": " + problem);
        this.file = file;
        this.line = line;
    }

    private PolicyException(PolicyException cause, String key) {
        super(cause.getMessage() + " (the file is named by " + key + ")", cause);
        file = cause.file;
        line = cause.line;
    }

    /** For a fault in a file that another policy names. */
    public PolicyException namedBy(String key) {
        return new PolicyException(this, key);
    }

    public String file() {
        return file;
    }

    /** Counted from 1, or 0 where the fault is at no one line. */
    public int line() {
        return line;
    }

    @Override
    public String getMessage() {
        return String.valueOf(super.getMessage());
    }
}
