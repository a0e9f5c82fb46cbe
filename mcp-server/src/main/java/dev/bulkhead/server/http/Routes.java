package dev.bulkhead.server.http;

import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.runtime.sandbox.Sandboxes;
import dev.bulkhead.server.auth.FailedLogins;
import dev.bulkhead.server.auth.Role;
import dev.bulkhead.server.rpc.IncomingMessage;
import io.quarkus.oidc.TenantIdentityProvider;
import io.quarkus.runtime.ShutdownDelayInitiatedEvent;
import io.quarkus.vertx.http.HttpServerOptionsCustomizer;
import io.vertx.core.http.HttpServerOptions;
import io.vertx.ext.web.Router;
import io.vertx.ext.web.RoutingContext;
import jakarta.enterprise.event.Observes;
import jakarta.inject.Singleton;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/** Every path that the server answers, in the order of the checks that they come behind. */
@Singleton
final class Routes implements HttpServerOptionsCustomizer {
    private final ServeConfig config;
    private final TenantIdentityProvider provider;
    private final HttpTransport transport = HttpTransport.current();

    Routes(ServeConfig config, TenantIdentityProvider provider) {
        this.config = config;
        this.provider = provider;
    }

    void mount(@Observes Router router) {
        HttpSettings settings = transport.settings;
        StreamableEndpoint streamable = new StreamableEndpoint(transport.service, config.keepAlive());
        Optional<OAuth> oauth =
                settings.oauth().map(given -> new OAuth(given, config.origin().orElseThrow(), provider));
        OpenResponses leases = new OpenResponses(settings.authenticator(), streamable::endSessions);
        FailedLogins failures = new FailedLogins(
                event -> transport.sandboxes.ifPresent(
                        sandboxes -> sandboxes.audit().record(event)),
                task -> Threads.start("failed-login", task));
        AccessFilter guard =
                new AccessFilter(new HostNames(config.hostNames()), settings.authenticator(), oauth, leases, failures);
        PeriodicTasks.every(Duration.ofSeconds(1), leases::sweep);
        transport.sandboxes.ifPresent(sandboxes -> PeriodicTasks.every(
                Duration.ofSeconds(1), () -> sandboxes.jobs().stopWorkOf(settings.authenticator()::isRevoked)));
        PeriodicTasks.every(FailedLogins.PERIOD, failures::flush);
        transport.stop.beforeClosing(failures::flush);

        transport.tools.ifPresent(tools -> {
            PeriodicTasks.every(
                    Duration.ofSeconds(1), () -> tools.links().endRevoked(settings.authenticator()::isRevoked));
            new PreviewEndpoint(tools, settings.previewHost()).mount(router);
        });
        // A load balancer's probe names any host, and learns only yes or no.
        new HealthEndpoint(transport.stop, transport.sandboxes.map(Sandboxes::audit)).mount(router);

        router.route().handler(guard::checkSite);
        for (String resource : OAuth.RESOURCES) {
            router.get(OAuth.METADATA + resource)
                    .handler(http -> HttpReplies.json(
                            http,
                            200,
                            oauth.orElseThrow(() ->
                                            new HttpRefusal(404, "This server has no OAuth provider. Use a token."))
                                    .metadata(resource)));
        }

        ConsolePage.mountForBrowsers(router);
        new ProviderLogin(oauth, settings.authenticator(), guard).mount(router);
        Optional<FileEndpoint> files = transport.tools.map(FileEndpoint::new);
        files.ifPresent(endpoint -> endpoint.mountLinks(router));
        BlockingRequests workers = new BlockingRequests();
        Optional<MetricsEndpoint> metrics =
                transport.sandboxes.map(sandboxes -> new MetricsEndpoint(sandboxes, workers));
        metrics.ifPresent(endpoint -> endpoint.mountForHost(router, settings.metricsToken()));

        router.route().handler(guard::authenticate);
        metrics.ifPresent(endpoint -> endpoint.mountForTenants(router, guard));
        transport.tools.ifPresent(tools -> {
            new ConsoleApi(tools, settings.authenticator(), workers, config.keepAlive()).mount(router, guard);
            new SandboxRoutes(tools, settings.authenticator()).mount(router, guard, files.orElseThrow());
        });
        mountMcp(router, guard, streamable);
        router.route()
                .handler(
                        http -> new HttpRefusal(404, "Streamable HTTP is at /mcp, and legacy SSE at /sse.").send(http));
        router.route().failureHandler(HttpRefusal::sendFailure);
    }

    private void mountMcp(Router router, AccessFilter guard, StreamableEndpoint streamable) {
        RequestBody body = new RequestBody();
        SseEndpoint sse = new SseEndpoint(transport.service, config.keepAlive());
        for (String path : List.of("/mcp", "/sse", SseEndpoint.MESSAGES)) {
            router.route(path).handler(guard.require(Role::callsTools, "call tools"));
        }
        router.post("/mcp").handler(http -> body.read(http, message -> streamable.post(http, admit(http, message))));
        router.get("/mcp").handler(streamable::get);
        router.delete("/mcp").handler(streamable::delete);
        router.route("/mcp").handler(http -> {
            http.response().putHeader("Allow", "POST, DELETE");
            new HttpRefusal(405, "Send messages by POST. GET needs a session.").send(http);
        });
        router.get("/sse").handler(sse::connect);
        router.post(SseEndpoint.MESSAGES)
                .handler(http -> body.read(http, message -> sse.post(http, admit(http, message))));
        router.route("/sse").handler(http -> {
            http.response().putHeader("Allow", "GET");
            new HttpRefusal(405, "This is the legacy SSE endpoint. Streamable HTTP is at /mcp.").send(http);
        });
    }

    // Notifications and responses still pass, since they may be what ends a call.
    private IncomingMessage admit(RoutingContext http, IncomingMessage message) {
        if (transport.stop.hasBegun()
                && (message instanceof IncomingMessage.Request || message instanceof IncomingMessage.Batch)) {
            http.response().putHeader("Retry-After", "5");
            throw new HttpRefusal(503, "The server is stopping. Try again soon.");
        }
        return message.withToken(AccessFilter.identity(http).storedTokenId());
    }

    /** Quarkus goes on serving until this returns, so the last replies get out. */
    void stop(@Observes ShutdownDelayInitiatedEvent event) {
        transport.stop.close();
    }

    // Java's client offers an upgrade to HTTP/2, during which Vert.x would buffer a body before the guard has run.
    @Override
    public void customizeHttpServer(HttpServerOptions options) {
        PreviewEndpoint.withoutWebSocketCompression(options)
                .setHttp2ClearTextEnabled(false)
                .addWebSocketSubProtocol(ShellEndpoint.PROTOCOL);
    }

    @Override
    public void customizeHttpsServer(HttpServerOptions options) {
        customizeHttpServer(options);
    }
}
