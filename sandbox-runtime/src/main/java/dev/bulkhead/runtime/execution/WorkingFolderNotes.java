package dev.bulkhead.runtime.execution;

import com.fasterxml.jackson.databind.JsonNode;
import dev.bulkhead.runtime.audit.Printable;
import java.util.Optional;

/** Tells the caller of a working folder that is gone, before any code runs in another. The guest names the folder. */
final class WorkingFolderNotes {
    private static final int MAX_PATH = 4096;

    private WorkingFolderNotes() {}

    static String notRun(String folder, String next) {
        return "The code was not run, since the working folder " + shown(folder) + " is gone or cannot be entered. The"
                + " next call starts in " + shown(next) + ".";
    }

    /** Takes an interpreter's reply. */
    static Optional<String> ranNowhere(JsonNode reply) {
        return Optional.ofNullable(reply.path("goneFolder").textValue())
                .map(folder -> "The working folder " + shown(folder) + " is gone, so relative paths led nowhere when"
                        + " this code began. The next call starts in "
                        + shown(reply.path("nextFolder").asText()) + ".");
    }

    /** A long name is left out whole, since redaction would not know a secret that was cut in two. */
    private static String shown(String folder) {
        return folder.length() > MAX_PATH ? "(a very long path)" : Printable.text(folder);
    }
}
