package dev.bulkhead.runtime.vm;

import dev.bulkhead.runtime.host.Programs;
import dev.bulkhead.runtime.host.Sockets;
import dev.bulkhead.runtime.host.Tail;
import dev.bulkhead.runtime.host.Threads;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import jnr.unixsocket.UnixServerSocketChannel;
import jnr.unixsocket.UnixSocketAddress;
import jnr.unixsocket.UnixSocketChannel;
import jnr.unixsocket.UnixSocketOptions;
import org.jspecify.annotations.Nullable;

/**
 * One jailed QEMU with its sockets. The host listens and QEMU connects, so QEMU needs no folder to write in
 * and cannot send the host to some other socket. {@link #kill} ends any step that is waiting for it.
 */
final class QemuProcess implements AutoCloseable {
    private final Tail output = new Tail(2000);
    private final CountDownLatch outputEnded = new CountDownLatch(1);
    private final List<AutoCloseable> sockets = new ArrayList<>();
    private final ServerSocketChannel channelListener;
    private final UnixServerSocketChannel controlListener;
    private final Process process;
    private @Nullable Qmp control;
    private volatile long pid;

    /** {@code sealedMemory} becomes QEMU's descriptor 3. */
    QemuProcess(
            Jail jail,
            Machine machine,
            Machine.Memory memory,
            Path folder,
            List<Jail.File> images,
            Optional<Path> sealedMemory)
            throws IOException {
        try {
            channelListener = keep(Sockets.listen(folder.resolve(Machine.CHANNEL)));
            channelListener.configureBlocking(false);
            UnixServerSocketChannel listener = keep(UnixServerSocketChannel.open());
            controlListener = listener;
            Sockets.byShortPath(folder.resolve(Machine.CONTROL), path -> {
                listener.socket().bind(new UnixSocketAddress(path.toFile()));
                return listener.configureBlocking(false);
            });
            Files.createFile(folder.resolve(Machine.STATE));
            List<Jail.File> files = new ArrayList<>(images);
            List.of(Machine.CHANNEL, Machine.STATE, Machine.CONTROL)
                    .forEach(name -> files.add(new Jail.File(name, folder.resolve(name), true)));
            jail.admit(files, folder);
            // The JDK cannot hand a child a fourth descriptor, and a core dump would hold guest memory.
            List<String> command = new ArrayList<>(List.of(
                    "/bin/sh",
                    "-c",
                    "ulimit -c 0; exec \"$@\" 3<\"$0\"",
                    sealedMemory.map(Path::toString).orElse("/dev/null")));
            command.addAll(jail.around(machine.command(memory), files, machine.kvm()));
            ProcessBuilder builder =
                    new ProcessBuilder(command).directory(folder.toFile()).redirectErrorStream(true);
            builder.environment().clear();
            process = Programs.start(builder);
        } catch (IOException | RuntimeException e) {
            closeSockets();
            throw e;
        }
        Threads.start(this::collectOutput);
    }

    private synchronized <T extends AutoCloseable> T keep(T socket) {
        sockets.add(socket);
        return socket;
    }

    private void collectOutput() {
        try (InputStream printed = process.getInputStream()) {
            printed.transferTo(output);
        } catch (IOException e) {
            // What was read so far is kept.
        } finally {
            outputEnded.countDown();
        }
    }

    /** Waits for QEMU to connect, and returns the guest's channel. */
    SocketChannel connect() throws IOException, InterruptedException {
        SocketChannel channel = keep(accept(channelListener::accept));
        UnixSocketChannel socket = accept(controlListener::accept);
        Qmp connected = keep(new Qmp(socket));
        socket.configureBlocking(true);
        pid = socket.getOption(UnixSocketOptions.SO_PEERCRED).getPid();
        connected.begin();
        control = connected;
        return channel;
    }

    private interface Listener<T> {
        @Nullable
        T accept() throws IOException;
    }

    private <T> T accept(Listener<T> listener) throws IOException, InterruptedException {
        for (; process.isAlive(); Thread.sleep(1)) {
            T accepted = listener.accept();
            if (accepted != null) {
                return accepted;
            }
        }
        throw new IOException("QEMU ended");
    }

    void load(Path state) throws IOException {
        control().execute("migrate-incoming", Map.of("uri", "fd:0"));
        try (OutputStream input = process.getOutputStream()) {
            Files.copy(state, input);
        }
        control().awaitMigration();
        proceed();
    }

    /**
     * Stops the guest and writes the state of its processors and devices to {@link Machine#STATE}. For all
     * its name the command needs no Xen, and it alone leaves out memory that is mapped privately.
     */
    void stopAndSave() throws IOException {
        control().execute("stop", Map.of());
        control().execute("xen-save-devices-state", Map.of("filename", Machine.STATE, "live", false));
    }

    void proceed() throws IOException {
        control().execute("cont", Map.of());
    }

    private Qmp control() throws IOException {
        if (control == null) {
            throw new IOException("QEMU has not connected");
        }
        return control;
    }

    /** QEMU's own process id, as the host numbers it. */
    long pid() {
        return pid;
    }

    boolean isAlive() {
        return process.isAlive();
    }

    /** The last that QEMU, or a booting guest, printed. */
    String output() {
        return output.toString();
    }

    /** Kills the innermost process, so that each one around it collects its child and then ends. */
    void kill() {
        Optional<ProcessHandle> qemu = pid == 0 || !process.isAlive() ? Optional.empty() : ProcessHandle.of(pid);
        if (qemu.isPresent() && isOurs(qemu.get())) {
            qemu.get().destroyForcibly();
        } else {
            process.toHandle().destroyForcibly();
        }
    }

    /** A process id can be given out again once its process has ended. */
    private boolean isOurs(ProcessHandle candidate) {
        return candidate.parent().flatMap(ProcessHandle::parent).equals(Optional.of(process.toHandle()));
    }

    @Override
    public void close() {
        kill();
        boolean interrupted = Thread.interrupted();
        try {
            if (!process.waitFor(10, TimeUnit.SECONDS) || !outputEnded.await(10, TimeUnit.SECONDS)) {
                process.destroyForcibly();
            }
        } catch (InterruptedException e) {
            interrupted = true;
        }
        process.destroyForcibly();
        closeSockets();
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }

    private synchronized void closeSockets() {
        for (AutoCloseable socket : sockets) {
            try {
                socket.close();
            } catch (Exception e) {
                // Its peer is dead, and the descriptor is freed all the same.
            }
        }
        sockets.clear();
    }
}
