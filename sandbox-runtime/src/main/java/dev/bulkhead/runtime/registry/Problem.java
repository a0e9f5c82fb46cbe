package dev.bulkhead.runtime.registry;

import java.io.IOException;

/** Something that the cache refused or could not get. The message is a sentence for the model. */
final class Problem extends IOException {
    private static final long serialVersionUID = 1L;

    private final int status;

    private Problem(int status, String sentence) {
        super(sentence);
        this.status = status;
    }

    static Problem refused(String sentence) {
        return new Problem(403, sentence);
    }

    static Problem missing(String sentence) {
        return new Problem(404, sentence);
    }

    /** The cache has made its retries. After a 5xx, npm would make its own for over a minute. */
    static Problem failed(String sentence) {
        return new Problem(424, sentence);
    }

    /** Shortens text that a guest or a registry chose, and keeps it on one line. */
    static String quote(String text) {
        String start = text.length() > 120 ? text.substring(0, 120) + "..." : text;
        return "'" + start.replaceAll("[^ -~]", "?") + "'";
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
