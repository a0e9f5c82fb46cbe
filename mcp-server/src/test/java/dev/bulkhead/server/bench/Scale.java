package dev.bulkhead.server.bench;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.server.support.Rig;

/** A usual job beside one ten times its size. Neither time nor the server's memory may grow by more. */
final class Scale {
    private static final int RUNS = 5;

    private interface Job {
        void run(Rig rig, int times);
    }

    private Scale() {}

    static void measure(Figures figures) throws Exception {
        compare(figures, "write_file and read_file of 4 MiB", (rig, times) -> {
            String content = "x".repeat(times * (4 << 20) / 10);
            rig.ok("write_file", "path", "file", "content", content);
            assertThat(rig.ok("read_file", "path", "file", "max_bytes", content.length())
                            .path("content")
                            .asText())
                    .hasSameSizeAs(content);
        });
        compare(
                figures,
                "making and removing 1,000 files",
                (rig, times) -> rig.out("mkdir d; for i in {1.." + 100 * times + "}; do : >d/$i; done; rm -r d"));
        compare(
                figures,
                "40 MiB of output",
                (rig, times) -> rig.out("head -c " + 4 * times + "M /dev/zero | tr '\\0' x"));
    }

    private static void compare(Figures figures, String what, Job job) throws Exception {
        try (Rig rig = new Rig().start()) {
            Samples usual = Samples.warm(RUNS, () -> job.run(rig, 1));
            double usualPeak = BenchHost.peakMebibytes(rig.server().pid());
            figures.add(
                    what,
                    "ms",
                    Samples.take(RUNS, () -> Samples.millis(() -> job.run(rig, 10))),
                    "a tenth of that",
                    usual,
                    10);
            figures.add(
                    what + ": peak memory",
                    "MiB",
                    Samples.of(BenchHost.peakMebibytes(rig.server().pid())),
                    "a tenth of that",
                    Samples.of(usualPeak),
                    10);
        }
    }
}
