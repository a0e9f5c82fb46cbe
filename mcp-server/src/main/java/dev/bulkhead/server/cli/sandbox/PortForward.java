package dev.bulkhead.server.cli.sandbox;

import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.runtime.sandbox.store.SandboxAddress;
import dev.bulkhead.server.operator.OperatorClient;
import dev.bulkhead.server.operator.OperatorConnection;
import java.io.IOException;
import java.io.PrintWriter;
import java.net.BindException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.util.concurrent.Semaphore;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** {@code sandbox forward}: a port on the host's loopback that leads to one on the guest's. */
record PortForward(OperatorClient operator, SandboxAddress address, boolean mayResume, PrintWriter err) {
    private static final Pattern PORTS = Pattern.compile("(?:(\\d{1,5}):)?(\\d{1,5})");
    private static final int MAX_CONNECTIONS = 128;
    private static final int LAST_PORT = 65535;

    interface Announcer {
        void listening(int port) throws IOException;
    }

    /** Runs until the process is stopped. */
    void run(String ports, Announcer announcer) throws IOException, InterruptedException {
        Matcher given = PORTS.matcher(ports);
        int guestPort = given.matches() ? Integer.parseInt(given.group(2)) : 0;
        int hostPort = guestPort == 0 || given.group(1) == null ? guestPort : Integer.parseInt(given.group(1));
        if (guestPort < 1 || guestPort > LAST_PORT || hostPort > LAST_PORT) {
            throw new Fault(
                    Fault.Code.INVALID_ARGUMENT,
                    "Write the port as 8000, or as HOST-PORT:PORT. A host port of 0 takes any free one.");
        }
        if (!mayResume && !operator.isHeld(address)) {
            throw OperatorClient.notHeld(address);
        }
        try (ServerSocketChannel listener = ServerSocketChannel.open()) {
            listener.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), hostPort));
            announcer.listening(listener.socket().getLocalPort());
            for (Semaphore room = new Semaphore(MAX_CONNECTIONS); ; ) {
                room.acquire();
                OperatorConnection client = new OperatorConnection(listener.accept());
                Threads.start("port-forward", () -> relay(client, guestPort, room));
            }
        } catch (BindException e) {
            throw new Fault(
                    Fault.Code.BUSY,
                    "Cannot listen on port " + hostPort + ": " + e.getMessage()
                            + ". Choose another with HOST-PORT:PORT.",
                    e);
        }
    }

    private void relay(OperatorConnection client, int guestPort, Semaphore room) {
        try (client) {
            client.relay(operator.dial(address, guestPort, mayResume));
        } catch (IOException | InterruptedException | Fault e) {
            err.println("bulkhead: " + e.getMessage());
        } finally {
            room.release();
        }
    }
}
