package dev.bulkhead.server.tools;

import dev.bulkhead.policy.Operations;
import dev.bulkhead.runtime.audit.AuditScope;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.sandbox.Sandboxes;
import dev.bulkhead.runtime.sandbox.store.Owner;
import dev.bulkhead.runtime.tenant.PolicyRuntime;
import dev.bulkhead.server.protocol.ToolCall;
import dev.bulkhead.server.protocol.ToolResult;
import java.io.IOException;
import java.util.HexFormat;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Supplier;

/** What every call passes: the tenant's call rate, the audit log, the person's approval, and redaction. */
final class Gate implements AutoCloseable {
    private final Sandboxes sandboxes;
    private final DefaultSandboxName naming;
    private final CallRates rates = new CallRates(System::nanoTime);

    private final OverRateRecords overRate;

    Gate(Sandboxes sandboxes, DefaultSandboxName naming) {
        this.sandboxes = sandboxes;
        this.naming = naming;
        overRate = new OverRateRecords(event -> sandboxes.audit().record(event));
    }

    ToolResult pass(PolicyRuntime runtime, ToolCatalog.Item item, Owner owner, ToolCall request)
            throws InterruptedException {
        String id =
                "call-" + HexFormat.of().toHexDigits(ThreadLocalRandom.current().nextLong());
        AuditScope scope = AuditScope.of(owner.tenant(), owner.user())
                .withTool(item.spec().name())
                .inCall(id);
        Operations operations = sandboxes.policy().operations();
        Optional<Fault> tooMany = rates.refusal(
                owner.tenant(), operations.quotasOf(owner.tenant()).callsPerMinute());
        if (tooMany.isPresent()) {
            overRate.record(owner, scope, request.trace());
            return finish(ResultBuilder.of(tooMany.get()), runtime);
        }
        ToolHandler handler = item.handler();
        Supplier<ToolRequest> call = () -> new ToolRequest(
                id,
                owner,
                handler.arguments(request.arguments()),
                naming,
                step -> request.progress().accept(runtime.redaction().apply(step)),
                request.trace(),
                request.token());
        CallAudit record = new CallAudit(
                sandboxes.audit(),
                runtime.trail(),
                runtime.redaction(),
                operations.audit(),
                scope.inSandbox(sandboxOf(handler, call)),
                request.trace());
        try {
            record.start(request.arguments(), request.approval());
        } catch (Fault unwritable) {
            return finish(ResultBuilder.of(unwritable), runtime);
        }
        try {
            ResultBuilder answer = ResultBuilder.of(() -> {
                if (item.needsApproval()) {
                    ApprovalPrompts.requireApproval(item.spec().name(), request.approval());
                }
                return handler.handle(call.get());
            });
            ToolResult result = finish(answer, runtime);
            record.end(result);
            return result;
        } catch (InterruptedException | RuntimeException | Error e) {
            record.abandon(e instanceof InterruptedException);
            throw e;
        }
    }

    private ToolResult finish(ResultBuilder answer, PolicyRuntime runtime) {
        return answer.finish(text -> runtime.redaction()
                .apply(answer.isFault() ? sandboxes.locations().hiddenIn(text) : text));
    }

    private static String sandboxOf(ToolHandler handler, Supplier<ToolRequest> call) {
        try {
            return handler.sandboxOf(call.get())
                    .map(address -> address.name().text())
                    .orElse("");
        } catch (IOException | Fault e) {
            // The call is about to fail for the same reason.
            return "";
        }
    }

    @Override
    public void close() {
        overRate.close();
    }
}
