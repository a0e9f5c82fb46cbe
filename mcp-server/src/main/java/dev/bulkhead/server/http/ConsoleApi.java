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
import dev.bulkhead.server.console.TimelineView;
import dev.bulkhead.server.console.UsageView;
import dev.bulkhead.server.rpc.JsonRpcCodec;
import dev.bulkhead.server.tools.Tools;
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

    private final Tools tools;
    private final Sandboxes sandboxes;
    private final Authenticator authenticator;
    private final BlockingRequests workers;
    private final Duration keepAlive;
    private final EventView events;

    ConsoleApi(Tools tools, Authenticator authenticator, BlockingRequests workers, Duration keepAlive) {
        this.tools = tools;
        sandboxes = tools.sandboxes();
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
            String span = QueryParameters.single(http, "span");
            answer(http, reader -> new UsageView(sandboxes).read(reader, span));
        });
        router.get("/api/sandbox").handler(http -> {
            String name = QueryParameters.single(http, "sandbox");
            answer(http, reader -> view.doors(reader, name, tools.links()));
        });
        TimelineView timeline = new TimelineView(sandboxes, tools.gate());
        router.get("/api/timeline").handler(http -> page(http, timeline));
        router.get("/api/timeline/sandboxes").handler(http -> answer(http, timeline::sandboxes));
        router.get("/api/events").handler(this::recent);
        router.get("/api/events/live").handler(this::follow);
        for (SandboxAction action : List.of(SandboxAction.PAUSE, SandboxAction.DELETE)) {
            router.post("/api/sandboxes/" + action.id())
                    .handler(guard.require(Role::managesSandboxes, action.id() + " sandboxes here"))
                    .handler(http -> {
                        String user = QueryParameters.single(http, "user");
                        String name = QueryParameters.single(http, "sandbox");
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

    private void page(RoutingContext http, TimelineView timeline) {
        TimelineView.Query query = new TimelineView.Query(
                AccessFilter.identity(http),
                QueryParameters.single(http, "user"),
                QueryParameters.single(http, "sandbox"),
                !QueryParameters.single(http, "denied").isEmpty());
        String before = QueryParameters.single(http, "before");
        String after = QueryParameters.single(http, "after");
        answer(http, reader -> after.isEmpty() ? timeline.before(query, before) : timeline.after(query, after));
    }

    private void recent(RoutingContext http) {
        String user = QueryParameters.single(http, "user");
        String sandbox = QueryParameters.single(http, "sandbox");
        answer(http, reader -> {
            try (EventView.Feed feed = events.open(reader, user, sandbox)) {
                return Map.of("events", feed.next());
            }
        });
    }

    private void follow(RoutingContext http) {
        Identity reader = AccessFilter.identity(http);
        String user = QueryParameters.single(http, "user");
        String sandbox = QueryParameters.single(http, "sandbox");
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
}
