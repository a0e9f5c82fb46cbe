package dev.bulkhead.policy.yaml;

/** A mistake at one line of a document. */
public final class DocumentException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    private final int line;
    private final String problem;

    DocumentException(int line, String problem) {
        super(problem);
        this.line = line;
        this.problem = problem;
    }

    /** Counted from 1. */
    public int line() {
        return line;
    }

    public String problem() {
        return problem;
    }
}
