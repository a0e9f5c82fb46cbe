package dev.bulkhead.runtime.audit;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.policy.AuditSettings;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.usage.Account;
import dev.bulkhead.runtime.usage.UsageLog;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.Writer;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;

/** Another process on a state folder. For each number on its input it records that many events, and prints how each went. */
final class WriterProcess implements AutoCloseable {
    private final Process process;
    private final BufferedReader replies;

    WriterProcess(Path state, String name, long rotateAt) throws IOException {
        process = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-XX:TieredStopAtLevel=1",
                        "-XX:+UseSerialGC",
                        "-XX:-UsePerfData",
                        "-cp",
                        System.getProperty("java.class.path"),
                        WriterProcess.class.getName(),
                        state.toString(),
                        name,
                        Long.toString(rotateAt))
                .redirectErrorStream(true)
                .start();
        replies = process.inputReader(UTF_8);
    }

    public static void main(String[] arguments) throws IOException {
        Path state = Path.of(arguments[0]);
        AuditSettings settings = Logs.settings(Long.parseLong(arguments[2]), 1);
        BufferedReader orders = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        UsageLog usage = new UsageLog(state);
        Instant start = Instant.parse("2020-01-01T00:00:00Z");
        int number = 0;
        try (AuditLog log = new AuditLog(state, () -> settings)) {
            for (String order = orders.readLine(); order != null; order = orders.readLine()) {
                for (int i = Integer.parseInt(order); i > 0; i--) {
                    try {
                        log.record(new AuditEvent(EventType.FILE, AuditScope.of(arguments[1], "")).with("n", number));
                        if (number % 10 == 0) {
                            usage.ran(new Account(arguments[1], "", "", false), start, start.plusMillis(1), 1, 0, 0, 0);
                        }
                        System.out.println(number++);
                    } catch (Fault e) {
                        System.out.println(e.code().id() + ": " + e.getMessage());
                    }
                }
            }
        }
    }

    void order(int count) throws IOException {
        process.getOutputStream().write((count + "\n").getBytes(UTF_8));
        process.getOutputStream().flush();
    }

    List<String> replies(int count) {
        return replies.lines().limit(count).toList();
    }

    /** As a full disk does, the limit lets a write through in part and then fails it. */
    void limitFileSize(String bytes) throws IOException, InterruptedException {
        assertThat(new ProcessBuilder("prlimit", "--pid", Long.toString(process.pid()), "--fsize=" + bytes + ":")
                        .start()
                        .waitFor())
                .isZero();
    }

    /** SIGKILL. Returns the replies that were still unread. */
    List<String> kill() {
        process.toHandle().destroyForcibly();
        return replies.lines().toList();
    }

    @Override
    public void close() throws IOException {
        process.getOutputStream().close();
        replies.transferTo(Writer.nullWriter());
        process.onExit().join();
    }
}
