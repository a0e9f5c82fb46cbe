package dev.bulkhead.runtime.backend.vm;

import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Programs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * Confines a monitor, such as QEMU, whose emulation is not meant to withstand a hostile guest. It gets no network,
 * no other process and no file but the system's programs and its own VM's, and it dies with the server.
 *
 * @param bubblewrap empty if the policy has given the jail up
 * @param fromRoot whether the server is root, so that QEMU must become another user
 */
public record Jail(Optional<Path> bubblewrap, Path setpriv, boolean fromRoot) {
    /** In a range that Debian reserves, so that no other process shares it. */
    public static final int USER = 65533;

    public static final Path KVM = Path.of("/dev/kvm");

    private static final List<String> SYSTEM = List.of(
            "/usr/bin",
            "/usr/lib",
            "/usr/lib64",
            "/usr/share",
            "/usr/local/bin",
            "/usr/local/lib",
            "/usr/local/share",
            "/bin",
            "/lib",
            "/lib64",
            "/etc/ld.so.cache",
            "/etc/alternatives");

    /** A file that QEMU finds under {@code name} in its working folder. */
    public record File(String name, Path path, boolean writable) {
        /** bubblewrap's arguments that show it in a folder of the jail. */
        public List<String> bindIn(String folder) {
            return List.of(writable ? "--bind" : "--ro-bind", path.toString(), folder + "/" + name);
        }
    }

    /** Checks by a trivial run that the jail works here. */
    public static Jail verified(boolean givenUp) throws IOException, InterruptedException {
        // bubblewrap alone confines an ordinary user's QEMU, so only then may the host lack setpriv.
        Path setpriv = givenUp || Programs.runningAsRoot()
                ? Programs.require("setpriv", "util-linux").toRealPath()
                : Path.of("setpriv");
        Jail jail = new Jail(
                givenUp ? Optional.empty() : Optional.of(Programs.require("bwrap", "bubblewrap")),
                setpriv,
                Programs.runningAsRoot());
        Programs.Output trial = Programs.run(jail.around(List.of("/bin/true"), List.of(), false), true);
        if (!trial.succeeded()) {
            throw new Fault(
                    Fault.Code.HOST_NOT_READY,
                    "QEMU's jail cannot start (" + trial.text() + "). " + UserNamespaces.mend()
                            + ". To run QEMU with no jail, at the risk that a guest breaks out of it, set"
                            + " `unsafe: {no-jail: true}` in the policy.");
        }
        return jail;
    }

    public List<String> around(List<String> program, List<File> files, boolean kvm) throws IOException {
        List<String> command = new ArrayList<>();
        if (bubblewrap.isPresent()) {
            command.add(bubblewrap.get().toString());
            command.addAll(walls(files, kvm));
            command.add("--");
        }
        if (fromRoot || bubblewrap.isEmpty()) {
            command.addAll(List.of(setpriv.toString(), "--no-new-privs", "--pdeathsig=KILL"));
        }
        if (fromRoot) {
            command.addAll(List.of("--reuid=" + USER, "--regid=" + USER, "--inh-caps=-all", "--bounding-set=-all"));
            command.add(kvm ? "--groups=" + Files.getAttribute(KVM, "unix:gid") : "--clear-groups");
        }
        command.addAll(program);
        return command;
    }

    /** bubblewrap's arguments for new namespaces in which there is nothing but the system's programs. */
    public static List<String> bareWalls() {
        List<String> walls = new ArrayList<>(List.of("--die-with-parent", "--new-session", "--cap-drop", "ALL"));
        walls.addAll(
                List.of("--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try"));
        // bubblewrap would make these parents private.
        List.of("/usr", "/usr/local", "/etc", "/dev").forEach(folder -> walls.addAll(List.of("--dir", folder)));
        SYSTEM.forEach(path -> walls.addAll(List.of("--ro-bind-try", path, path)));
        return walls;
    }

    private List<String> walls(List<File> files, boolean kvm) {
        List<String> walls = new ArrayList<>(bareWalls());
        // Root needs no user namespace, and keeps just what setpriv takes to give up the rest.
        walls.addAll(
                fromRoot
                        ? List.of("--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID", "--cap-add", "CAP_SETPCAP")
                        : List.of("--unshare-user"));
        walls.addAll(List.of("--dir", "/vm"));
        for (String device :
                kvm ? List.of("/dev/null", "/dev/urandom", KVM.toString()) : List.of("/dev/null", "/dev/urandom")) {
            walls.addAll(List.of("--dev-bind", device, device));
        }
        files.forEach(file -> walls.addAll(file.bindIn("/vm")));
        walls.addAll(List.of("--proc", "/proc", "--remount-ro", "/", "--chdir", "/vm"));
        return walls;
    }

    /** Makes the files usable to QEMU's user, and without a jail, reachable from {@code folder}. */
    public void admit(List<File> files, Path folder) throws IOException {
        for (File file : files) {
            if (fromRoot && file.writable()) {
                Files.setAttribute(file.path(), "unix:uid", USER);
            }
            if (bubblewrap.isEmpty() && !file.path().equals(folder.resolve(file.name()))) {
                link(folder.resolve(file.name()), file.path());
            }
        }
        if (fromRoot && bubblewrap.isEmpty()) {
            Files.setAttribute(folder, "unix:uid", USER);
        }
    }

    private void link(Path name, Path file) throws IOException {
        if (!fromRoot) {
            Files.createSymbolicLink(name, file);
        } else if (Files.getAttribute(file, "unix:dev")
                .equals(Files.getAttribute(name.resolveSibling("."), "unix:dev"))) {
            // QEMU's user could not follow a symbolic link into root's folders.
            Files.createLink(name, file);
        } else {
            throw new Fault(
                    Fault.Code.HOST_NOT_READY,
                    "As root with no jail, the cache and state folders must be on one file system. Move one, or run"
                            + " as an ordinary user.");
        }
    }
}
