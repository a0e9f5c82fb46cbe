package dev.bulkhead.server.e2b;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bulkhead.policy.SandboxAction;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.TenantLimit;
import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.server.auth.Identity;
import dev.bulkhead.server.http.BlockingOutput;
import dev.bulkhead.server.http.BlockingRequests;
import dev.bulkhead.server.http.GracefulShutdown;
import dev.bulkhead.server.http.HttpSettings;
import dev.bulkhead.server.http.PeriodicTasks;
import dev.bulkhead.server.http.PreviewEndpoint;
import dev.bulkhead.server.http.SideListeners;
import dev.bulkhead.server.tools.Tools;
import dev.bulkhead.server.transfer.EntryDoors;
import dev.bulkhead.server.transfer.FileDoors;
import io.vertx.core.Vertx;
import io.vertx.core.http.HttpServer;
import io.vertx.core.http.HttpServerOptions;
import io.vertx.core.http.HttpServerRequest;
import io.vertx.ext.web.Router;
import io.vertx.ext.web.RoutingContext;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;

/** Listens for E2B's SDKs. One port serves the control API and, by host name or by header, each sandbox's ports. */
public final class E2bServer {
    private static final int DAEMON_PORT = 49983;
    private static final int INTERPRETER_PORT = 49999;
    private static final int LONGEST_REQUEST_LINE = 16 << 10;

    private final E2bSettings settings;
    private final HttpSettings http;
    private final GracefulShutdown stop;
    private final E2bSandboxes sandboxes;
    private final E2bAccess access;
    private final ControlRoutes control;
    private final ProcessRoutes processes;
    private final FilesystemRoutes filesystem;
    private final FileContentRoutes contents;
    private final InterpreterRoutes interpreter;
    private final PreviewEndpoint previews;
    private final E2bDoors doors;
    private final TenantLimit heldBytes = new TenantLimit(64 << 20, 256 << 20);
    private final BlockingRequests workers = new BlockingRequests(BlockingRequests.MAX_FOR_EACH_TENANT);

    /** They have room of their own, so that a tenant which has used it up can still end them. */
    private final BlockingRequests streams = new BlockingRequests(BlockingRequests.MAX_FOR_EACH_TENANT);

    /** Fails if another server has the E2B sandboxes of this state folder. */
    public E2bServer(E2bSettings settings, HttpSettings http, Tools tools, GracefulShutdown stop) {
        this.settings = settings;
        this.http = http;
        this.stop = stop;
        E2bRecords records = new E2bRecords(tools.sandboxes().locations().state());
        tools.sandboxes().onRemoval(records::removeAt);
        doors = new E2bDoors(tools.gate(), tools.sandboxes());
        sandboxes = new E2bSandboxes(tools.sandboxes(), doors, records);
        access = new E2bAccess(http.authenticator(), records, tools.sandboxes().audit(), stop);
        control = new ControlRoutes(
                tools.sandboxes(), sandboxes, new E2bCreation(tools.sandboxes(), doors, records), access);
        processes = new ProcessRoutes(tools.sandboxes(), doors);
        FileDoors files = new FileDoors(tools.gate(), tools.sandboxes());
        filesystem = new FilesystemRoutes(files, new EntryDoors(tools.gate(), tools.sandboxes()));
        contents = new FileContentRoutes(files);
        interpreter = new InterpreterRoutes(tools.sandboxes(), doors, records);
        previews = new PreviewEndpoint(tools, "");
    }

    /** A token in the form that older SDKs insist on. */
    public static String apiKeyOf(String token) {
        return E2bAccess.KEY_PREFIX + HexFormat.of().formatHex(token.getBytes(UTF_8));
    }

    /** Returns the port. */
    public int listen() {
        sandboxes.forgetRemoved();
        Vertx vertx = SideListeners.newVertx();
        ConnectionLimits connections = new ConnectionLimits();
        Router router = Router.router(vertx);
        router.route().handler(connections::track).handler(this::serve);
        router.route().failureHandler(request -> E2bRefusal.of(request).asJson().accept(request));
        HttpServerOptions options =
                SideListeners.options().setTcpKeepAlive(true).setMaxInitialLineLength(LONGEST_REQUEST_LINE);
        http.tls().ifPresent(tls -> options.setSsl(true).setKeyCertOptions(tls.keyCertOptions()));
        try {
            HttpServer server = BlockingOutput.await(() -> vertx.createHttpServer(options)
                    .connectionHandler(connections::admit)
                    .requestHandler(router)
                    .listen(settings.port(), http.host()));
            PeriodicTasks.every(Duration.ofSeconds(1), () -> {
                if (!stop.hasBegun()) {
                    sandboxes.settleOverdue();
                }
            });
            return server.actualPort();
        } catch (IOException e) {
            throw new Fault(Fault.Code.HOST_NOT_READY, "Cannot listen on --e2b-port: " + e.getCause(), e);
        }
    }

    private void serve(RoutingContext context) {
        if (stop.hasBegun()) {
            throw new E2bRefusal(503, "The server is stopping. Try again soon.");
        }
        Optional<SandboxPort> target = SandboxPort.of(context.request());
        if (target.filter(named -> named.port() != DAEMON_PORT && named.port() != INTERPRETER_PORT)
                .isPresent()) {
            servePreview(context, target.get());
            return;
        }
        E2bRequest request = new E2bRequest(context);
        if (request.path().equals(FileContentRoutes.PATH)
                && !request.query("signature").isEmpty()) {
            inSandbox(context, () -> admitSigned(target, request), visit -> contents.serve(visit, request), request);
        } else if (target.isEmpty() && request.path().equals("/health")) {
            E2bReply.empty().accept(context);
        } else if (target.isEmpty()) {
            access.admit(
                    context,
                    () -> access.byApiKey(request),
                    identity -> answer(context, identity, request, () -> control.serve(identity, request)));
        } else if (target.get().port() == DAEMON_PORT) {
            inSandbox(
                    context,
                    () -> access.byToken(target.get().id(), request, false),
                    visit -> serveDaemon(visit, request),
                    request);
        } else {
            // The SDK for Python manages contexts with the traffic token alone.
            boolean runsCode = request.path().equals(InterpreterRoutes.EXECUTE);
            inSandbox(
                    context,
                    () -> access.byToken(target.get().id(), request, !runsCode),
                    visit -> interpreter.serve(visit, request),
                    request);
        }
    }

    private Visit admitSigned(Optional<SandboxPort> target, E2bRequest request) throws InterruptedException {
        Visit visit = access.bySignature(target.map(SandboxPort::id), request);
        doors.requireAction(
                visit.bearer(),
                request.method().equals("POST") ? SandboxAction.UPLOAD_LINK : SandboxAction.DOWNLOAD_LINK);
        return visit;
    }

    private E2bReply serveDaemon(Visit visit, E2bRequest request) throws IOException, InterruptedException {
        if (request.path().equals("/health")) {
            return E2bReply.empty();
        }
        if (request.path().equals(FileContentRoutes.PATH)) {
            return contents.serve(visit, request);
        }
        ConnectCall call = new ConnectCall(request);
        return call.answer(() -> call.service().equals("process.Process")
                ? processes.serve(visit, call)
                : filesystem.serve(visit, call));
    }

    private interface Route {
        E2bReply serve(Visit visit) throws IOException, InterruptedException;
    }

    private void inSandbox(RoutingContext context, Threads.Step<Visit> admission, Route route, E2bRequest request) {
        access.admit(
                context,
                admission,
                visit -> answer(context, visit.identity(), request, () -> {
                    sandboxes.requireRunning(visit);
                    return route.serve(visit);
                }));
    }

    private void answer(RoutingContext context, Identity identity, E2bRequest request, Threads.Step<E2bReply> work) {
        access.tieToToken(context, identity);
        boolean lasts = request.path().equals(InterpreterRoutes.EXECUTE) || ConnectCall.isStream(request);
        (lasts ? streams : workers)
                .run(
                        context,
                        identity.caller(),
                        () -> {
                            try (E2bRequest.Held unused = request.countAgainst(
                                    heldBytes, identity.caller().tenant())) {
                                return work.run();
                            } catch (E2bRefusal | Fault | IOException e) {
                                if (request.hasBegunAnswer()) {
                                    throw e;
                                }
                                return E2bRefusal.of(e).asJson();
                            }
                        },
                        reply -> reply.accept(context));
    }

    private void servePreview(RoutingContext context, SandboxPort target) {
        HttpServerRequest request = context.request().pause();
        boolean secure = request.isSSL() || "https".equals(request.getHeader("X-Forwarded-Proto"));
        String origin = (secure ? "https://" : "http://") + request.getHeader("Host");
        List<String> keys = new ArrayList<>(PreviewEndpoint.keysOf(context, origin));
        keys.addAll(request.headers().getAll(E2bAccess.TRAFFIC_HEADER));
        access.admit(
                context,
                () -> {
                    Visit visit = access.toPort(target.id(), keys, settings.publicPorts());
                    doors.requireAction(visit.bearer(), SandboxAction.PREVIEW);
                    sandboxes.requireRunning(visit);
                    return visit;
                },
                visit -> previews.relay(
                        context,
                        new PreviewEndpoint.Target(visit.bearer(), target.port(), origin, visit.key()),
                        () -> visit.sandbox().isRunning()
                                && http.authenticator().holds(visit.identity())));
    }
}
