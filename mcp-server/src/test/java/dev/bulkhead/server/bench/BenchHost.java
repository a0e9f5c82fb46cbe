package dev.bulkhead.server.bench;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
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

    /** What a program printed on both streams, and its exit code. */
    record Outcome(int exitCode, String output) {}

    /** Gives the program 10 minutes. */
    static Outcome run(Path folder, List<String> command) throws IOException, InterruptedException {
        Process process = new ProcessBuilder(Stream.concat(Stream.of("timeout", "600"), command.stream())
                        .toList())
                .directory(folder.toFile())
                .redirectErrorStream(true)
                .start();
        String output = new String(process.getInputStream().readAllBytes(), UTF_8);
        return new Outcome(process.waitFor(), output);
    }

    static void runToSuccess(Path folder, String... command) throws IOException, InterruptedException {
        Outcome outcome = run(folder, List.of(command));
        assertThat(outcome.exitCode()).as(outcome.output()).isZero();
    }
}
