package dev.bulkhead.server.e2b;

import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.sandbox.Sandboxes;
import dev.bulkhead.runtime.sandbox.store.Owner;
import dev.bulkhead.server.auth.Identity;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The control API, under both its older paths and those of /v2. */
final class ControlRoutes {
    private static final Pattern ONE_SANDBOX = Pattern.compile("/sandboxes/([^/]+)(/[a-z-]+)?");
    private static final Pattern ONE_TEMPLATE = Pattern.compile("/templates/(aliases/)?([^/]+)");
    private static final int MAX_FORKS = 16;

    private final Sandboxes host;
    private final E2bSandboxes sandboxes;
    private final E2bCreation creation;
    private final E2bAccess access;

    ControlRoutes(Sandboxes host, E2bSandboxes sandboxes, E2bCreation creation, E2bAccess access) {
        this.host = host;
        this.sandboxes = sandboxes;
        this.creation = creation;
        this.access = access;
    }

    E2bReply serve(Identity identity, E2bRequest request) throws IOException, InterruptedException {
        String path = request.path().replaceFirst("^/v[23](?=/)", "");
        SandboxJson json = new SandboxJson(host.policy(identity.caller().tenant()), access, identity, request);
        Matcher sandbox = ONE_SANDBOX.matcher(path);
        Matcher template = ONE_TEMPLATE.matcher(path);
        if (sandbox.matches() && !sandbox.group(1).equals("metrics")) {
            return serve(
                    sandboxes.find(identity, sandbox.group(1)),
                    request.method() + " " + Objects.toString(sandbox.group(2), "/"),
                    request,
                    json);
        }
        if (template.matches() && request.method().equals(template.group(1) == null ? "DELETE" : "GET")) {
            return serveTemplate(identity, request, ListQuery.decode(template.group(2)));
        }
        return switch (request.method() + " " + path) {
            case "POST /sandboxes" -> {
                Optional<String> repeatable = Optional.of(request.header("Idempotency-Key"))
                        .filter(key -> !key.isEmpty())
                        .map(key -> access.keyFor(identity, E2bAccess.Purpose.IDEMPOTENCY, key));
                yield E2bReply.json(
                        201, json.connection(creation.create(identity, E2bCreation.newId(repeatable), request.json())));
            }
            case "GET /sandboxes" -> {
                ListQuery query = new ListQuery(request, !path.equals(request.path()));
                yield query.page(
                        sandboxes.list(identity).stream().filter(found -> query.wants(found.record())),
                        E2bSandboxes.Described::record,
                        json::details);
            }
            case "GET /snapshots" -> {
                ListQuery query = new ListQuery(request, true);
                yield query.page(
                        creation.snapshots(identity).stream().filter(query::wantsSnapshot),
                        Function.identity(),
                        SandboxJson::snapshot);
            }
            default -> throw notServed(path);
        };
    }

    private E2bReply serve(Visit visit, String route, E2bRequest request, SandboxJson json)
            throws IOException, InterruptedException {
        JsonFields body = request.json();
        if (!body.flag("memory").orElse(true)) {
            throw Schedule.withoutMemory();
        }
        int timeout = body.count("timeout").orElse(Schedule.USUAL_TIMEOUT);
        switch (route) {
            case "GET /" -> {
                return E2bReply.json(200, json.details(sandboxes.describe(visit)));
            }
            case "POST /connect", "POST /resume" -> {
                creation.requireResources(visit.sandbox().record().owner(), body);
                boolean resumed = sandboxes.connect(visit, timeout);
                return E2bReply.json(
                        resumed || route.endsWith("resume") ? 201 : 200,
                        json.connection(visit.sandbox().record()));
            }
            case "GET /metrics" -> {
                Predicate<Instant> wanted = ListQuery.timeSpan(request);
                return E2bReply.json(
                        200,
                        sandboxes.samples(visit).stream()
                                .filter(sample -> wanted.test(sample.time()))
                                .map(SandboxJson::sample)
                                .toList());
            }
            case "POST /snapshots" -> {
                return E2bReply.json(201, SandboxJson.snapshot(creation.takeSnapshot(visit, body.text("name"))));
            }
            case "POST /fork" -> {
                return E2bReply.json(201, fork(visit, body.count("count").orElse(1), timeout, json));
            }
            case "POST /pause" -> {
                if (!sandboxes.pause(visit)) {
                    throw new E2bRefusal(409, "The sandbox is paused already.");
                }
            }
            case "DELETE /" -> sandboxes.kill(visit);
            case "POST /timeout" ->
                sandboxes.reschedule(visit, true, schedule -> schedule.runningFor(timeout, Instant.now()));
            case "POST /refreshes" ->
                sandboxes.reschedule(
                        visit,
                        true,
                        schedule ->
                                schedule.runningAtLeast(body.count("duration").orElse(timeout), Instant.now()));
            case "PUT /paused-retention" ->
                sandboxes.reschedule(visit, false, schedule -> schedule.keptFor(body.count("pausedRetentionSeconds")));
            case "PUT /network" ->
                sandboxes.limitNetwork(visit, NetworkOptions.of(body, body.flag("allow_internet_access")));
            default -> throw notServed(route);
        }
        return E2bReply.empty();
    }

    /** Each fork has a result of its own. */
    private List<Object> fork(Visit visit, int count, int timeout, SandboxJson json) throws InterruptedException {
        if (count < 1 || count > MAX_FORKS) {
            throw E2bRefusal.invalid("One request makes 1 to " + MAX_FORKS + " forks.");
        }
        List<Object> results = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            try {
                results.add(Map.of("sandbox", json.connection(creation.fork(visit, timeout))));
            } catch (Fault fault) {
                results.add(Map.of("error", E2bRefusal.of(fault).fields()));
            }
        }
        return results;
    }

    private E2bReply serveTemplate(Identity identity, E2bRequest request, String name)
            throws IOException, InterruptedException {
        Owner owner = E2bDoors.owner(identity);
        if (request.method().equals("GET")) {
            if (!creation.isTemplate(owner, name)
                    && creation.snapshot(owner, name).isEmpty()) {
                throw new E2bRefusal(404, "There is no such template or snapshot.");
            }
            return E2bReply.json(200, Map.of("templateID", name, "public", false));
        }
        if (creation.isTemplate(owner, name)) {
            throw notServed("/templates");
        }
        creation.deleteSnapshot(identity, name);
        return E2bReply.empty();
    }

    private static E2bRefusal notServed(String route) {
        String instead = route.startsWith("/templates")
                ? "E2B's template builder. Write a template file, build it with `bulkhead template build`, and name it in tools.execute.templates in the policy."
                : route.startsWith("/volumes")
                        ? "volumes. Share folders with `mounts` in the policy."
                        : route.startsWith("/secrets")
                                ? "stored secrets. Grant them with `secrets` in the policy."
                                : route.endsWith("/logs")
                                        ? "a sandbox's logs. Use `bulkhead audit show`, or the console."
                                        : "this route. docs/e2b.md lists what it does.";
        return new E2bRefusal(501, "Bulkhead does not serve " + instead);
    }
}
