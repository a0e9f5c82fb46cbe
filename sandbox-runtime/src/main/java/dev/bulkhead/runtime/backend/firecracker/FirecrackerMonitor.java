package dev.bulkhead.runtime.backend.firecracker;

import dev.bulkhead.runtime.backend.vm.Jail;
import dev.bulkhead.runtime.backend.vm.JailedProcess;
import dev.bulkhead.runtime.backend.vm.Monitor;
import dev.bulkhead.runtime.backend.vm.VmLaunch;
import dev.bulkhead.runtime.guest.Agent;
import dev.bulkhead.runtime.host.Sockets;
import dev.bulkhead.runtime.host.SparseFiles;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import jnr.unixsocket.UnixSocketAddress;
import jnr.unixsocket.UnixSocketChannel;
import org.jspecify.annotations.Nullable;

/**
 * One confined Firecracker. It could replace any socket in its folder with a link to another, so the host connects
 * there only once, before any guest has run, and the guest's channel comes to a socket on which the host listens.
 */
final class FirecrackerMonitor implements Monitor {
    /** The mapped file must not change, so a snapshot lays the changed pages over this copy of it. */
    private static final String SAVED_MEMORY = "saved-memory";

    private final FirecrackerHardware hardware;
    private final VmLaunch launch;
    private final ServerSocketChannel listener;
    private final JailedProcess process;
    private @Nullable Connected connected;
    private boolean memoryCopied;

    private record Connected(FirecrackerApi api, VsockLink link) {}

    FirecrackerMonitor(Jail jail, FirecrackerHardware hardware, VmLaunch launch) throws IOException {
        this.hardware = hardware;
        this.launch = launch;
        Files.createDirectory(launch.folder().resolve(FirecrackerHardware.SOCKETS));
        listener = Sockets.listen(launch.folder().resolve(FirecrackerHardware.CHANNEL));
        try {
            listener.configureBlocking(false);
            List<Jail.File> files = admitFiles(jail, launch);
            process = new JailedProcess(
                    "Firecracker",
                    FirecrackerJail.command(jail, hardware.binaries(), files),
                    launch.folder(),
                    Optional.empty());
        } catch (IOException | RuntimeException e) {
            listener.close();
            throw e;
        }
        process.keep(listener);
    }

    private static List<Jail.File> admitFiles(Jail jail, VmLaunch launch) throws IOException {
        Path folder = launch.folder();
        Files.createFile(folder.resolve(SAVED_MEMORY));
        Files.write(
                folder.resolve(VmLaunch.STATE),
                launch.state().isPresent() ? Files.readAllBytes(launch.state().get()) : new byte[0]);
        List<Jail.File> files = new ArrayList<>(launch.files());
        List.of(VmLaunch.STATE, SAVED_MEMORY, FirecrackerHardware.SOCKETS)
                .forEach(name -> files.add(new Jail.File(name, folder.resolve(name), true)));
        jail.admit(files, folder);
        jail.admit(
                List.of(new Jail.File(FirecrackerHardware.CHANNEL, folder.resolve(FirecrackerHardware.CHANNEL), true)),
                folder);
        return files;
    }

    @Override
    public JailedProcess process() {
        return process;
    }

    @Override
    public Agent connect() throws IOException, InterruptedException {
        UnixSocketChannel socket = process.await(this::tryApi);
        FirecrackerApi api = process.keep(new FirecrackerApi(socket));
        process.identify(socket);
        if (launch.kind() == VmLaunch.Kind.BOOT) {
            for (FirecrackerHardware.Setting setting : hardware.settings()) {
                api.put(setting.path(), setting.body());
            }
            api.put("/actions", Map.of("action_type", "InstanceStart"));
        } else {
            Map<String, Object> memory = Map.of("backend_type", "File", "backend_path", VmLaunch.MEMORY);
            api.put(
                    "/snapshot/load",
                    Map.of(
                            "snapshot_path",
                            VmLaunch.STATE,
                            "mem_backend",
                            memory,
                            "track_dirty_pages",
                            true,
                            "resume_vm",
                            true));
        }
        VsockLink link = process.keep(new VsockLink(process.await(listener::accept)));
        connected = new Connected(api, link);
        return new Agent(link.input(), link.output());
    }

    private @Nullable UnixSocketChannel tryApi() throws IOException {
        Path address = launch.folder().resolve(FirecrackerHardware.API);
        if (!Files.exists(address)) {
            return null;
        }
        try {
            return Sockets.byShortPath(address, path -> UnixSocketChannel.open(new UnixSocketAddress(path.toFile())));
        } catch (IOException e) {
            // It is bound a moment before it listens.
            return null;
        }
    }

    /**
     * A full snapshot would read every page and write a file with no holes. A differential one writes only the pages
     * that changed since the last, into a file that holds the rest already. After a boot, the rest is zeros.
     */
    @Override
    public void stopAndSave() throws IOException {
        boolean boot = launch.kind() == VmLaunch.Kind.BOOT;
        if (!boot && !memoryCopied) {
            SparseFiles.copyInto(launch.memory(), launch.folder().resolve(SAVED_MEMORY), 0);
            memoryCopied = true;
        }
        Connected vm = connected();
        vm.api().patch("/vm", Map.of("state", "Paused"));
        vm.link().hangUp();
        vm.api()
                .put(
                        "/snapshot/create",
                        Map.of(
                                "snapshot_type",
                                "Diff",
                                "snapshot_path",
                                VmLaunch.STATE,
                                "mem_file_path",
                                boot ? VmLaunch.MEMORY : SAVED_MEMORY));
    }

    @Override
    public void keepMemory(Path file) throws IOException {
        Files.createLink(file, launch.folder().resolve(SAVED_MEMORY));
    }

    @Override
    public void proceed() throws IOException {
        Connected vm = connected();
        if (!vm.link().isHungUp()) {
            return;
        }
        // Any program in the guest can dial, and none of those that have done so is the agent.
        for (SocketChannel stray; (stray = listener.accept()) != null; ) {
            stray.close();
        }
        vm.api().patch("/vm", Map.of("state", "Resumed"));
        // A cancelled call must not cost the VM, and the caller's deadline bounds the wait.
        boolean interrupted = Thread.interrupted();
        try {
            vm.link().continueOn(process.await(listener::accept));
        } catch (InterruptedException e) {
            interrupted = true;
            throw new InterruptedIOException("it was interrupted while it reconnected");
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    private Connected connected() throws IOException {
        if (connected == null) {
            throw new IOException("Firecracker has not connected");
        }
        return connected;
    }

    @Override
    public void close() {
        process.close();
    }
}
