package dev.bulkhead.runtime.backend.firecracker;

import dev.bulkhead.runtime.backend.vm.Jail;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** The command line that starts Firecracker confined, with its VM's files in its working folder. */
final class FirecrackerJail {
    private static final List<String> ARGUMENTS = List.of("--api-sock", FirecrackerHardware.API, "--level", "Warn");
    private static final String PROGRAMS = "/programs";
    private static final String BASE = "/jail";
    private static final String ID = "vm";

    /** What the jailer needs to build its root and become another user, which takes them all away. */
    private static final List<String> CAPABILITIES =
            List.of("SYS_ADMIN", "SYS_CHROOT", "MKNOD", "CHOWN", "FOWNER", "DAC_OVERRIDE", "SETUID", "SETGID");

    private FirecrackerJail() {}

    static List<String> command(Jail jail, FirecrackerBinaries binaries, List<Jail.File> files) throws IOException {
        if (jail.bubblewrap().isEmpty()) {
            return jail.around(withArguments(binaries.firecracker().toString()), files, true);
        }
        Jail.File program = new Jail.File("firecracker", binaries.firecracker(), false);
        if (binaries.jailer().isPresent()) {
            return underJailer(jail.bubblewrap().get(), binaries.jailer().get(), program, files);
        }
        List<Jail.File> all = new ArrayList<>(files);
        all.add(program);
        return jail.around(withArguments("./" + program.name()), all, true);
    }

    /**
     * The jailer makes no network namespace, does not die with the server, and wants the VM's files inside a folder
     * that it then gives to Firecracker's user. So it runs under bubblewrap, with the files bound into a tmpfs.
     */
    private static List<String> underJailer(Path bubblewrap, Path jailer, Jail.File program, List<Jail.File> files) {
        List<String> command = new ArrayList<>(List.of(bubblewrap.toString()));
        command.addAll(Jail.bareWalls());
        CAPABILITIES.forEach(name -> command.addAll(List.of("--cap-add", "CAP_" + name)));
        command.addAll(program.bindIn(PROGRAMS));
        command.addAll(new Jail.File("jailer", jailer, false).bindIn(PROGRAMS));
        command.addAll(List.of("--proc", "/proc", "--tmpfs", BASE));
        files.forEach(file -> command.addAll(file.bindIn(BASE + "/" + program.name() + "/" + ID + "/root")));
        // The jailer makes its own /dev/kvm, and bubblewrap's tmpfs allows no devices.
        command.addAll(List.of("--remount-ro", "/", "--chdir", "/", "--", "/bin/sh", "-c"));
        command.addAll(List.of("/bin/mount -n -o remount,dev,size=128m \"$0\" && exec \"$@\"", BASE));
        String user = Integer.toString(Jail.USER);
        command.addAll(List.of(PROGRAMS + "/jailer", "--id", ID, "--uid", user, "--gid", user));
        command.addAll(List.of("--exec-file", PROGRAMS + "/" + program.name(), "--chroot-base-dir", BASE));
        command.addAll(withArguments("--"));
        return command;
    }

    private static List<String> withArguments(String first) {
        return Stream.concat(Stream.of(first), ARGUMENTS.stream()).toList();
    }
}
