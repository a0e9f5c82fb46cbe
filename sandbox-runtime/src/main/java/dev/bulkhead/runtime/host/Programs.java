package dev.bulkhead.runtime.host;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.security.auth.module.UnixSystem;
import dev.bulkhead.runtime.fault.Fault;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/** Finds and starts the host's programs. */
public final class Programs {
    /** A parent-death signal fires when the starting <em>thread</em> ends, so this one never does. */
    private static final ExecutorService PARENT =
            Executors.newSingleThreadExecutor(Threads.daemons("bulkhead-process-parent"));

    private static final Duration PATIENCE = Duration.ofSeconds(30);
    private static final int MAX_OUTPUT = 1 << 20;

    /** How a short command ended, and what it printed. */
    public record Output(boolean succeeded, String text) {}

    private Programs() {}

    public static boolean runningAsRoot() {
        return new UnixSystem().getUid() == 0;
    }

    public static Optional<Path> find(String name) {
        return Arrays.stream(
                        System.getenv().getOrDefault("PATH", "/usr/bin:/bin").split(":", -1))
                .filter(folder -> folder.startsWith("/"))
                .map(folder -> Path.of(folder, name))
                .filter(file -> Files.isRegularFile(file) && Files.isExecutable(file))
                .findFirst();
    }

    public static Path require(String name, String debianPackage) {
        return find(name)
                .orElseThrow(() -> new Fault(
                        Fault.Code.HOST_NOT_READY,
                        name + " is not installed. Install it with `sudo apt-get install " + debianPackage
                                + "`, or run `bulkhead setup`."));
    }

    public static Process start(ProcessBuilder command) throws IOException {
        try {
            return CompletableFuture.supplyAsync(() -> startHere(command), PARENT)
                    .join();
        } catch (CompletionException e) {
            throw new IOException(
                    e.getCause() == null ? e.getMessage() : e.getCause().getMessage(), e);
        }
    }

    private static Process startHere(ProcessBuilder command) {
        try {
            return command.start();
        } catch (IOException e) {
            throw new UncheckedIOException(e.getMessage(), e);
        }
    }

    /** Runs a short command and keeps its standard output, or with {@code errorsToo} both outputs. */
    public static Output run(List<String> command, boolean errorsToo) throws InterruptedException {
        // From the root folder, no project's own settings file is picked up.
        ProcessBuilder builder = new ProcessBuilder(command)
                .directory(Path.of("/").toFile())
                .redirectInput(Path.of("/dev/null").toFile())
                .redirectError(ProcessBuilder.Redirect.DISCARD)
                .redirectErrorStream(errorsToo);
        try {
            Process process = start(builder);
            Future<?> deadline = Threads.after("program-deadline", PATIENCE, process::destroyForcibly);
            try (InputStream output = process.getInputStream()) {
                String text = new String(output.readNBytes(MAX_OUTPUT), UTF_8).strip();
                return new Output(process.waitFor() == 0, text);
            } finally {
                deadline.cancel(false);
                process.destroyForcibly();
            }
        } catch (IOException e) {
            return new Output(false, String.valueOf(e.getMessage()));
        }
    }
}
