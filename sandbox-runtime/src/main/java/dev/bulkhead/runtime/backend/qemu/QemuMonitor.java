package dev.bulkhead.runtime.backend.qemu;

import dev.bulkhead.runtime.backend.vm.Jail;
import dev.bulkhead.runtime.backend.vm.JailedProcess;
import dev.bulkhead.runtime.backend.vm.Monitor;
import dev.bulkhead.runtime.backend.vm.VmLaunch;
import dev.bulkhead.runtime.guest.Agent;
import dev.bulkhead.runtime.host.Sockets;
import dev.bulkhead.runtime.host.SparseFiles;
import java.io.Closeable;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import jnr.unixsocket.UnixServerSocketChannel;
import jnr.unixsocket.UnixSocketAddress;
import jnr.unixsocket.UnixSocketChannel;
import org.apache.commons.io.IOUtils;
import org.jspecify.annotations.Nullable;

/**
 * One jailed QEMU with its sockets. The host listens and QEMU connects, so QEMU needs no folder to write in
 * and cannot send the host to some other socket.
 */
final class QemuMonitor implements Monitor {
    private final VmLaunch launch;
    private final ServerSocketChannel channelListener;
    private final ServerSocketChannel filesListener;
    private final boolean hasFilePort;
    private final UnixServerSocketChannel controlListener;
    private final JailedProcess process;
    private @Nullable Qmp control;

    QemuMonitor(Jail jail, QemuHardware machine, VmLaunch launch) throws IOException {
        this.launch = launch;
        Path folder = launch.folder();
        hasFilePort = launch.allowsFilePort();
        List<Closeable> listeners = new ArrayList<>();
        try {
            channelListener = listen(folder.resolve(QemuHardware.CHANNEL), listeners);
            filesListener = listen(folder.resolve(QemuHardware.FILES), listeners);
            UnixServerSocketChannel listener = UnixServerSocketChannel.open();
            listeners.add(listener);
            Sockets.byShortPath(folder.resolve(QemuHardware.CONTROL), path -> {
                listener.socket().bind(new UnixSocketAddress(path.toFile()));
                return listener.configureBlocking(false);
            });
            controlListener = listener;
            process = start(jail, machine, launch);
        } catch (IOException | RuntimeException e) {
            IOUtils.closeQuietly(listeners);
            throw e;
        }
        for (Closeable listener : listeners) {
            process.keep(listener);
        }
    }

    private static ServerSocketChannel listen(Path socket, List<Closeable> all) throws IOException {
        ServerSocketChannel listener = Sockets.listen(socket);
        all.add(listener);
        listener.configureBlocking(false);
        return listener;
    }

    private static JailedProcess start(Jail jail, QemuHardware machine, VmLaunch launch) throws IOException {
        Path folder = launch.folder();
        Files.createFile(folder.resolve(VmLaunch.STATE));
        List<Jail.File> files = new ArrayList<>(launch.files());
        List.of(QemuHardware.CHANNEL, QemuHardware.FILES, VmLaunch.STATE, QemuHardware.CONTROL)
                .forEach(name -> files.add(new Jail.File(name, folder.resolve(name), true)));
        jail.admit(files, folder);
        QemuHardware.Memory memory =
                switch (launch.kind()) {
                    case BOOT -> QemuHardware.Memory.SHARED_FILE;
                    case RESTORE ->
                        launch.sealedMemory().isPresent()
                                ? QemuHardware.Memory.SEALED
                                : QemuHardware.Memory.READ_ONLY_FILE;
                    case RESUME -> QemuHardware.Memory.OWN_FILE;
                };
        return new JailedProcess(
                "QEMU",
                jail.around(machine.command(memory, launch.allowsFilePort()), files, machine.kvm()),
                folder,
                launch.sealedMemory());
    }

    @Override
    public JailedProcess process() {
        return process;
    }

    @Override
    public Agent connect() throws IOException, InterruptedException {
        SocketChannel channel = process.keep(process.await(channelListener::accept));
        SocketChannel files = hasFilePort ? process.keep(process.await(filesListener::accept)) : null;
        UnixSocketChannel socket = process.await(controlListener::accept);
        Qmp connected = process.keep(new Qmp(socket));
        socket.configureBlocking(true);
        process.identify(socket);
        connected.begin();
        control = connected;
        if (launch.state().isPresent()) {
            load(launch.state().get());
        }
        Agent agent = new Agent(Sockets.input(channel), Sockets.output(channel));
        if (files != null) {
            agent.sharedFiles().usePort(Sockets.input(files), Sockets.output(files));
        }
        return agent;
    }

    @Override
    public boolean hasFilePort() {
        return hasFilePort;
    }

    private void load(Path state) throws IOException {
        control().execute("migrate-incoming", Map.of("uri", "fd:0"));
        try (OutputStream input = process.input()) {
            Files.copy(state, input);
        }
        control().awaitMigration();
        proceed();
    }

    @Override
    public boolean canHalt() {
        return true;
    }

    @Override
    public void halt() throws IOException {
        control().execute("stop", Map.of());
    }

    /** For all its name the command needs no Xen, and it alone leaves out memory that is mapped privately. */
    @Override
    public void stopAndSave() throws IOException {
        halt();
        control().execute("xen-save-devices-state", Map.of("filename", VmLaunch.STATE, "live", false));
    }

    @Override
    public void keepMemory(Path file) throws IOException {
        SparseFiles.copy(launch.memory(), file);
        GuestMemory.writeChanges(process.pid(), file);
    }

    @Override
    public void proceed() throws IOException {
        control().execute("cont", Map.of());
    }

    private Qmp control() throws IOException {
        if (control == null) {
            throw new IOException("QEMU has not connected");
        }
        return control;
    }

    @Override
    public void close() {
        process.close();
    }
}
