package dev.bulkhead.runtime.backend.process;

import dev.bulkhead.runtime.guest.GuestCommand;
import dev.bulkhead.runtime.host.Programs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * Makes the command lines that run the agent in new namespaces, with no file of the host's but those given.
 *
 * @param setpriv present if the server is root. A user namespace that root made would hold the host's root user
 */
record Bubblewrap(Path program, Optional<Path> setpriv, FuseDevice fuse) {
    /** In a range that Debian reserves. It is not QEMU's, so that neither could signal or trace the other. */
    static final int USER = 65532;

    /** In the mount namespace that root makes for one guest, so no other process of that user can reach it. */
    private static final String PRIVATE_DEVICES = "/run/devices";

    private static final List<String> DEVICES = List.of("null", "zero", "full", "random", "urandom", "tty");

    /** What the agent needs, in its own namespaces, to mount, to relay the network and to tend its children. */
    private static final List<String> CAPABILITIES = List.of(
            "SYS_ADMIN",
            "SYS_CHROOT",
            "SYS_PTRACE",
            "SETPCAP",
            "NET_ADMIN",
            "NET_BIND_SERVICE",
            "DAC_OVERRIDE",
            "FOWNER",
            "CHOWN",
            "MKNOD");

    record Given(Path host, String at, boolean writable) {}

    static Bubblewrap find() throws IOException {
        return new Bubblewrap(
                Programs.require("bwrap", "bubblewrap"),
                Programs.runningAsRoot() ? Optional.of(Programs.require("setpriv", "util-linux")) : Optional.empty(),
                FuseDevice.ofHost());
    }

    /**
     * This does not die with its parent, but ends when its input does. Killed outright, an agent that is using a shared
     * file would wait for ever on the reply that only it can relay.
     */
    List<String> guest(Path agent, List<Given> given, List<String> arguments) {
        List<String> walls = new ArrayList<>(List.of("--as-pid-1", "--hostname", "sandbox", "--proc", "/proc"));
        CAPABILITIES.forEach(capability -> walls.addAll(List.of("--cap-add", "CAP_" + capability)));
        DEVICES.forEach(device -> walls.addAll(List.of("--dev-bind", "/dev/" + device, "/dev/" + device)));
        boolean privateFuse = setpriv.isPresent() && !fuse.openToAll();
        walls.addAll(List.of("--dev-bind", (privateFuse ? PRIVATE_DEVICES : "/dev") + "/fuse", "/dev/fuse"));
        List<String> asRoot =
                privateFuse ? List.of("/run/agent", "--fuse-node", PRIVATE_DEVICES, Integer.toString(USER)) : List.of();
        return command(agent, given, asRoot, walls, arguments);
    }

    /** For the agent as a plain program, with no capabilities. */
    List<String> tool(Path agent, List<Given> given, List<String> arguments) {
        return command(agent, given, List.of(), List.of("--die-with-parent"), arguments);
    }

    /** {@code asRoot} is a command that runs the rest of its line, as the last thing before root is given up. */
    private List<String> command(
            Path agent, List<Given> more, List<String> asRoot, List<String> walls, List<String> arguments) {
        List<Given> given = new ArrayList<>(List.of(new Given(agent, "/agent", false)));
        given.addAll(more);
        List<String> command = new ArrayList<>();
        setpriv.ifPresent(path -> command.addAll(leaveRoot(path, given, asRoot, walls.contains("--die-with-parent"))));
        String user = Integer.toString(GuestCommand.SANDBOX_USER);
        command.addAll(List.of(
                program.toString(),
                "--unshare-all",
                "--unshare-user",
                "--new-session",
                "--uid",
                user,
                "--gid",
                user,
                "--cap-drop",
                "ALL"));
        command.addAll(walls);
        given.forEach(file -> bind(
                command, file, setpriv.isPresent() ? staged(file) : file.host().toString(), file.at()));
        command.addAll(List.of("--", "/agent"));
        command.addAll(arguments);
        return command;
    }

    /** Root's folders are closed to the other user, so what it is given is first mounted where it can reach that. */
    private List<String> leaveRoot(
            Path setprivProgram, List<Given> given, List<String> asRoot, boolean diesWithParent) {
        List<String> command = new ArrayList<>(List.of(program.toString(), "--dev-bind", "/", "/", "--tmpfs", "/run"));
        command.addAll(diesWithParent ? List.of("--die-with-parent", "--unshare-pid") : List.of());
        given.forEach(file -> bind(command, file, file.host().toString(), staged(file)));
        command.addAll(List.of("--dir", PRIVATE_DEVICES, "--"));
        command.addAll(asRoot);
        command.addAll(List.of(
                setprivProgram.toString(), "--reuid=" + USER, "--regid=" + USER, "--clear-groups", "--inh-caps=-all"));
        return command;
    }

    private static String staged(Given file) {
        return "/run" + file.at();
    }

    private static void bind(List<String> command, Given file, String from, String to) {
        command.addAll(List.of(file.writable() ? "--bind" : "--ro-bind", from, to));
    }

    /** Makes a folder that is going to be given. */
    Path newFolder(Path folder) throws IOException {
        Files.createDirectory(folder);
        if (setpriv.isPresent()) {
            Files.setAttribute(folder, "unix:uid", USER);
            Files.setAttribute(folder, "unix:gid", USER);
        }
        return folder;
    }
}
