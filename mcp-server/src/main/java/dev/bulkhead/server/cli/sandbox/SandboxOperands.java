package dev.bulkhead.server.cli.sandbox;

import dev.bulkhead.runtime.fault.Fault;
import java.util.List;

/** What follows {@code bulkhead sandbox}. */
record SandboxOperands(String action, List<String> names) {
    /** The names, if there is one for each label. */
    List<String> exactly(String... labels) {
        if (names.size() != labels.length) {
            throw new Fault(
                    Fault.Code.INVALID_ARGUMENT, "Write: bulkhead sandbox " + action + " " + String.join(" ", labels));
        }
        return names;
    }

    Fault unknownAction() {
        return new Fault(
                Fault.Code.INVALID_ARGUMENT, "There is no action " + action + ". See: bulkhead sandbox --help");
    }
}
