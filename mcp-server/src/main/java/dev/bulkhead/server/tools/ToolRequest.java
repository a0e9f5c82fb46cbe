package dev.bulkhead.server.tools;

import dev.bulkhead.runtime.audit.TraceParent;
import dev.bulkhead.runtime.sandbox.CallContext;
import dev.bulkhead.runtime.sandbox.store.Owner;
import dev.bulkhead.runtime.sandbox.store.SandboxAddress;
import dev.bulkhead.runtime.sandbox.store.SandboxName;
import dev.bulkhead.server.protocol.PersonsAnswer;
import java.time.Duration;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * A call as a handler gets it.
 *
 * @param id ties the call's events together in the audit log
 */
record ToolRequest(
        String id,
        Owner owner,
        Arguments arguments,
        DefaultSandboxName naming,
        Consumer<String> progress,
        Optional<TraceParent> trace,
        String token,
        Duration patience,
        PersonsAnswer answer) {
    SandboxAddress sandbox() {
        return new SandboxAddress(
                owner,
                naming.stored(
                        arguments.word(Parameter.SANDBOX).map(SandboxName::new).orElse(SandboxName.DEFAULT)));
    }

    CallContext context() {
        return errandTo(sandbox());
    }

    CallContext errandTo(SandboxAddress address) {
        return new CallContext(address, id, token, progress);
    }
}
