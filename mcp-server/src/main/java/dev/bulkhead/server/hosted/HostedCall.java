package dev.bulkhead.server.hosted;

import com.fasterxml.jackson.databind.JsonNode;
import dev.bulkhead.runtime.audit.AuditScope;
import dev.bulkhead.runtime.audit.AuditTrail;
import dev.bulkhead.runtime.audit.TraceParent;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.jobs.Task;
import dev.bulkhead.runtime.sandbox.CallContext;
import dev.bulkhead.runtime.sandbox.SandboxLease;
import dev.bulkhead.runtime.sandbox.SandboxTasks;
import dev.bulkhead.runtime.sandbox.store.SandboxAddress;
import dev.bulkhead.server.protocol.ToolResult;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** One call to a hosted server, from finding its instance to its result. */
final class HostedCall implements Task {
    private final SandboxTasks tasks;
    private final HostedTool tool;
    private final HostedServerState hosted;
    private final CallContext context;
    private final Map<String, Object> arguments;
    private final Optional<TraceParent> trace;
    private volatile Optional<ToolResult> result = Optional.empty();

    HostedCall(
            SandboxTasks tasks,
            HostedTool tool,
            CallContext context,
            Map<String, Object> arguments,
            Optional<TraceParent> trace) {
        this.tasks = tasks;
        this.tool = tool;
        this.hosted = tool.hosted();
        this.context = context;
        this.arguments = arguments;
        this.trace = trace;
    }

    void run(Consumer<String> progress) throws IOException, InterruptedException {
        if (!tool.livesInSandboxes()) {
            VmStarter apart = hosted.apart(AuditScope.of(context.tenant(), "").inCall(context.call()));
            run(Optional.empty(), apart, List::of, progress);
            return;
        }
        try (SandboxLease lease = tasks.leaseFor(hosted.rights(), context.reportingTo(progress))) {
            VmStarter inSandbox = (image, step) -> lease.startVm(hosted.rights(), image, context.reportingTo(step));
            run(Optional.of(context.address()), inSandbox, lease::drainNotes, progress);
        }
    }

    private void run(
            Optional<SandboxAddress> sandbox,
            VmStarter starter,
            Supplier<List<String>> sandboxNotes,
            Consumer<String> progress)
            throws IOException, InterruptedException {
        List<String> notes = new ArrayList<>();
        try (ServerInstances.Use use = hosted.instances.use(new ServerInstances.Key(context.tenant(), sandbox))) {
            HostedClient client = use.instance().connect(starter, progress, notes::add);
            if (!tool.definition().equals(hosted.pin(context.tenant(), client).get(tool.name()))) {
                throw new Fault(
                        Fault.Code.DENIED,
                        "The server " + hosted.server.name() + " has changed or removed "
                                + tool.name()
                                + " since the operator accepted it, so nothing was done. The operator can review that"
                                + " with `bulkhead policy accept " + hosted.server.name() + "`.");
            }
            progress.accept("");
            JsonNode reply = call(client, progress);
            use.instance().answered();
            notes.addAll(sandboxNotes.get());
            notes.addAll(client.session().drainRefusals());
            result = Optional.of(new HostedResults(
                            new ReplyRedactor(hosted.hosting.redaction().redactor()),
                            hosted.rights().limits().output(),
                            notes)
                    .of(reply));
        }
    }

    private JsonNode call(HostedClient client, Consumer<String> progress) {
        try (AuditTrail.Stay unused = client.session().trail().enter(context.call())) {
            return client.call(tool.name(), arguments, trace, progress);
        } catch (InterruptedException e) {
            throw new Fault(
                    Fault.Code.STOPPED, "The server was told to stop the call. It may have done part of the work.", e);
        }
    }

    @Override
    public HostedCallReport report(Optional<String> job, String status) {
        return new HostedCallReport(job.isPresent() ? Optional.empty() : result, job, status);
    }
}
