package dev.bulkhead.runtime.oci;

import java.io.IOException;

/** An image that cannot be fetched or used. The message is a clause that says why. */
final class InvalidImageException extends IOException {
    private static final long serialVersionUID = 1L;

    InvalidImageException(String clause) {
        super(clause);
    }

    /** Shortens text that an image or a registry chose, and keeps it on one line. */
    static String quote(String text) {
        return "'" + (text.length() > 200 ? text.substring(0, 200) + "..." : text).replaceAll("\\p{Cntrl}", "?") + "'";
    }
}
