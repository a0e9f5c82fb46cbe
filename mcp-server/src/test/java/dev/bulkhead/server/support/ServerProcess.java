package dev.bulkhead.server.support;

import java.io.IOException;
import java.net.URI;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import java.util.regex.MatchResult;

/** The packaged server as a child process. It needs {@code mvn package}, so it is for {@code *IT} tests. */
public final class ServerProcess implements AutoCloseable {
    /** How long a test waits for something that should happen soon. */
    public static final Duration PATIENCE = Duration.ofSeconds(90);

    // A first start may have to build the template.
    private static final Duration START = Duration.ofMinutes(10);

    private final Process process;
    private final Transcript stderr;
    private Transcript stdout;
    private URI url;
    private String token;

    private ServerProcess(Process process) {
        this.process = process;
        this.stderr = new Transcript(process.getErrorStream());
    }

    public static Builder builder(Path stateDir) {
        return new Builder(stateDir);
    }

    /** The root of the checkout. */
    public static Path checkout() {
        return testClasses().resolve("../../..").normalize();
    }

    public static Path todaysJar() {
        return testClasses().resolveSibling("quarkus-app/quarkus-run.jar");
    }

    private static Path testClasses() {
        return Path.of(URI.create(ServerProcess.class
                .getProtectionDomain()
                .getCodeSource()
                .getLocation()
                .toString()));
    }

    public Process process() {
        return process;
    }

    public long pid() {
        return process.pid();
    }

    public Transcript stderr() {
        return stderr;
    }

    /** Takes over stdout, so do not use it beside a stdio client. */
    public synchronized Transcript stdout() {
        if (stdout == null) {
            stdout = new Transcript(process.getInputStream());
        }
        return stdout;
    }

    /** The address of {@code /mcp}. */
    public URI url() {
        return url;
    }

    public String token() {
        return token;
    }

    /** A stdio server takes one client, and ends when that is closed. */
    public TestClient connect(Transport transport) {
        return connect(transport, null);
    }

    /** A client whose person accepts the questions that pass the test. With null, it cannot ask. */
    public TestClient connect(Transport transport, Predicate<String> person) {
        return switch (transport) {
            case STDIO -> StatelessClient.overStdio(process, person);
            case HTTP -> StatelessClient.overHttp(url, token, person);
            case HTTP_SESSION -> SessionClient.overHttp(url, token, person);
            case SSE -> SessionClient.overSse(url, token, person);
        };
    }

    /** A stateless HTTP client with another token than the server's own. */
    public TestClient connectAs(String otherToken) {
        return StatelessClient.overHttp(url, otherToken, null);
    }

    /** Waits for the process to end by itself, and gives its exit code. */
    public int awaitExit() throws InterruptedException {
        if (!process.waitFor(PATIENCE.toSeconds(), TimeUnit.SECONDS)) {
            process.destroyForcibly();
            throw new AssertionError("The server did not end. Its stderr:\n" + stderr.text());
        }
        return process.exitValue();
    }

    /** SIGKILL. */
    public void kill() throws InterruptedException {
        process.toHandle().destroyForcibly();
        awaitExit();
    }

    /** SIGTERM, by the handle, since {@link Process#destroy} also closes the pipes. Waits for the end. */
    public void stop() throws InterruptedException {
        process.toHandle().destroy();
        awaitExit();
    }

    @Override
    public void close() {
        try {
            stop();
        } catch (InterruptedException e) {
            process.destroyForcibly();
            Thread.currentThread().interrupt();
        }
    }

    /** How to start a server. */
    public static final class Builder {
        private final Path stateDir;
        private final List<String> flags = new ArrayList<>();
        private final List<String> wrapper = new ArrayList<>();
        private final List<String> jvmFlags = new ArrayList<>();
        private final Map<String, String> environment = new HashMap<>();
        private Path jar = todaysJar();
        private boolean jarAlone;
        private String mainClass = "dev.bulkhead.server.cli.Main";
        private Path folder = Path.of("").toAbsolutePath();

        private Builder(Path stateDir) {
            this.stateDir = stateDir;
        }

        public Builder flags(String... more) {
            flags.addAll(List.of(more));
            return this;
        }

        /** A command that ends by becoming the server's, whose words follow these. */
        public Builder through(List<String> command) {
            wrapper.addAll(command);
            return this;
        }

        public Builder jar(Path other) {
            jar = other;
            return this;
        }

        /** Leaves out the tests' classes and the {@link ClassArchive}, as recording that archive requires. */
        Builder jarAlone() {
            jarAlone = true;
            return this;
        }

        public Builder jvmFlags(String... more) {
            jvmFlags.addAll(List.of(more));
            return this;
        }

        public Builder env(String name, String value) {
            environment.put(name, value);
            return this;
        }

        public Builder inFolder(Path workingFolder) {
            folder = workingFolder;
            return this;
        }

        /** Serves {@link FixtureTools} in place of the real tools. */
        public Builder fixtureTools() {
            mainClass = "dev.bulkhead.server.cli.FixtureMain";
            return this;
        }

        public ServerProcess start(Transport transport) throws IOException, InterruptedException {
            return transport == Transport.STDIO ? stdio() : serve();
        }

        public ServerProcess stdio() throws IOException {
            return command("stdio");
        }

        /** Returns once the server listens, on a free port. */
        public ServerProcess serve() throws IOException, InterruptedException {
            ServerProcess server = command("serve", "--port", "0");
            try {
                MatchResult banner = server.stdout().await("(?s)URL: +(\\S+).*?Token: +([^\n]+)\n", START);
                server.url = URI.create(banner.group(1));
                server.token = environment.getOrDefault("BULKHEAD_TOKEN", banner.group(2));
                return server;
            } catch (AssertionError e) {
                server.kill();
                throw new AssertionError("The server did not start:\n" + server.stderr.awaitEnd(), e);
            }
        }

        /** Starts any command. The state folder and the flags go after the given words. */
        public ServerProcess command(String... words) throws IOException {
            List<String> line = new ArrayList<>(List.of(
                    Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                    "-XX:+UseSerialGC",
                    // Tests' servers are too short-lived to gain from the optimising compiler. The bench's is not.
                    "-XX:TieredStopAtLevel=" + (System.getProperty("surefire.test.class.path") == null ? 4 : 1),
                    "-Xlog:disable",
                    "-Xlog:all=warning:stderr",
                    "--enable-native-access=ALL-UNNAMED",
                    "--add-opens=java.base/java.lang=ALL-UNNAMED",
                    "-Dbulkhead.home=" + checkout()));
            line.addAll(0, wrapper);
            line.addAll(jvmFlags);

            if (!jarAlone && jar.equals(todaysJar())) {
                line.addAll(ClassArchive.flags());
            }
            line.addAll(List.of("-cp", jarAlone ? jar.toString() : jar + ":" + testClasses(), mainClass));
            line.addAll(List.of(words));
            line.addAll(List.of("--state-dir", stateDir.toString()));
            line.addAll(flags);
            ProcessBuilder builder = new ProcessBuilder(line).directory(folder.toFile());
            builder.environment().remove("BULKHEAD_TOKEN");
            builder.environment().put("LC_ALL", "C.UTF-8");
            builder.environment().putAll(environment);
            return new ServerProcess(builder.start());
        }
    }
}
