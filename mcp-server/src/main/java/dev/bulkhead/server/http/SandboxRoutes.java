package dev.bulkhead.server.http;

import dev.bulkhead.policy.SandboxAction;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.sandbox.store.Owner;
import dev.bulkhead.runtime.sandbox.store.SandboxAddress;
import dev.bulkhead.runtime.sandbox.store.SandboxName;
import dev.bulkhead.server.auth.Authenticator;
import dev.bulkhead.server.auth.Identity;
import dev.bulkhead.server.auth.Role;
import dev.bulkhead.server.gate.Approval;
import dev.bulkhead.server.protocol.PersonsAnswer;
import dev.bulkhead.server.protocol.Tool;
import dev.bulkhead.server.protocol.ToolCall;
import dev.bulkhead.server.protocol.ToolResult;
import dev.bulkhead.server.tools.Tools;
import dev.bulkhead.server.transfer.Bearer;
import io.vertx.ext.web.Router;
import io.vertx.ext.web.RoutingContext;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** {@code /v1}: the doors into a caller's own sandboxes that are not MCP. No role opens another user's. */
final class SandboxRoutes {
    private final Tools tools;
    private final Authenticator authenticator;
    private final BlockingRequests workers = new BlockingRequests();

    SandboxRoutes(Tools tools, Authenticator authenticator) {
        this.tools = tools;
        this.authenticator = authenticator;
    }

    void mount(Router router, AccessFilter guard, FileEndpoint files) {
        router.route("/v1/*").handler(guard.require(Role::callsTools, "use a sandbox"));
        files.mount(router, (http, sandbox) -> bearer(http, sandbox, "files"));
        ShellEndpoint shells = new ShellEndpoint(tools, new BlockingRequests());
        router.get(ShellEndpoint.PATH + ":sandbox")
                .handler(http -> shells.serve(http, bearer(http, new SandboxName(http.pathParam("sandbox")), "shell")));
        router.post("/v1/sandboxes/:sandbox/:action").handler(this::act);
    }

    private Bearer bearer(RoutingContext http, SandboxName sandbox, String via) {
        Identity identity = AccessFilter.identity(http);
        Owner owner = new Owner(identity.caller().tenant(), identity.caller().user());
        return new Bearer(new SandboxAddress(owner, sandbox), authenticator.storedTokenOf(identity), via);
    }

    /** A call of the {@code sandbox} tool by a person. With {@code id}, they approve the changes that have that id. */
    private void act(RoutingContext http) {
        Identity identity = AccessFilter.identity(http);
        Map<String, Object> arguments =
                new HashMap<>(Map.of("sandbox", http.pathParam("sandbox"), "action", http.pathParam("action")));
        for (String name : List.of("path", "port")) {
            Optional.of(QueryParameters.single(http, name))
                    .filter(value -> !value.isEmpty())
                    .ifPresent(value -> arguments.put(name, value));
        }
        Optional<String> id = Optional.of(QueryParameters.single(http, "id")).filter(value -> !value.isEmpty());
        if (id.isPresent() && !http.pathParam("action").equals(SandboxAction.APPLY.id())) {
            throw new HttpRefusal(400, "Only apply takes an id.");
        }
        Tool tool = tools.tools(identity.caller()).stream()
                .filter(offered -> offered.spec().name().equals("sandbox"))
                .findFirst()
                .orElseThrow(
                        () -> new HttpRefusal(403, "This needs the sandbox tool, which the policy does not offer."));
        boolean asked =
                tool.asksAboutFiles(arguments) || tool.question(arguments).isPresent();
        PersonsAnswer answer = new PersonsAnswer(
                id.isPresent() ? Approval.GRANTED : asked ? Approval.UNAVAILABLE : Approval.NOT_ASKED,
                Optional.empty(),
                id);
        ToolCall call = new ToolCall(
                identity.caller(),
                arguments,
                step -> {},
                answer,
                Optional.empty(),
                authenticator.storedTokenOf(identity),
                ToolCall.USUAL_PATIENCE);
        workers.run(http, identity.caller(), () -> tool.call(call), result -> send(http, result));
    }

    private static void send(RoutingContext http, ToolResult result) {
        Optional<Fault.Code> error = Stream.of(Fault.Code.values())
                .filter(code ->
                        result.isError() && code.id().equals(result.structured().get("error")))
                .findFirst();
        if (error.isPresent()) {
            HttpRefusal.of(new Fault(error.get(), result.text())).send(http);
        } else {
            HttpReplies.json(http, 200, Map.of("text", result.text(), "fields", result.structured()));
        }
    }
}
