package dev.bulkhead.server.tools;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.server.support.Rig;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;

class WarmPoolIT {
    private static Set<Long> vms(Rig rig) {
        return rig.processes().stream()
                .filter(process -> process.info().command().orElse("").contains("qemu"))
                .map(ProcessHandle::pid)
                .collect(Collectors.toSet());
    }

    @Test
    void aWaitingVmIsHandedOutOnceCleanAndWithItsOwnEntropyAndEndsWithThePolicy() throws Exception {
        try (Rig rig = new Rig().policy("lifecycle: {warm-pool: 1}").start()) {
            String look = "ls -A /workspace ~/mark 2>&1; touch mark ~/mark; head -c 16 /dev/urandom | base64";
            Set<String> seen = new HashSet<>(Set.of(rig.out(look, "sandbox", "s")));
            for (int round = 0; round < 2; round++) {
                long used = rig.vm("s", "execute").pid();
                rig.ok("sandbox", "action", "delete", "sandbox", "s");
                Rig.eventually(
                        "a VM waits",
                        () -> vms(rig).size() == 1
                                && isHalted(vms(rig).iterator().next()));
                Set<Long> waiting = vms(rig);
                String found = rig.out(look, "sandbox", "s");
                assertThat(found)
                        .contains("mark': No such file", "/workspace:\n")
                        .doesNotContain("\nmark", "\nfile");
                assertThat(seen.add(found)).isTrue();
                assertThat(waiting)
                        .containsExactly(rig.vm("s", "execute").pid())
                        .doesNotContain(used);
            }
            rig.ok("sandbox", "action", "delete", "sandbox", "s");
            rig.policy("lifecycle: {warm-pool: 0}");
            rig.server().stderr().await("reloaded");
            assertThat(vms(rig)).isEmpty();
        }
    }

    @Test
    void anIdleVmIsHaltedAndWakesWithTheTimeButOneWithAProcessRunsOn() throws Exception {
        try (Rig rig = new Rig().policy("lifecycle: {expire-after: 40s}").start()) {
            rig.out("while sleep 0.2; do echo >>beats; done &", "sandbox", "busy");
            rig.out("KEPT=yes", "sandbox", "idle");
            long idle = rig.vm("idle", "execute").pid();
            Rig.eventually("the idle VM is halted", () -> isHalted(idle));
            Path beats = rig.folder("busy").resolve("workspace/beats");
            long before = Files.size(beats);
            Rig.eventually("the busy one runs", () -> beats.toFile().length() > before);
            assertThat(Long.parseLong(rig.out("test $KEPT = yes && date +%s", "sandbox", "idle")))
                    .isCloseTo(Instant.now().getEpochSecond(), within(2L));
        }
    }

    /** A guest that is merely idle still takes its timer's interrupts. */
    private static boolean isHalted(long pid) {
        String before = processorTimes(pid);
        LockSupport.parkNanos(1_500_000_000);
        return before.equals(processorTimes(pid));
    }

    private static String processorTimes(long pid) {
        StringBuilder times = new StringBuilder();
        try {
            for (Path thread : Folders.list(Path.of("/proc/" + pid + "/task"))) {
                times.append(Files.readString(thread.resolve("schedstat")));
            }
        } catch (IOException e) {
            return "a thread has just ended: " + System.nanoTime();
        }
        return times.toString();
    }
}
