package dev.bulkhead.runtime.registry;

import java.io.IOException;

/** Something that the cache refused or could not get. The message is a sentence for the model. */
final class CacheProblem extends IOException {
    private static final long serialVersionUID = 1L;

    private final int status;
    private final String subject;
    private final boolean worthTelling;

    private CacheProblem(int status, String sentence) {
        this(status, sentence, "", true);
    }

    private CacheProblem(int status, String sentence, String subject, boolean worthTelling) {
        super(sentence);
        this.status = status;
        this.subject = subject;
        this.worthTelling = worthTelling;
    }

    static CacheProblem refused(String sentence) {
        return new CacheProblem(403, sentence);
    }

    static CacheProblem missing(String sentence) {
        return new CacheProblem(404, sentence);
    }

    /** The cache has made its retries. After a 5xx, npm would make its own for over a minute. */
    static CacheProblem failed(String sentence) {
        return new CacheProblem(424, sentence);
    }

    /** Shortens text that a guest or a registry chose, and keeps it on one line. */
    static String quote(String text) {
        String start = text.length() > 120 ? text.substring(0, 120) + "..." : text;
        return "'" + start.replaceAll("[^ -~]", "?") + "'";
    }

    /** Names the package that it concerns, so that what needed that package can be told. */
    CacheProblem about(String name) {
        return new CacheProblem(status, getMessage(), name, worthTelling);
    }

    /** For a client that looks elsewhere only after a 404. */
    CacheProblem asMissing() {
        return new CacheProblem(404, getMessage(), subject, worthTelling);
    }

    /** For the answer to a guess. Maven and Go make many in every build, and say so themselves if all of them fail. */
    CacheProblem untold() {
        return new CacheProblem(status, getMessage(), subject, false);
    }

    boolean isWorthTelling() {
        return worthTelling;
    }

    boolean isMissing() {
        return status == 404;
    }

    boolean isNotCached() {
        return getMessage().endsWith(Downloads.NOT_CACHED + ".");
    }

    String subject() {
        return subject;
    }

    int status() {
        return status;
    }

    boolean isFailure() {
        return status == 424;
    }

    @Override
    public String getMessage() {
        return String.valueOf(super.getMessage());
    }
}
