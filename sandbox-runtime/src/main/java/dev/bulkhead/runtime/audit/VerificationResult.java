package dev.bulkhead.runtime.audit;

import java.util.List;

/**
 * What verifying a log found.
 *
 * @param signedThrough the last record that a good signature covers
 * @param removedThrough the last record that retention removed
 * @param publicKey what the signatures were checked against
 * @param problems the first hundred
 * @param notes what is no sign of tampering, but worth knowing; the first hundred
 */
public record VerificationResult(
        long records,
        int files,
        long firstSeq,
        long lastSeq,
        long signedThrough,
        long removedThrough,
        String publicKey,
        long problemCount,
        List<Finding> problems,
        List<Finding> notes) {
    /** One that is about no one place has an empty file and a line of 0. */
    public record Finding(String kind, long seq, String file, long line, String message) {}

    public boolean intact() {
        return problemCount == 0;
    }
}
