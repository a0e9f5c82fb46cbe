package dev.bulkhead.server.protocol;

import dev.bulkhead.server.gate.Approval;
import java.util.Optional;

/** What came of asking the person about a call, and the question if there was one. */
public record PersonsAnswer(Approval approval, Optional<String> question) {
    public static final PersonsAnswer NOT_ASKED = new PersonsAnswer(Approval.NOT_ASKED, Optional.empty());
}
