package dev.bulkhead.server.tools;

import dev.bulkhead.runtime.audit.TraceParent;
import dev.bulkhead.runtime.sandbox.Address;
import dev.bulkhead.runtime.sandbox.Errand;
import dev.bulkhead.runtime.sandbox.Name;
import dev.bulkhead.runtime.sandbox.Owner;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * A call as a handler gets it.
 *
 * @param id ties the call's events together in the audit log
 */
record Call(
        String id,
        Owner owner,
        Arguments arguments,
        Naming naming,
        Consumer<String> progress,
        Optional<TraceParent> trace,
        String token) {
    Address sandbox() {
        return new Address(
                owner,
                naming.stored(arguments.word(Parameter.SANDBOX).map(Name::new).orElse(Name.DEFAULT)));
    }

    Errand errand() {
        return errandTo(sandbox());
    }

    Errand errandTo(Address address) {
        return new Errand(address, id, token, progress);
    }
}
