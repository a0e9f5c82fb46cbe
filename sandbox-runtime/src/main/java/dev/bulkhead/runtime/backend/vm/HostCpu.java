package dev.bulkhead.runtime.backend.vm;

import dev.bulkhead.runtime.host.Architecture;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The host's processor, as /proc/cpuinfo describes it. As a baseline, it shows guests all that it has. */
public record HostCpu(String model, List<String> flags, long tscKilohertz) implements CpuBaseline {
    /**
     * Told that string instructions are quick, a guest copies memory with them, and an emulator does that a byte at a
     * time. The other features cost at each entry to the guest's kernel, which is not a wall.
     */
    private static final String EMULATED_PROCESSOR = "max,la57=off,erms=off,fsrm=off,smap=off,pku=off,pks=off";

    public static HostCpu ofHost() throws IOException {
        return switch (Architecture.host()) {
            case X86_64 -> parse(Files.readString(Path.of("/proc/cpuinfo")));
        };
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

    @Override
    public Architecture architecture() {
        return Architecture.X86_64;
    }

    @Override
    public List<String> identity() {
        return List.of(model, flags.toString());
    }

    @Override
    public String qemuModel(boolean kvm) {
        return kvm ? "host,vmx=off,svm=off" : EMULATED_PROCESSOR;
    }

    public boolean hasVirtualization() {
        return flags.contains("vmx") || flags.contains("svm");
    }
}
