package dev.bulkhead.server.http;

import dev.bulkhead.policy.SandboxAction;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.sandbox.Sandboxes;
import dev.bulkhead.server.auth.Authenticator;
import dev.bulkhead.server.auth.Identity;
import dev.bulkhead.server.auth.LogThrottle;
import dev.bulkhead.server.auth.Role;
import dev.bulkhead.server.console.EventView;
import dev.bulkhead.server.console.GrantsView;
import dev.bulkhead.server.console.SandboxView;
import dev.bulkhead.server.console.UsageView;
import dev.bulkhead.server.rpc.JsonRpcCodec;
import io.vertx.ext.web.Router;
import io.vertx.ext.web.RoutingContext;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/**
 * What the console's page asks for. Its log-in is a key that the page sends as a bearer token, and not a cookie: a
 * browser would send a cookie to every port of this host, and a guest's forwarded server may be on one.
 */
final class ConsoleApi {
    private static final Duration LOOK_EVERY = Duration.ofMillis(250);

    private interface Answer {
        Object give(Identity reader) throws IOException, InterruptedException;
    }

    private final Sandboxes sandboxes;
    private final Authenticator authenticator;
    private final BlockingRequests workers;
    private final Duration keepAlive;
    private final EventView events;

    ConsoleApi(Sandboxes sandboxes, Authenticator authenticator, BlockingRequests workers, Duration keepAlive) {
        this.sandboxes = sandboxes;
        this.authenticator = authenticator;
        this.workers = workers;
        this.keepAlive = keepAlive;
        this.events = new EventView(sandboxes.locations().state());
    }

    void mount(Router router, AccessFilter guard) {
        SandboxView view = new SandboxView(sandboxes);
        router.get("/").handler(ConsolePage::sendIndex);
        router.post("/api/login").handler(http -> answer(http, this::logIn));
        router.post("/api/logout").handler(http -> {
            authenticator.logOut(AccessFilter.identity(http));
            HttpReplies.json(http, 200, Map.of());
        });
        router.get("/api/me").handler(http -> answer(http, this::describe));
        router.get("/api/sandboxes").handler(http -> answer(http, view::list));
        router.get("/api/reach").handler(http -> answer(http, new GrantsView(sandboxes)::read));
        router.get("/api/usage").handler(http -> {
            String span = parameter(http, "span");
            answer(http, reader -> new UsageView(sandboxes).read(reader, span));
        });
        router.get("/api/events").handler(this::recent);
        router.get("/api/events/live").handler(this::follow);
        for (SandboxAction action : List.of(SandboxAction.PAUSE, SandboxAction.DELETE)) {
            router.post("/api/sandboxes/" + action.id())
                    .handler(guard.require(Role::managesSandboxes, action.id() + " sandboxes here"))
                    .handler(http -> {
                        String user = parameter(http, "user");
                        String name = parameter(http, "sandbox");
                        answer(http, operator -> view.perform(operator, action, user, name));
                    });
        }
    }

    private Object logIn(Identity identity) {
        if (identity.kind() == Identity.Kind.CONSOLE) {
            throw new Fault(Fault.Code.DENIED, "A log-in cannot be renewed by its own key. Send a token.");
        }
        return Map.of("key", authenticator.logIn(identity));
    }

    private Object describe(Identity identity) {
        return Map.of(
                "tenant", identity.caller().tenant(),
                "user", identity.caller().user(),
                "role", identity.role().id(),
                "audit", sandboxes.policy().operations().audit().enabled());
    }

    private void recent(RoutingContext http) {
        String user = parameter(http, "user");
        String sandbox = parameter(http, "sandbox");
        answer(http, reader -> {
            try (EventView.Feed feed = events.open(reader, user, sandbox)) {
                return Map.of("events", feed.next());
            }
        });
    }

    private void follow(RoutingContext http) {
        Identity reader = AccessFilter.identity(http);
        String user = parameter(http, "user");
        String sandbox = parameter(http, "sandbox");
        EventStream stream = new EventStream(http);
        CountDownLatch gone = new CountDownLatch(1);
        http.addEndHandler(ended -> gone.countDown());
        http.request().resume();
        workers.run(
                http,
                reader.caller(),
                () -> {
                    try (EventView.Feed feed = events.open(reader, user, sandbox)) {
                        // Sent even if it is empty, which tells the page that there is nothing to wait for.
                        stream.send("events", JsonRpcCodec.encode(feed.next()));
                        LogThrottle quiet = new LogThrottle(keepAlive);
                        while (!gone.await(LOOK_EVERY.toMillis(), TimeUnit.MILLISECONDS)) {
                            // What a slow reader has not had stays in the log until it has caught up.
                            List<?> more = stream.isBehind() ? List.of() : feed.next();
                            if (!more.isEmpty()) {
                                stream.send("events", JsonRpcCodec.encode(more));
                            } else if (quiet.tryPass()) {
                                stream.comment();
                            }
                        }
                        return stream;
                    }
                },
                EventStream::end);
    }

    private void answer(RoutingContext http, Answer answer) {
        Identity reader = AccessFilter.identity(http);
        workers.run(
                http,
                reader.caller(),
                () -> JsonRpcCodec.encode(answer.give(reader)),
                body -> HttpReplies.send(http, 200, "application/json", body));
    }

    private static String parameter(RoutingContext http, String name) {
        List<String> values = http.queryParam(name);
        if (values.size() > 1) {
            throw new HttpRefusal(400, "Give " + name + " once.");
        }
        return values.isEmpty() ? "" : values.get(0);
    }
}
