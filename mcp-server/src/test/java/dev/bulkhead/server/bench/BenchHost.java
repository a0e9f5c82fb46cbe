package dev.bulkhead.server.bench;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.stream.Stream;

/** What the kernel says of processes. */
final class BenchHost {
    private BenchHost() {}

    /** The proportional set size, which divides each shared page among those that share it. */
    static double mebibytes(long pid) throws IOException {
        return kibibytes(pid, "smaps_rollup", "Pss:") / 1024.0;
    }

    static double peakMebibytes(long pid) throws IOException {
        return kibibytes(pid, "status", "VmHWM:") / 1024.0;
    }

    private static long kibibytes(long pid, String file, String key) throws IOException {
        return Files.readAllLines(Path.of("/proc", Long.toString(pid), file)).stream()
                .filter(line -> line.startsWith(key))
                .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")))
                .sum();
    }

    /** The processor time of a process and all its descendants. */
    static Duration processorTime(ProcessHandle process) {
        return Stream.concat(Stream.of(process), process.descendants())
                .flatMap(each -> each.info().totalCpuDuration().stream())
                .reduce(Duration.ZERO, Duration::plus);
    }
}
