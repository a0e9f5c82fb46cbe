package dev.bulkhead.runtime.backend.vm;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The host's processor, as /proc/cpuinfo describes it. */
public record HostCpu(String model, List<String> flags, long tscKilohertz) {
    public static HostCpu ofHost() throws IOException {
        return parse(Files.readString(Path.of("/proc/cpuinfo")));
    }

    public static HostCpu parse(String cpuinfo) {
        Map<String, String> fields = new HashMap<>();
        cpuinfo.lines().takeWhile(line -> !line.isBlank()).forEach(line -> {
            String[] field = line.split("\\s*:\\s*", 2);
            fields.put(field[0], field.length == 2 ? field[1] : "");
        });
        // On x86 the kernel derives BogoMIPS from the time-stamp counter, while "cpu MHz" moves with the
        // load. The rounding hides the small differences between one boot of the host and the next.
        double bogomips = Double.parseDouble(fields.getOrDefault("bogomips", "4000"));
        return new HostCpu(
                fields.getOrDefault("model name", "unknown"),
                List.of(fields.getOrDefault("flags", "").split(" ", -1)),
                Math.round(bogomips / 4) * 2000);
    }

    public boolean hasVirtualization() {
        return flags.contains("vmx") || flags.contains("svm");
    }
}
