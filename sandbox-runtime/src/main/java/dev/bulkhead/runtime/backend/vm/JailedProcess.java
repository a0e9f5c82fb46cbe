package dev.bulkhead.runtime.backend.vm;

import dev.bulkhead.runtime.host.OutputTail;
import dev.bulkhead.runtime.host.Programs;
import dev.bulkhead.runtime.host.Threads;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import jnr.unixsocket.UnixSocketChannel;
import jnr.unixsocket.UnixSocketOptions;
import org.jspecify.annotations.Nullable;

/** A monitor's process inside its jail's, with the last of its output and the sockets that lead to it. */
public final class JailedProcess implements AutoCloseable {
    private final String name;
    private final OutputTail output = new OutputTail(2000);
    private final CountDownLatch outputEnded = new CountDownLatch(1);
    private final List<AutoCloseable> sockets = new ArrayList<>();
    private final Process process;
    private volatile long pid;

    /** Gives null until there is something to give. */
    public interface Attempt<T> {
        @Nullable
        T make() throws IOException;
    }

    /** {@code third} becomes the monitor's descriptor 3. */
    public JailedProcess(String name, List<String> command, Path folder, Optional<Path> third) throws IOException {
        this.name = name;
        // The JDK cannot hand a child a fourth descriptor, and a core dump would hold guest memory.
        List<String> line = new ArrayList<>(List.of(
                "/bin/sh",
                "-c",
                "ulimit -c 0; exec \"$@\" 3<\"$0\"",
                third.map(Path::toString).orElse("/dev/null")));
        line.addAll(command);
        ProcessBuilder builder =
                new ProcessBuilder(line).directory(folder.toFile()).redirectErrorStream(true);
        builder.environment().clear();
        process = Programs.start(builder);
        Threads.start("vm-monitor-output", this::collectOutput);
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

    /** Closes a socket with this process. */
    public synchronized <T extends AutoCloseable> T keep(T socket) {
        sockets.add(socket);
        return socket;
    }

    /** Tries for as long as the process lives. */
    public <T> T await(Attempt<T> attempt) throws IOException, InterruptedException {
        for (; process.isAlive(); Thread.sleep(1)) {
            T made = attempt.make();
            if (made != null) {
                return made;
            }
        }
        throw new IOException(name + " ended");
    }

    /** Learns which process is the monitor itself, from its control socket. */
    public void identify(UnixSocketChannel control) throws IOException {
        pid = control.getOption(UnixSocketOptions.SO_PEERCRED).getPid();
    }

    public OutputStream input() {
        return process.getOutputStream();
    }

    /** The monitor's own process id, as the host numbers it. */
    public long pid() {
        return pid;
    }

    boolean isAlive() {
        return process.isAlive();
    }

    /** The last that the monitor, or a booting guest, printed. */
    String output() {
        return output.toString();
    }

    /** Kills the innermost process, so that each one around it collects its child and then ends. */
    void kill() {
        Optional<ProcessHandle> monitor = pid == 0 || !process.isAlive() ? Optional.empty() : ProcessHandle.of(pid);
        if (monitor.isPresent() && isOurs(monitor.get())) {
            monitor.get().destroyForcibly();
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
