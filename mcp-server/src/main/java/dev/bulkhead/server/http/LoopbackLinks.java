package dev.bulkhead.server.http;

import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.server.tools.Tools;
import dev.bulkhead.server.transfer.Links;
import io.vertx.core.Vertx;
import io.vertx.core.http.HttpServerOptions;
import io.vertx.ext.web.Router;
import java.io.IOException;
import java.net.URI;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Serves the links and previews of a stdio server, on a free port of loopback. It listens once the first is asked for. */
public final class LoopbackLinks implements Supplier<Links.Site> {
    private static final int IDLE_SECONDS = 120;

    private final Tools tools;
    private Links.@Nullable Site site;

    public LoopbackLinks(Tools tools) {
        this.tools = tools;
    }

    @Override
    public synchronized Links.Site get() {
        if (site == null) {
            int port = Listener.start(tools);
            site = new Links.Site(
                    URI.create("http://127.0.0.1:" + port), Optional.of(URI.create("http://localhost:" + port)));
        }
        return site;
    }

    /** A class of its own, so that a server that gives no link never loads Vert.x. */
    private static final class Listener {
        static int start(Tools tools) {
            Vertx vertx = SideListeners.newVertx();
            Router router = Router.router(vertx);
            new PreviewEndpoint(tools, "localhost").mount(router);
            new FileEndpoint(tools).mountLinks(router);
            ConsolePage.mountFiles(router);
            router.route().handler(http -> new HttpRefusal(404, "This port serves only links.").send(http));
            router.route().failureHandler(HttpRefusal::sendFailure);
            HttpServerOptions options = SideListeners.options().setIdleTimeout(IDLE_SECONDS);
            try {
                return BlockingOutput.await(() -> vertx.createHttpServer(options)
                                .requestHandler(router)
                                .listen(0, "127.0.0.1"))
                        .actualPort();
            } catch (IOException e) {
                var unused = vertx.close();
                throw new Fault(
                        Fault.Code.HOST_NOT_READY,
                        "No link can be given, since the server cannot listen on loopback: " + e.getCause(),
                        e);
            }
        }
    }
}
