package dev.bulkhead.server.operator;

import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Sockets;
import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.runtime.net.GuestConnection;
import dev.bulkhead.runtime.sandbox.SandboxLifecycle;
import dev.bulkhead.runtime.sandbox.store.SandboxAddress;
import dev.bulkhead.server.protocol.ToolResult;
import dev.bulkhead.server.tools.Tools;
import dev.bulkhead.server.transfer.Bearer;
import java.io.IOException;
import java.nio.channels.ServerSocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Map;
import java.util.concurrent.Semaphore;

/** The holder's end of a sandbox's socket. Only this user can enter the sandbox's folder, or open the socket. */
final class OperatorSocket implements AutoCloseable {
    static final String DIAL = "dial";
    static final String SHELL = "shell";

    private static final int MAX_CONNECTIONS = 256;

    private final SandboxLifecycle sandboxLifecycle;
    private final OperatorSockets.Shells shells;
    private final SandboxAddress address;
    private final Path socket;
    private final ServerSocketChannel listener;
    private final Semaphore connections = new Semaphore(MAX_CONNECTIONS);

    OperatorSocket(
            SandboxLifecycle sandboxLifecycle, OperatorSockets.Shells shells, SandboxAddress address, Path socket)
            throws IOException {
        this.sandboxLifecycle = sandboxLifecycle;
        this.shells = shells;
        this.address = address;
        this.socket = socket;
        Files.deleteIfExists(socket);
        listener = Sockets.listen(socket);
        Files.setPosixFilePermissions(socket, PosixFilePermissions.fromString("rw-------"));
        Threads.start("operator-accept", this::accept);
    }

    private void accept() {
        try {
            while (true) {
                connections.acquireUninterruptibly();
                OperatorConnection line = new OperatorConnection(listener.accept());
                Threads.start("operator-request", () -> serve(line));
            }
        } catch (IOException e) {
            // The sandbox has been let go of.
        }
    }

    private void serve(OperatorConnection line) {
        try (line) {
            Map<String, Object> request = line.receive();
            if (request.get(DIAL) instanceof Integer port) {
                dial(line, port);
            } else if (request.containsKey(SHELL)) {
                line.send(Map.of("isError", false));
                ShellDoor.serve(
                        shells.gate(),
                        shells.terminals(),
                        new Bearer(address, "", "command line"),
                        new ShellConnection(line));
            } else {
                ToolResult result = Tools.operate(sandboxLifecycle, address.owner(), request);
                line.send(Map.of("text", result.text(), "fields", result.structured(), "isError", result.isError()));
            }
        } catch (IOException | InterruptedException e) {
            // The operator's command has gone.
        } finally {
            connections.release();
        }
    }

    private void dial(OperatorConnection line, int port) throws IOException, InterruptedException {
        try (GuestConnection guest = sandboxLifecycle.dial(address, port)) {
            line.send(Map.of("isError", false));
            line.relay(guest);
        } catch (Fault fault) {
            line.send(Map.of("text", fault.getMessage(), "isError", true));
        }
    }

    @Override
    public void close() throws IOException {
        listener.close();
        Files.deleteIfExists(socket);
    }
}
