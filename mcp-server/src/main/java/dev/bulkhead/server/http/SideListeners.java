package dev.bulkhead.server.http;

import io.vertx.core.Vertx;
import io.vertx.core.VertxOptions;
import io.vertx.core.file.FileSystemOptions;
import io.vertx.core.http.HttpServerOptions;

/** What a listener beside Quarkus's own needs. A server that has none never loads this class, nor Vert.x for it. */
public final class SideListeners {
    private SideListeners() {}

    public static Vertx newVertx() {
        return Vertx.vertx(new VertxOptions()
                .setEventLoopPoolSize(1)
                .setUseDaemonThread(true)
                .setFileSystemOptions(new FileSystemOptions()
                        .setClassPathResolvingEnabled(false)
                        .setFileCachingEnabled(false)));
    }

    /** HTTP/1.1 alone, so that closing a connection ends one response and never another caller's. */
    public static HttpServerOptions options() {
        return PreviewEndpoint.withoutWebSocketCompression(new HttpServerOptions())
                .setHttp2ClearTextEnabled(false)
                .setHandle100ContinueAutomatically(true);
    }
}
