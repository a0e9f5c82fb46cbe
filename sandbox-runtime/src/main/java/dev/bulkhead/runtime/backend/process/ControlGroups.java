package dev.bulkhead.runtime.backend.process;

import dev.bulkhead.policy.tools.Limits;
import dev.bulkhead.runtime.host.Programs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.UserDefinedFileAttributeView;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The server's own control group, if the host has delegated it. Each guest gets a group below it. */
final class ControlGroups {
    private static final Path MOUNT = Path.of("/sys/fs/cgroup");
    private static final String SERVER = "server";
    private static final List<String> WANTED = List.of("memory", "cpu");
    private static final long PERIOD_MICROS = 100_000;

    private final Path home;
    private final Set<String> controllers;

    private ControlGroups(Path home, Set<String> controllers) {
        this.home = home;
        this.controllers = controllers;
    }

    /** A group that another process is in too, such as a terminal's, is not this server's to rearrange. */
    static ControlGroups claim() {
        try {
            Optional<Path> own = Files.readAllLines(Path.of("/proc/self/cgroup")).stream()
                    .filter(line -> line.startsWith("0::/"))
                    .map(line -> MOUNT.resolve(line.substring(4)))
                    .findFirst();
            if (own.isPresent() && isDelegated(own.get()) && isAlone(own.get())) {
                return new ControlGroups(own.get(), takeOver(own.get()));
            }
        } catch (IOException e) {
            // Then no limit is claimed to hold.
        }
        return new ControlGroups(MOUNT, Set.of());
    }

    /** Root can write to every group, so for root only systemd's mark counts. */
    private static boolean isDelegated(Path group) throws IOException {
        return Files.isWritable(group.resolve("cgroup.subtree_control"))
                && (!Programs.runningAsRoot()
                        || Files.getFileAttributeView(group, UserDefinedFileAttributeView.class)
                                .list()
                                .contains("delegate"));
    }

    private static boolean isAlone(Path group) throws IOException {
        List<String> members = Files.readAllLines(group.resolve("cgroup.procs"));
        Set<String> ours = Stream.concat(
                        Stream.of(ProcessHandle.current()),
                        ProcessHandle.current().descendants())
                .map(process -> Long.toString(process.pid()))
                .collect(Collectors.toSet());
        return members.stream().allMatch(pid -> ours.contains(pid) || !Files.exists(Path.of("/proc", pid)));
    }

    /** A group that hands controllers down may hold no process itself. */
    private static Set<String> takeOver(Path group) throws IOException {
        Set<String> offered = new HashSet<>(List.of(
                Files.readString(group.resolve("cgroup.controllers")).strip().split(" ", -1)));
        offered.retainAll(WANTED);
        Path server = Files.createDirectories(group.resolve(SERVER));
        for (String pid : Files.readAllLines(group.resolve("cgroup.procs"))) {
            try {
                set(server, "cgroup.procs", pid);
            } catch (IOException e) {
                // It has ended. If not, the next step fails.
            }
        }
        for (String controller : offered) {
            set(group, "cgroup.subtree_control", "+" + controller);
        }
        return offered;
    }

    /** The keys of the limits that a guest cannot be held to. */
    List<String> missing() {
        return WANTED.stream()
                .filter(controller -> !controllers.contains(controller))
                .map(controller -> controller.equals("cpu") ? "limits.cpus" : "limits.memory")
                .toList();
    }

    /** Empty if there is no limit that a group could hold. */
    Optional<Path> create(String name, Limits limits) throws IOException {
        if (controllers.isEmpty()) {
            return Optional.empty();
        }
        Path group = Files.createDirectory(home.resolve("guest-" + name));
        try {
            if (controllers.contains("memory")) {
                set(group, "memory.max", Long.toString(limits.memory().bytes()));
                if (Files.exists(group.resolve("memory.swap.max"))) {
                    set(group, "memory.swap.max", "0");
                }
            }
            if (controllers.contains("cpu")) {
                set(group, "cpu.max", limits.cpus() * PERIOD_MICROS + " " + PERIOD_MICROS);
            }
            return Optional.of(group);
        } catch (IOException e) {
            Files.delete(group);
            throw e;
        }
    }

    private static void set(Path group, String file, String value) throws IOException {
        Files.writeString(group.resolve(file), value, StandardOpenOption.WRITE);
    }
}
