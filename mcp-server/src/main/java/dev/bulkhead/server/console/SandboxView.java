package dev.bulkhead.server.console;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.SandboxAction;
import dev.bulkhead.policy.mounts.Mount;
import dev.bulkhead.policy.tools.ToolPolicy;
import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.runtime.audit.AuditEvent;
import dev.bulkhead.runtime.audit.EventType;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.sandbox.SandboxLifecycle;
import dev.bulkhead.runtime.sandbox.SandboxStatus;
import dev.bulkhead.runtime.sandbox.Sandboxes;
import dev.bulkhead.runtime.sandbox.store.Owner;
import dev.bulkhead.runtime.sandbox.store.SandboxAddress;
import dev.bulkhead.runtime.sandbox.store.SandboxName;
import dev.bulkhead.server.auth.Identity;
import dev.bulkhead.server.operator.OperatorClient;
import dev.bulkhead.server.protocol.ToolResult;
import dev.bulkhead.server.tools.DefaultSandboxName;
import dev.bulkhead.server.tools.StatusFormats;
import dev.bulkhead.server.transfer.Links;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;

/** Sandboxes and snapshots, and an operator's two actions on them. */
public final class SandboxView {
    private final Sandboxes sandboxes;

    public SandboxView(Sandboxes sandboxes) {
        this.sandboxes = sandboxes;
    }

    public Map<String, Object> list(Identity reader) throws IOException {
        Optional<Owner> only = reader.role().readsTenant()
                ? Optional.empty()
                : Optional.of(
                        new Owner(reader.caller().tenant(), reader.caller().user()));
        SandboxLifecycle sandboxLifecycle = sandboxes.lifecycle();
        return Map.of(
                "sandboxes",
                        rows(
                                reader,
                                sandboxLifecycle.sandboxes(only),
                                status -> StatusFormats.sandbox(status, DefaultSandboxName.PLAIN)),
                "snapshots", rows(reader, sandboxLifecycle.snapshots(only), StatusFormats::snapshot));
    }

    private static List<Map<String, Object>> rows(
            Identity reader, List<SandboxStatus> all, Function<SandboxStatus, Map<String, Object>> form) {
        List<Map<String, Object>> rows = new ArrayList<>();
        for (SandboxStatus status : all) {
            Owner owner = status.address().owner();
            if (reader.sees(owner.tenant(), owner.user())) {
                Map<String, Object> row = new LinkedHashMap<>(form.apply(status));
                row.put("user", owner.user());
                rows.add(row);
            }
        }
        return rows;
    }

    /** What the policy opens of one of the reader's own sandboxes. Each door decides again when it is used. */
    public Map<String, Object> doors(Identity reader, String name, Links links) throws IOException {
        if (!reader.role().callsTools()) {
            throw new Fault(Fault.Code.DENIED, "The role " + reader.role().id() + " may not use a sandbox.");
        }
        SandboxAddress address = new SandboxAddress(
                new Owner(reader.caller().tenant(), reader.caller().user()), new SandboxName(name));
        sandboxes.lifecycle().status(address);
        Policy policy = sandboxes.policy(reader.caller().tenant());
        ToolPolicy files = policy.tool(ToolName.READ_FILE);
        return Map.of(
                "folders",
                        Stream.concat(
                                        files.volumes().stream(),
                                        files.mounts().stream().map(Mount::at))
                                .map(GuestPath::toString)
                                .toList(),
                "reviewed", !policy.reviewedMounts().isEmpty(),
                "ports", policy.tool(ToolName.EXECUTE).ports(),
                "previews",
                        links.previewsOf(address).stream()
                                .map(link -> Map.of(
                                        "port",
                                        link.port(),
                                        "url",
                                        links.urlOf(link),
                                        "expires",
                                        link.expires().toString()))
                                .toList());
    }

    /** The tenant is always the operator's own, so another's sandbox cannot even be named. */
    public Map<String, Object> perform(Identity operator, SandboxAction action, String user, String name)
            throws IOException, InterruptedException {
        SandboxAddress address = new SandboxAddress(new Owner(operator.caller().tenant(), user), new SandboxName(name));
        sandboxes.lifecycle().status(address);
        // A full disk does not stop the action, since deleting a sandbox may be the mend.
        sandboxes.record(new AuditEvent(EventType.OPERATOR, address.scope())
                .with("action", action.id())
                .with("by", operator.caller().user())
                .with("via", "console"));
        ToolResult result = new OperatorClient(sandboxes.lifecycle())
                .perform(address, Map.of("action", action.id(), "sandbox", name));
        if (result.isError()) {
            throw new Fault(Fault.Code.BUSY, result.text());
        }
        return Map.of("message", result.text());
    }
}
