package dev.bulkhead.server.bench;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.PolicyLoader;
import dev.bulkhead.policy.PolicySet;
import dev.bulkhead.policy.ToolName;
import dev.bulkhead.runtime.session.Locations;
import dev.bulkhead.runtime.session.Platform;
import dev.bulkhead.runtime.session.Tenancy;
import dev.bulkhead.server.support.Rig;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** {@code ./bulkhead bench}: medians through a real MCP client over stdio. It ends with 1 if a target is missed. */
public final class Bench {
    private static final int RUNS = 7;
    private static final int WARM_RUNS = 101;

    private Bench() {}

    public static void main(String[] arguments) throws Exception {
        Figures figures = new Figures();
        try (Rig rig = new Rig().start()) {
            double coldBoot = coldBoot(rig);
            firstCall(rig, figures, coldBoot);
            warmCalls(rig, figures, coldBoot);
            pauseAndResume(rig, figures, coldBoot);
        }
        InstallReuse.measure(figures);
        System.exit(figures.allMet() ? 0 : 1);
    }

    /** From starting QEMU to the agent's first answer, for the same VM that the server restores. */
    private static double coldBoot(Rig rig) throws Exception {
        Policy policy = PolicyLoader.builtIn();
        Path cache =
                Path.of(System.getenv().getOrDefault("XDG_CACHE_HOME", System.getenv("HOME") + "/.cache"), "bulkhead");
        List<Double> samples = new ArrayList<>();
        try (Tenancy tenancy =
                new Tenancy(PolicySet.load(policy), new Locations(rig.state, cache, List.of()), tenant -> false)) {
            Platform platform = tenancy.of(Tenancy.ANY_TENANT);
            for (int run = 0; run < 3; run++) {
                samples.add(platform.hypervisor()
                                .timeColdBoot(platform.template("base", step -> {}), policy.tool(ToolName.EXECUTE))
                                .toNanos()
                        / 1e6);
            }
            System.out.println(
                    "Accelerator: " + (platform.hypervisor().kvmObstacle().isPresent() ? "software emulation" : "KVM"));
        }
        return Figures.median(samples);
    }

    private static void firstCall(Rig rig, Figures figures, double coldBoot) throws Exception {
        figures.add(
                "a new server's first execute",
                Figures.millis(() -> rig.out("true")),
                "ms",
                "a cold boot",
                coldBoot,
                Double.NaN);
        List<Double> samples = new ArrayList<>();
        for (int run = 0; run < RUNS; run++) {
            rig.deleteAll();
            samples.add(Figures.millis(() -> rig.out("true")));
        }
        figures.add("a new sandbox's first execute", Figures.median(samples), "ms", "a cold boot", coldBoot, 0.25);
    }

    private static void warmCalls(Rig rig, Figures figures, double coldBoot) throws Exception {
        String page = "x".repeat(4096);
        warm(figures, "warm execute of /bin/true", coldBoot, () -> rig.out("/bin/true"));
        warm(figures, "warm Python print(1)", coldBoot, () -> rig.out("print(1)", "language", "python"));
        warm(figures, "warm write_file, 4 KiB", coldBoot, () -> rig.ok("write_file", "path", "page", "content", page));
        warm(figures, "warm read_file, 4 KiB", coldBoot, () -> rig.ok("read_file", "path", "page"));
    }

    private static void warm(Figures figures, String what, double coldBoot, Figures.Action call) throws Exception {
        figures.add(what, Figures.medianMillis(WARM_RUNS, call), "ms", "a cold boot", coldBoot, Double.NaN);
    }

    /** A lightly used sandbox has run bash and Python, and has written a file. */
    private static void pauseAndResume(Rig rig, Figures figures, double coldBoot) throws Exception {
        List<Double> pauses = new ArrayList<>();
        List<Double> resumes = new ArrayList<>();
        List<Double> before = new ArrayList<>();
        List<Double> after = new ArrayList<>();
        for (int run = 0; run < RUNS; run++) {
            rig.deleteAll();
            rig.out("echo used >file");
            rig.out("x = list(range(10000))", "language", "python");
            before.add(residentMebibytes(rig));
            pauses.add(Figures.millis(() -> rig.ok("sandbox", "action", "pause")));
            resumes.add(Figures.millis(() -> rig.ok("sandbox", "action", "resume")));
            rig.out("cat file");
            rig.out("len(x)", "language", "python");
            after.add(residentMebibytes(rig));
        }
        figures.add("pause", Figures.median(pauses), "ms", "a cold boot", coldBoot, 0.3);
        figures.add("resume", Figures.median(resumes), "ms", "a cold boot", coldBoot, 0.15);
        figures.add(
                "a resumed VM's memory (PSS)",
                Figures.median(after),
                "MiB",
                "before the pause",
                Figures.median(before),
                1.5);
    }

    private static double residentMebibytes(Rig rig) throws Exception {
        return Files.readAllLines(
                                Path.of("/proc/" + rig.vm("default", "execute").pid() + "/smaps_rollup"))
                        .stream()
                        .filter(line -> line.startsWith("Pss:"))
                        .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")))
                        .sum()
                / 1024.0;
    }
}
