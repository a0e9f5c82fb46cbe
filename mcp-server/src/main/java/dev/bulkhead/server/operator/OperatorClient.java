package dev.bulkhead.server.operator;

import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Sockets;
import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.runtime.net.GuestConnection;
import dev.bulkhead.runtime.sandbox.SandboxLifecycle;
import dev.bulkhead.runtime.sandbox.store.SandboxAddress;
import dev.bulkhead.server.protocol.ToolResult;
import dev.bulkhead.server.tools.Tools;
import java.io.IOException;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Future;
import java.util.function.Consumer;

/** Acts on a sandbox through the process that holds it, or directly if none does. */
public final class OperatorClient {
    private static final Duration PATIENCE = Duration.ofMinutes(10);

    private final SandboxLifecycle sandboxLifecycle;

    public OperatorClient(SandboxLifecycle sandboxLifecycle) {
        this.sandboxLifecycle = sandboxLifecycle;
    }

    public boolean isHeld(SandboxAddress address) {
        Optional<OperatorConnection> holder = reach(address);
        holder.ifPresent(OperatorConnection::close);
        return holder.isPresent();
    }

    /** {@code arguments} are those of the {@code sandbox} tool. */
    public ToolResult perform(SandboxAddress address, Map<String, Object> arguments)
            throws IOException, InterruptedException {
        Optional<OperatorConnection> holder = reach(address);
        if (holder.isEmpty()) {
            return Tools.operate(sandboxLifecycle, address.owner(), arguments);
        }
        try (OperatorConnection line = holder.get()) {
            Map<String, Object> reply = ask(line, arguments);
            Map<String, Object> fields = new LinkedHashMap<>();
            if (reply.get("fields") instanceof Map<?, ?> given) {
                given.forEach((name, value) -> fields.put(name.toString(), value));
            }
            return new ToolResult(String.valueOf(reply.get("text")), fields, List.of(), isError(reply));
        }
    }

    /** Connects to a port in the sandbox. With {@code mayResume}, this process takes a sandbox that nobody holds. */
    public GuestConnection dial(SandboxAddress address, int port, boolean mayResume)
            throws IOException, InterruptedException {
        Optional<OperatorConnection> holder = reach(address);
        if (holder.isEmpty()) {
            if (!mayResume) {
                throw notHeld(address);
            }
            return sandboxLifecycle.dial(address, port);
        }
        try {
            Map<String, Object> reply = ask(holder.get(), Map.of(OperatorSocket.DIAL, port));
            if (isError(reply)) {
                throw new Fault(Fault.Code.NOT_FOUND, String.valueOf(reply.get("text")));
            }
            return holder.get();
        } catch (IOException | RuntimeException e) {
            holder.get().close();
            throw e;
        }
    }

    /** Opens a shell in the sandbox. With {@code mayResume}, this process takes a sandbox that nobody holds. */
    public ShellConnection shell(SandboxAddress address, boolean mayResume, Consumer<String> notes)
            throws IOException, InterruptedException {
        if (mayResume && !isHeld(address)) {
            sandboxLifecycle.resume(address).forEach(notes);
        }
        OperatorConnection line = reach(address).orElseThrow(() -> notHeld(address));
        try {
            if (isError(ask(line, Map.of(OperatorSocket.SHELL, true)))) {
                throw new Fault(
                        Fault.Code.DENIED,
                        "The server that runs this sandbox is an earlier Bulkhead, which has no shells. Restart it.");
            }
            return new ShellConnection(line);
        } catch (IOException | RuntimeException e) {
            line.close();
            throw e;
        }
    }

    /** A sandbox resumes under the policy of whoever takes it, so only its own server, or the same flags, may. */
    public static Fault notHeld(SandboxAddress address) {
        return new Fault(
                Fault.Code.DENIED,
                "No server is running the sandbox " + address.name()
                        + ". Any call from its client resumes it. For a local"
                        + " sandbox, you can instead give this command the same --policy and --mount as its server.");
    }

    private static boolean isError(Map<String, Object> reply) {
        return !(reply.get("isError") instanceof Boolean error) || error;
    }

    private static Map<String, Object> ask(OperatorConnection line, Map<String, Object> request) throws IOException {
        Future<?> deadline = Threads.after("operator-deadline", PATIENCE, line::close);
        try {
            line.send(request);
            return line.receive();
        } finally {
            deadline.cancel(false);
        }
    }

    private Optional<OperatorConnection> reach(SandboxAddress address) {
        try {
            return Optional.of(new OperatorConnection(Sockets.connect(sandboxLifecycle.holderSocket(address))));
        } catch (IOException nobodyListens) {
            return Optional.empty();
        }
    }
}
