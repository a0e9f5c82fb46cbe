package dev.bulkhead.server.e2b;

import dev.bulkhead.policy.SandboxAction;
import dev.bulkhead.policy.tools.Limits;
import dev.bulkhead.policy.tools.ToolPolicy;
import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.runtime.sandbox.CallContext;
import dev.bulkhead.runtime.sandbox.SandboxStatus;
import dev.bulkhead.runtime.sandbox.Sandboxes;
import dev.bulkhead.runtime.sandbox.store.Owner;
import dev.bulkhead.runtime.sandbox.store.SandboxAddress;
import dev.bulkhead.runtime.sandbox.store.SandboxName;
import dev.bulkhead.server.auth.Identity;
import dev.bulkhead.server.transfer.Bearer;
import java.io.IOException;
import java.security.SecureRandom;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/** Makes sandboxes, from a template, a snapshot or another sandbox, and keeps snapshots. */
final class E2bCreation {
    /** The SDKs' own defaults. They mean execute's template, unless the policy gives them another. */
    private static final Set<String> USUAL_TEMPLATES = Set.of("base", "code-interpreter-v1");

    private static final SecureRandom RANDOM = new SecureRandom();
    private static final Map<String, String> NOT_SERVED = Map.of(
            "mcp", "Host MCP servers with `servers` in the policy.",
            "iam", "Grant credentials with `secrets` in the policy.",
            "volumeMounts", "Share folders with `mounts` in the policy.");

    private final Sandboxes sandboxes;
    private final E2bDoors doors;
    private final E2bRecords records;

    E2bCreation(Sandboxes sandboxes, E2bDoors doors, E2bRecords records) {
        this.sandboxes = sandboxes;
        this.doors = doors;
        this.records = records;
    }

    /** A letter and 96 bits, from {@code digits} if there are any. */
    static String newId(Optional<String> digits) {
        byte[] random = new byte[E2bRecord.ID_LENGTH];
        RANDOM.nextBytes(random);
        return ("i" + digits.orElse(HexFormat.of().formatHex(random))).substring(0, E2bRecord.ID_LENGTH);
    }

    /** A sandbox that has this id already is given again, since the request is then a repeat. */
    E2bRecord create(Identity identity, String id, JsonFields request) throws IOException, InterruptedException {
        Owner owner = E2bDoors.owner(identity);
        Optional<E2bRecord> made = records.find(id)
                .map(E2bSandbox::record)
                .filter(record -> record.owner().equals(owner));
        if (made.isPresent()) {
            return made.get();
        }
        NOT_SERVED.forEach((name, instead) -> {
            if (request.has(name)) {
                throw E2bRefusal.invalid("Bulkhead does not serve the option " + name + ". " + instead);
            }
        });
        requireResources(owner, request);
        String source = request.text("templateID");
        Optional<E2bRecord> snapshot = isTemplate(owner, source)
                ? Optional.empty()
                : Optional.of(snapshot(owner, source).orElseThrow(() -> unknown(owner)));
        Map<String, String> variables = request.variables("envVars");
        E2bRecord record = new E2bRecord(
                owner,
                id,
                new E2bRecord.Origin(
                        source,
                        snapshot.map(saved -> saved.origin().template()).orElse(source),
                        request.map("metadata"),
                        snapshot.filter(saved -> variables.isEmpty())
                                .map(saved -> saved.origin().variables())
                                .orElse(variables),
                        request.object("network").flag("allowPublicTraffic").orElse(true)),
                NetworkOptions.of(request.object("network"), request.flag("allow_internet_access")),
                Schedule.of(request),
                List.of(identity.storedTokenId()),
                snapshot.map(E2bRecord::contexts).orElse(List.of()));
        Bearer bearer = E2bDoors.bearer(identity, record.address());
        if (snapshot.isEmpty()) {
            return doors.asExecute(bearer, "create", Map.of(), call -> {
                sandboxes.setup().create(call.context(), record.options());
                return start(record, call.context());
            });
        }
        return doors.asAction(bearer, SandboxAction.FORK, Map.of("snapshot", source, "to", id), call -> {
            sandboxes
                    .lifecycle()
                    .during(call.context().call())
                    .forkSnapshot(snapshot.get().address(), record.address().name());
            return start(record, call.context());
        });
    }

    /** Less than the policy gives is no reason to refuse. */
    void requireResources(Owner owner, JsonFields request) {
        Limits limits = execute(owner).limits();
        if (request.count("cpuCount").orElse(0) > limits.cpus()
                || request.count("memoryMB").orElse(0) > limits.memory().bytes() >> 20) {
            throw new E2bRefusal(
                    403,
                    "The policy gives a sandbox " + limits.cpus() + " CPUs and " + limits.memory()
                            + " of memory (tools.execute.limits). Ask for no more.");
        }
    }

    /** Its time counts from when it answers. A sandbox that cannot start is removed again. */
    private E2bRecord start(E2bRecord record, CallContext context) throws IOException, InterruptedException {
        try {
            sandboxes.setup().configure(record.address(), record.options());
            sandboxes.setup().start(context);
            Instant now = Instant.now();
            return records.add(record.with(record.schedule()
                            .pausedAt(now)
                            .runningFor(record.schedule().timeoutSeconds(), now)))
                    .record();
        } catch (IOException | InterruptedException | RuntimeException e) {
            sandboxes.lifecycle().during(context.call()).delete(record.address());
            throw e;
        }
    }

    E2bRecord fork(Visit visit, int seconds) throws InterruptedException {
        E2bRecord source = visit.sandbox().record();
        E2bRecord copy = new E2bRecord(
                source.owner(),
                newId(Optional.empty()),
                source.origin(),
                source.network(),
                source.schedule().runningFor(seconds, Instant.now()),
                List.of(visit.bearer().token()),
                source.contexts());
        return doors.asAction(visit.bearer(), SandboxAction.FORK, Map.of("to", copy.id()), call -> {
            sandboxes
                    .lifecycle()
                    .during(call.context().call())
                    .fork(source.address(), copy.address().name());
            return start(
                    copy,
                    new CallContext(
                            copy.address(),
                            call.context().call(),
                            call.context().token(),
                            step -> {}));
        });
    }

    private ToolPolicy execute(Owner owner) {
        return sandboxes.policy(owner.tenant()).tool(ToolName.EXECUTE);
    }

    boolean isTemplate(Owner owner, String name) {
        return USUAL_TEMPLATES.contains(name) || execute(owner).templates().containsKey(name);
    }

    private E2bRefusal unknown(Owner owner) {
        Set<String> names = new TreeSet<>(USUAL_TEMPLATES);
        names.addAll(execute(owner).templates().keySet());
        return new E2bRefusal(
                404,
                "There is no such template or snapshot. The templates are " + String.join(", ", names)
                        + ". The operator adds one with tools.execute.templates in the policy.");
    }

    /** Empty for a name that no snapshot of this API has. */
    Optional<E2bRecord> snapshot(Owner owner, String name) throws IOException {
        return snapshotsOf(owner).stream()
                .filter(record -> record.id().equals(name))
                .findFirst();
    }

    private List<E2bRecord> snapshotsOf(Owner owner) throws IOException {
        List<E2bRecord> all = new ArrayList<>();
        for (SandboxStatus status : sandboxes.lifecycle().snapshots(Optional.of(owner))) {
            records.snapshot(status.address()).ifPresent(all::add);
        }
        return all;
    }

    List<E2bRecord> snapshots(Identity identity) throws InterruptedException {
        Owner owner = E2bDoors.owner(identity);
        return doors.asAction(
                E2bDoors.bearer(identity, new SandboxAddress(owner, SandboxName.DEFAULT)),
                SandboxAction.LIST,
                Map.of(),
                call -> snapshotsOf(owner));
    }

    E2bRecord takeSnapshot(Visit visit, String name) throws InterruptedException {
        E2bRecord source = visit.sandbox().record();
        if (isTemplate(source.owner(), name)) {
            throw E2bRefusal.invalid("That is a template's name. Give the snapshot another.");
        }
        E2bRecord.Origin origin = new E2bRecord.Origin(
                source.id(),
                source.origin().template(),
                Map.of(),
                source.origin().variables(),
                false);
        Instant now = Instant.now();
        E2bRecord snapshot = new E2bRecord(
                source.owner(),
                name.isEmpty() ? newId(Optional.empty()) : name,
                origin,
                source.network(),
                source.schedule().pausedAt(now).runningFor(0, now),
                List.of(),
                source.contexts());
        return doors.asAction(visit.bearer(), SandboxAction.SNAPSHOT, Map.of("snapshot", snapshot.id()), call -> {
            sandboxes
                    .lifecycle()
                    .during(call.context().call())
                    .snapshot(source.address(), snapshot.address().name());
            records.addSnapshot(snapshot);
            return snapshot;
        });
    }

    void deleteSnapshot(Identity identity, String name) throws IOException, InterruptedException {
        Owner owner = E2bDoors.owner(identity);
        SandboxAddress address = snapshot(owner, name)
                .orElseThrow(() -> new E2bRefusal(404, "You have no such snapshot."))
                .address();
        doors.asAction(
                E2bDoors.bearer(identity, address), SandboxAction.DELETE_SNAPSHOT, Map.of("snapshot", name), call -> {
                    sandboxes.lifecycle().during(call.context().call()).deleteSnapshot(address);
                    records.removeSnapshot(address);
                    return true;
                });
    }
}
