package dev.bulkhead.runtime.execution;

import dev.bulkhead.runtime.guest.GuestProcess;
import dev.bulkhead.runtime.guest.StreamingProcess;
import dev.bulkhead.runtime.host.OutputTail;
import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.runtime.secrets.Redactor;
import dev.bulkhead.runtime.session.ToolSession;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** A program that has a VM to itself, and is talked to on its standard input and output. The two end together. */
public final class ServerProgram {
    private static final int KEPT_ERRORS = 1024;

    /**
     * How it ended.
     *
     * @param exited whether the program ended by itself, and did not just lose its VM
     */
    public record Ending(String how, boolean exited) {}

    private final ToolSession session;
    private final GuestEnvironment environment;
    private final InputQueue input;
    private final OutputTail errors = new OutputTail(KEPT_ERRORS);
    private final CompletableFuture<Ending> ended = new CompletableFuture<>();

    /** Takes over the session. */
    public ServerProgram(ToolSession session) {
        this.session = session;
        environment = new GuestEnvironment(session);
        input = new InputQueue(session);
    }

    /** {@code stdout} is written on a thread of its own. */
    public void start(ProgramLaunch launch, Optional<Redactor> redactor, OutputStream stdout)
            throws InterruptedException {
        GuestProcess process;
        try {
            process = session.agent().start(launch.command(environment, session.tool()));
        } catch (IOException e) {
            throw session.lost(e);
        }
        input.connect(process);
        // Redaction comes before the cut, or that could leave half a secret standing.
        OutputStream stderr = redactor.map(known -> known.redacting(errors)).orElse(errors);
        Threads.start("hosted-server-output", () -> follow(process, stdout, stderr));
    }

    private void follow(GuestProcess process, OutputStream stdout, OutputStream stderr) {
        Ending ending = new Ending("it could not be followed", true);
        try (process;
                stderr) {
            StreamingProcess.Exit exit = process.await(stdout, stderr);
            String limits = String.join(" ", new LimitNotes(session).explain(exit.usage()));
            ending = new Ending(
                    "it ended with "
                            + Signals.name(exit.signal()).orElse("exit code " + exit.code())
                            + (limits.isEmpty() ? "" : " (" + limits + ")"),
                    true);
        } catch (IOException | InterruptedException e) {
            ending = new Ending("its VM ended: " + session.ending().orElse(e.getMessage()), false);
        } finally {
            input.discard();
            session.close(ending.how());
            ended.complete(ending);
        }
    }

    /** Never waits. Throws a {@link Fault} if too much is unread. */
    public void send(String text) {
        input.add(text);
    }

    /** Brings its shared folders and its secrets' files up to date. */
    public void refresh() throws InterruptedException {
        try {
            session.refresh();
            environment.granted();
        } catch (IOException e) {
            throw session.lost(e);
        }
    }

    public ToolSession session() {
        return session;
    }

    /** The end of its standard error. */
    public String lastErrors() {
        return errors.toString();
    }

    public CompletableFuture<Ending> ended() {
        return ended;
    }
}
