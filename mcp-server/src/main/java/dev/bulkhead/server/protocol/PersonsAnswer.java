package dev.bulkhead.server.protocol;

import dev.bulkhead.server.gate.Approval;
import java.util.Optional;

/**
 * What came of asking the person about a call, and the question if there was one.
 *
 * @param changes the id of the changes that the person has read outside a question, as in the console
 */
public record PersonsAnswer(Approval approval, Optional<String> question, Optional<String> changes) {
    public PersonsAnswer(Approval approval, Optional<String> question) {
        this(approval, question, Optional.empty());
    }

    public static final PersonsAnswer NOT_ASKED = new PersonsAnswer(Approval.NOT_ASKED, Optional.empty());
}
