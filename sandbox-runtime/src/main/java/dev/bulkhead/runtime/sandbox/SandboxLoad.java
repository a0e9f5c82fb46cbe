package dev.bulkhead.runtime.sandbox;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bulkhead.policy.tools.Backend;
import dev.bulkhead.policy.tools.Limits;
import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.session.ToolSession;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/**
 * What a sandbox uses at one moment. The guest tells of its processors and memory, so those figures bind nothing.
 *
 * @param diskUsed what its shared files take
 */
public record SandboxLoad(
        Instant time,
        int cpus,
        double cpuPercent,
        long memoryTotal,
        long memoryUsed,
        long memoryCache,
        long diskTotal,
        long diskUsed) {
    private static final Duration SPAN = Duration.ofMillis(250);
    private static final int TICKS_PER_SECOND = 100;
    private static final Pattern BUSY = Pattern.compile("^cpu +(\\d{1,15}) (\\d{1,15}) (\\d{1,15}) ");

    static SandboxLoad measure(ToolSession session, long diskUsed) throws IOException, InterruptedException {
        if (session.tool().backend() == Backend.PROCESS) {
            throw new Fault(
                    Fault.Code.INVALID_ARGUMENT,
                    "With `isolation: process`, a sandbox has no processors or memory of its own to measure.");
        }
        long before = busyTicks(session);
        long start = System.nanoTime();
        Thread.sleep(SPAN.toMillis());
        double busySeconds = (double) (busyTicks(session) - before) / TICKS_PER_SECOND;
        Limits limits = session.tool().limits();
        double share = busySeconds * 1e9 / (System.nanoTime() - start) / limits.cpus();
        String memory = read(session, "/proc/meminfo");
        return new SandboxLoad(
                Instant.now(),
                limits.cpus(),
                100 * Math.max(0, Math.min(1, share)),
                bytes(memory, "MemTotal"),
                bytes(memory, "MemTotal") - bytes(memory, "MemAvailable"),
                bytes(memory, "Cached"),
                limits.disk().bytes(),
                diskUsed);
    }

    private static long busyTicks(ToolSession session) throws IOException, InterruptedException {
        Matcher times = BUSY.matcher(read(session, "/proc/stat"));
        return times.find()
                ? IntStream.rangeClosed(1, 3)
                        .mapToLong(field -> Long.parseLong(times.group(field)))
                        .sum()
                : 0;
    }

    private static long bytes(String table, String name) {
        Matcher line = Pattern.compile("(?m)^" + name + ": +(\\d{1,15}) kB").matcher(table);
        return line.find() ? Long.parseLong(line.group(1)) << 10 : 0;
    }

    private static String read(ToolSession session, String table) throws IOException, InterruptedException {
        ByteArrayOutputStream content = new ByteArrayOutputStream();
        session.agent().files().read(GuestPath.parse(table), 0, 512, content);
        return content.toString(UTF_8);
    }
}
