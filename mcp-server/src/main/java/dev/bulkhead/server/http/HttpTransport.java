package dev.bulkhead.server.http;

import static java.util.Objects.requireNonNull;

import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.sandbox.Sandboxes;
import dev.bulkhead.server.rpc.McpService;
import dev.bulkhead.server.tools.Tools;
import io.quarkus.runtime.Quarkus;
import io.quarkus.runtime.QuarkusApplication;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntConsumer;
import org.eclipse.microprofile.config.ConfigProvider;
import org.jspecify.annotations.Nullable;

/** Starts Quarkus, which nothing but the HTTP transports needs. A process does this at most once. */
public final class HttpTransport {
    // Quarkus makes its objects itself, so what the command line made reaches them through this field.
    private static volatile @Nullable HttpTransport current;

    final HttpSettings settings;
    final McpService service;
    final Optional<Tools> tools;
    final Optional<Sandboxes> sandboxes;
    final GracefulShutdown stop;
    private final IntConsumer onListening;
    private final String workingFolder = System.getProperty("user.dir");

    private HttpTransport(
            HttpSettings settings,
            McpService service,
            Optional<Tools> tools,
            GracefulShutdown stop,
            IntConsumer onListening) {
        this.tools = tools;
        sandboxes = tools.map(Tools::sandboxes);
        this.stop = stop;
        this.settings = settings;
        this.service = service;
        this.onListening = onListening;
    }

    static HttpTransport current() {
        return requireNonNull(current, "Quarkus was not started by HttpTransport");
    }

    /** Fails at once, and in plain words, where listening would fail. */
    public static void checkAddress(String host, int port) {
        checkAddress(host, port, "--port");
    }

    /** {@code flag} is the one that gave the port. */
    public static void checkAddress(String host, int port, String flag) {
        try {
            new ServerSocket(port, 1, InetAddress.getByName(host)).close();
        } catch (IOException | IllegalArgumentException e) {
            throw new Fault(
                    Fault.Code.HOST_NOT_READY,
                    "Cannot listen on " + host + " port " + port + ": " + e.getMessage() + ". Choose another " + flag
                            + " (0 takes any free one) or --host.",
                    e);
        }
    }

    /**
     * Serves until the process is told to stop.
     *
     * @param tools the service's, for the routes that are not MCP
     * @param onListening gets the port
     * @return the exit code
     */
    public static int run(
            HttpSettings settings,
            McpService service,
            Optional<Tools> tools,
            GracefulShutdown stop,
            IntConsumer onListening) {
        checkAddress(settings.host(), settings.port());
        current = new HttpTransport(settings, service, tools, stop, onListening);
        // System properties outrank environment variables.
        settings.properties().forEach(System::setProperty);
        // Quarkus reads .env and config/application.properties under user.dir. The working folder may be a
        // project that a model can write to, so Quarkus is shown a place that can hold no files.
        System.setProperty("user.dir", "/dev/null");
        AtomicInteger exitCode = new AtomicInteger();
        Quarkus.run(Application.class, (code, cause) -> {
            exitCode.set(code);
            if (cause != null) {
                System.err.println("The HTTP server could not start: " + cause);
            }
        });
        return exitCode.get();
    }

    /** What Quarkus runs once it is listening. */
    public static final class Application implements QuarkusApplication {
        @Override
        public int run(String... arguments) {
            HttpTransport transport = current();
            System.setProperty("user.dir", transport.workingFolder);
            transport.onListening.accept(
                    ConfigProvider.getConfig().getValue(transport.settings.portProperty(), Integer.class));
            Quarkus.waitForExit();
            return 0;
        }
    }
}
