package dev.bulkhead.runtime.secrets;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bulkhead.policy.egress.Secret;
import dev.bulkhead.policy.values.Durations;
import dev.bulkhead.runtime.fault.Fault;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** Reads a value from its source. No error repeats anything that the source gave. */
final class SecretReader {
    private static final int LARGEST_VALUE = 64 << 10;

    private final Map<String, String> environment;
    private final Duration commandTimeout;

    SecretReader(Map<String, String> environment, Duration commandTimeout) {
        this.environment = Map.copyOf(environment);
        this.commandTimeout = commandTimeout;
    }

    SecretValue read(Secret secret) {
        byte[] bytes;
        if (secret.source() instanceof Secret.FromEnv source) {
            String text = environment.get(source.variable());
            if (text == null) {
                throw unavailable(secret, source.variable() + " is not set. Set it in the server's environment");
            }
            bytes = text.getBytes(UTF_8);
        } else if (secret.source() instanceof Secret.FromFile source) {
            bytes = fromFile(secret, source.file());
        } else {
            bytes = fromCommand(secret, (Secret.FromCommand) secret.source());
        }
        SecretValue value = new SecretValue(bytes);
        if (bytes.length > LARGEST_VALUE || value.reveal().length == 0) {
            throw unavailable(
                    secret,
                    "its value is " + (bytes.length > LARGEST_VALUE ? "over 64KiB" : "empty") + ". Check its source");
        }
        return value;
    }

    private static byte[] fromFile(Secret secret, Path file) {
        // Opening a pipe could block for ever.
        if (!Files.isRegularFile(file) || !Files.isReadable(file)) {
            throw unavailable(secret, file + " is not a readable file. Create it, or correct from-file");
        }
        try (InputStream in = Files.newInputStream(file)) {
            return in.readNBytes(LARGEST_VALUE + 1);
        } catch (IOException e) {
            throw unavailable(secret, "reading " + file + " failed: " + e.getMessage());
        }
    }

    private byte[] fromCommand(Secret secret, Secret.FromCommand source) {
        // Its errors are dropped, since a tool that fails often prints what it was about to hand over.
        ProcessBuilder builder = new ProcessBuilder(source.command())
                .directory(source.folder().toFile())
                .redirectInput(new File("/dev/null"))
                .redirectError(ProcessBuilder.Redirect.DISCARD);
        builder.environment().clear();
        builder.environment().putAll(environment);
        Process process;
        try {
            process = builder.start();
        } catch (IOException e) {
            throw unavailable(
                    secret, "its command " + source.command().get(0) + " cannot be started. Correct from-command");
        }
        try {
            return outputOf(secret, process);
        } finally {
            if (process.isAlive()) {
                List<ProcessHandle> children = process.descendants().toList();
                process.toHandle().destroyForcibly();
                children.forEach(ProcessHandle::destroyForcibly);
            }
        }
    }

    private byte[] outputOf(Secret secret, Process process) {
        FutureTask<byte[]> output = new FutureTask<>(() -> {
            try (InputStream in = process.getInputStream()) {
                byte[] bytes = in.readNBytes(LARGEST_VALUE + 1);
                if (bytes.length <= LARGEST_VALUE) {
                    process.waitFor();
                }
                return bytes;
            }
        });
        Thread reader = new Thread(output, "secret-command");
        reader.setDaemon(true);
        reader.start();
        String mend = ". Run it in a terminal to see why";
        try {
            byte[] bytes = output.get(commandTimeout.toMillis(), TimeUnit.MILLISECONDS);
            if (bytes.length <= LARGEST_VALUE && process.exitValue() != 0) {
                throw unavailable(secret, "its command exited with status " + process.exitValue() + mend);
            }
            return bytes;
        } catch (TimeoutException e) {
            throw unavailable(secret, "its command did not end within " + Durations.format(commandTimeout) + mend);
        } catch (ExecutionException e) {
            throw unavailable(secret, "its command's output could not be read" + mend);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw unavailable(secret, "the call was cancelled while its command ran");
        }
    }

    private static Fault unavailable(Secret secret, String cause) {
        return new Fault(
                Fault.Code.HOST_NOT_READY, "The secret " + secret.name() + " is not available: " + cause + ".");
    }
}
