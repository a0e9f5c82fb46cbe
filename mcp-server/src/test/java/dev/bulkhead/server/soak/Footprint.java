package dev.bulkhead.server.soak;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.server.support.ServerProcess;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * What a server holds while it has nothing to do.
 *
 * @param heap bytes that a full collection leaves
 * @param threads all but those that wait in a pool for work, which end by themselves
 * @param descriptors all but TCP connections, which the clients keep open for reuse
 */
record Footprint(long heap, long threads, long descriptors) {
    private static final long HEAP_SLACK = 8 << 20;
    private static final int SLACK = 8;

    static Footprint of(ServerProcess server) throws IOException, InterruptedException {
        String histogram = ask(server, "GC.class_histogram");
        Matcher total = Pattern.compile("Total +\\d+ +(\\d+)").matcher(histogram);
        assertThat(total.find()).isTrue();
        // Most collections leave some dead objects in place, which the histogram lists as filler.
        long filler = Pattern.compile("(\\d+) +\\S*jdk\\.internal\\.vm\\.Filler")
                .matcher(histogram)
                .results()
                .mapToLong(row -> Long.parseLong(row.group(1)))
                .sum();
        long threads = Pattern.compile("\n\n")
                .splitAsStream(ask(server, "Thread.print"))
                .filter(stack -> stack.contains("\tat ") && !stack.contains("ThreadPoolExecutor.getTask"))
                .filter(stack -> !stack.contains("EnhancedQueueExecutor$PoolThreadNode.park"))
                .count();
        Path process = Path.of("/proc", Long.toString(server.pid()));
        long connections = 0;
        for (String table : new String[] {"net/tcp", "net/tcp6"}) {
            if (Files.exists(process.resolve(table))) {
                // The server's own end of each, in the state ESTABLISHED.
                String established = " *\\d+: \\w+:%04X \\w+:\\w+ 01 .*"
                        .formatted(server.url().getPort());
                connections += Files.readAllLines(process.resolve(table)).stream()
                        .filter(line -> line.matches(established))
                        .count();
            }
        }
        return new Footprint(
                Long.parseLong(total.group(1)) - filler,
                threads,
                Folders.list(process.resolve("fd")).size() - connections);
    }

    private static String ask(ServerProcess server, String command) throws IOException, InterruptedException {
        Process jcmd = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "jcmd").toString(),
                        Long.toString(server.pid()),
                        command)
                .redirectErrorStream(true)
                .start();
        String output = new String(jcmd.getInputStream().readAllBytes(), UTF_8);
        assertThat(jcmd.waitFor()).as(output).isZero();
        return output;
    }

    void assertNoLargerThan(Footprint earlier) {
        assertThat(heap).as("live heap").isLessThanOrEqualTo(earlier.heap + HEAP_SLACK);
        assertThat(threads).as("threads").isLessThanOrEqualTo(earlier.threads + SLACK);
        assertThat(descriptors).as("file descriptors").isLessThanOrEqualTo(earlier.descriptors + SLACK);
    }

    @Override
    public String toString() {
        return "%.1f MiB of heap, %d threads, %d descriptors".formatted(heap / 1048576.0, threads, descriptors);
    }
}
