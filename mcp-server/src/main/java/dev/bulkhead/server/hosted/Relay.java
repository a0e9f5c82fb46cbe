package dev.bulkhead.server.hosted;

import com.fasterxml.jackson.databind.JsonNode;
import dev.bulkhead.runtime.audit.Scope;
import dev.bulkhead.runtime.audit.TraceParent;
import dev.bulkhead.runtime.audit.Trail;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.jobs.Task;
import dev.bulkhead.runtime.sandbox.Address;
import dev.bulkhead.runtime.sandbox.Berth;
import dev.bulkhead.runtime.sandbox.Errand;
import dev.bulkhead.runtime.sandbox.Sandboxes;
import dev.bulkhead.server.protocol.ToolResult;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;

/** One call to a hosted server, from finding its instance to its result. */
final class Relay implements Task {
    private final Sandboxes sandboxes;
    private final HostedTool tool;
    private final Hosted hosted;
    private final Errand errand;
    private final Map<String, Object> arguments;
    private final Optional<TraceParent> trace;
    private volatile Optional<ToolResult> result = Optional.empty();

    Relay(
            Sandboxes sandboxes,
            HostedTool tool,
            Errand errand,
            Map<String, Object> arguments,
            Optional<TraceParent> trace) {
        this.sandboxes = sandboxes;
        this.tool = tool;
        this.hosted = tool.hosted();
        this.errand = errand;
        this.arguments = arguments;
        this.trace = trace;
    }

    @Override
    public void run(Consumer<String> progress) throws IOException, InterruptedException {
        Optional<Address> sandbox = Optional.of(errand.address()).filter(unused -> tool.livesInSandboxes());
        List<String> notes = new ArrayList<>();
        try (Berth berth = sandbox.isPresent()
                        ? sandboxes.berth(errand.reportingTo(progress), hosted.rights())
                        : hosted.berthFor(Scope.of(errand.tenant(), "").inCall(errand.call()));
                Instances.Use use = hosted.instances.use(new Instances.Key(errand.tenant(), sandbox))) {
            Client client = use.instance().connect(berth, progress, notes::add);
            if (!tool.definition().equals(hosted.pin(errand.tenant(), client).get(tool.name()))) {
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
            notes.addAll(berth.drainNotes());
            notes.addAll(client.session().drainRefusals());
            result = Optional.of(new Results(
                            new Cleaner(hosted.platform.redactor()),
                            hosted.rights().limits().output(),
                            notes)
                    .of(reply));
        }
    }

    private JsonNode call(Client client, Consumer<String> progress) {
        try (Trail.Stay unused = client.session().trail().enter(errand.call())) {
            return client.call(tool.name(), arguments, trace, progress);
        } catch (InterruptedException e) {
            throw new Fault(
                    Fault.Code.STOPPED, "The server was told to stop the call. It may have done part of the work.", e);
        }
    }

    @Override
    public Relayed report(Optional<String> job, String status) {
        return new Relayed(job.isPresent() ? Optional.empty() : result, job, status);
    }
}
