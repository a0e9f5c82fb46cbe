package dev.bulkhead.server.operator;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.runtime.execution.AttachedTerminal;
import dev.bulkhead.runtime.execution.ExecutionReport;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.guest.TerminalSize;
import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.runtime.sandbox.CallContext;
import dev.bulkhead.runtime.sandbox.Terminals;
import dev.bulkhead.runtime.sandbox.store.SandboxAddress;
import dev.bulkhead.server.gate.CallOutcome;
import dev.bulkhead.server.gate.Door;
import dev.bulkhead.server.gate.Gate;
import dev.bulkhead.server.gate.GateRequest;
import dev.bulkhead.server.gate.GatedCall;
import dev.bulkhead.server.operator.ShellConnection.Kind;
import dev.bulkhead.server.operator.ShellConnection.Message;
import dev.bulkhead.server.transfer.Bearer;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Arrays;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A person's shell, in the process that holds the sandbox. To the gate it is one long call of execute. */
public final class ShellDoor implements Door<ExecutionReport> {
    private static final String CODE = "exec bash -i";

    /** So many bytes are recorded though no line has ended. */
    private static final int LONGEST_UNRECORDED = 4096;

    private final Terminals terminals;
    private final Bearer bearer;
    private final ShellConnection person;
    private final TerminalSize firstSize;
    private final ByteArrayOutputStream unrecorded = new ByteArrayOutputStream();
    private Consumer<String> recorder = keys -> {};

    /** The thread that waits for the shell, while it does. */
    private @Nullable Thread waiter;

    private volatile String whyClosed = "The shell was closed.";

    private ShellDoor(Terminals terminals, Bearer bearer, ShellConnection person, TerminalSize firstSize) {
        this.terminals = terminals;
        this.bearer = bearer;
        this.person = person;
        this.firstSize = firstSize;
    }

    /** Returns when the shell has ended, or the person has gone. */
    public static void serve(Gate gate, Terminals terminals, Bearer bearer, ShellConnection person) throws IOException {
        ShellDoor door =
                new ShellDoor(terminals, bearer, person, person.receive().size());
        GateRequest request = new GateRequest(
                bearer.sandbox().owner(),
                ToolName.EXECUTE.id(),
                Map.of("code", CODE, "terminal", true),
                Optional.empty(),
                Optional.empty(),
                door::tellProgress);
        try {
            ExecutionReport report = gate.pass(request, door);
            person.send(Kind.EXIT, Integer.toString(report.exitCode().orElse(1)));
        } catch (Fault fault) {
            person.send(Kind.FAILURE, fault.getMessage());
        } catch (InterruptedException e) {
            person.send(Kind.FAILURE, door.whyClosed);
        }
    }

    private void tellProgress(String step) {
        try {
            if (!step.equals("Running")) {
                person.send(Kind.NOTE, step);
            }
        } catch (IOException e) {
            // The thread that reads from the person notices too.
        }
    }

    @Override
    public Optional<SandboxAddress> sandbox(GatedCall call) {
        return Optional.of(bearer.sandbox());
    }

    @Override
    public Map<String, Object> facts() {
        return Map.of("via", bearer.via());
    }

    @Override
    public void recordInputTo(Consumer<String> given) {
        recorder = given;
    }

    @Override
    public ExecutionReport run(GatedCall call) throws IOException, InterruptedException {
        CallContext context = new CallContext(bearer.sandbox(), call.id(), bearer.token(), call.progress());
        AttachedTerminal terminal = terminals.create(context, CODE, firstSize, display());
        setWaiter(Thread.currentThread());
        Threads.start("shell-input", () -> passInput(terminal));
        ExecutionReport report;
        try {
            report = terminals.run(context, terminal);
        } finally {
            setWaiter(null);
            // The person may have left just as the shell ended.
            Thread.interrupted();
            record();
        }
        for (String note : report.notes()) {
            person.send(Kind.NOTE, call.redaction().apply(note));
        }
        return report;
    }

    /** A person who has gone must not look like a fault of the VM, so what cannot be sent is dropped. */
    private OutputStream display() {
        return new OutputStream() {
            @Override
            public void write(int one) {
                write(new byte[] {(byte) one}, 0, 1);
            }

            @Override
            public void write(byte[] data, int offset, int length) {
                try {
                    person.send(Kind.OUTPUT, Arrays.copyOfRange(data, offset, offset + length));
                } catch (IOException e) {
                    hangUp();
                }
            }
        };
    }

    private void passInput(AttachedTerminal terminal) {
        try {
            while (true) {
                Message message = person.receive();
                if (message.kind() != Kind.KEYS) {
                    terminal.resize(message.size());
                } else if (admit(message)) {
                    terminal.type(message.content());
                }
            }
        } catch (Fault fault) {
            whyClosed = "The shell was closed, since its input could not be recorded or 32 MiB of it was unread.";
        } catch (IOException | InterruptedException e) {
            // The person has gone.
        } finally {
            hangUp();
        }
    }

    /** A line is in the log before the guest has its end. Returns false once the call is over. */
    private synchronized boolean admit(Message keys) {
        if (waiter == null) {
            return false;
        }
        unrecorded.writeBytes(keys.content());
        if (unrecorded.size() >= LONGEST_UNRECORDED
                || keys.text().contains("\r")
                || keys.text().contains("\n")) {
            record();
        }
        return true;
    }

    private synchronized void record() {
        String keys = unrecorded.toString(UTF_8);
        unrecorded.reset();
        if (!keys.isEmpty()) {
            recorder.accept(keys);
        }
    }

    private synchronized void setWaiter(@Nullable Thread thread) {
        waiter = thread;
    }

    private synchronized void hangUp() {
        if (waiter != null) {
            waiter.interrupt();
            waiter = null;
        }
    }

    @Override
    public CallOutcome outcome(ExecutionReport report) {
        return new CallOutcome(
                false, Map.of("exit_code", report.exitCode().orElse(1), "timed_out", report.timedOut()), "");
    }
}
