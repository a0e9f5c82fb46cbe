package dev.bulkhead.runtime.execution;

import dev.bulkhead.runtime.guest.Agent;
import dev.bulkhead.runtime.guest.StreamingProcess;
import dev.bulkhead.runtime.host.Threads;
import java.io.IOException;
import java.io.OutputStream;

/** Code that was given to the waiting bash. If that ends without having read it, a new bash runs it. It has no input. */
final class Rerun implements StreamingProcess {
    private final Threads.Step<StreamingProcess> fallback;
    private volatile StreamingProcess current;
    private volatile boolean replaceable = true;

    /** The {@code fallback} starts the new bash, in the same group. */
    Rerun(StreamingProcess first, Threads.Step<StreamingProcess> fallback) {
        current = first;
        this.fallback = fallback;
    }

    @Override
    public Exit await(OutputStream stdout, OutputStream stderr) throws IOException, InterruptedException {
        Exit exit = current.await(stdout, stderr);
        if (!replaceable || !exit.reply().equals(Agent.NOT_TAKEN)) {
            return exit;
        }
        replaceable = false;
        current.close();
        current = Threads.toCompletion("bash-start", fallback);
        return current.await(stdout, stderr);
    }

    @Override
    public String group() {
        return current.group();
    }

    @Override
    public void write(byte[] input) throws IOException {
        throw new IOException("the code has no input");
    }

    @Override
    public void closeInput() {}

    @Override
    public void interrupt() throws IOException, InterruptedException {
        current.interrupt();
    }

    @Override
    public void kill() throws IOException, InterruptedException {
        replaceable = false;
        current.kill();
    }

    @Override
    public void close() {
        current.close();
    }
}
