package dev.bulkhead.policy.yaml;

import java.util.List;
import java.util.Optional;
import java.util.function.UnaryOperator;

/** A mistake at one line of a document. */
public final class DocumentException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    private final int line;
    private final String problem;
    private final transient Optional<UnknownKey> unknownKey;

    /**
     * A key that its map does not take.
     *
     * @param map the keys that lead to that map, with {@code []} after a list's
     * @param problemWith words the problem anew, around a sentence of advice
     */
    public record UnknownKey(List<String> map, String key, UnaryOperator<String> problemWith) {}

    DocumentException(int line, String problem) {
        this(line, problem, Optional.empty());
    }

    private DocumentException(int line, String problem, Optional<UnknownKey> unknownKey) {
        super(problem);
        this.line = line;
        this.problem = problem;
        this.unknownKey = unknownKey;
    }

    DocumentException about(UnknownKey key) {
        return new DocumentException(line, problem, Optional.of(key));
    }

    public Optional<UnknownKey> unknownKey() {
        return unknownKey;
    }

    /** Counted from 1. */
    public int line() {
        return line;
    }

    public String problem() {
        return problem;
    }
}
