package dev.bulkhead.runtime.guest;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.io.OutputStream;
import java.time.Duration;

/** A program in the guest. Closing this while the program runs kills it and all that it started. */
public final class GuestProcess implements AutoCloseable {
    private final Request request;
    private final String group;

    /** How a program ended. {@code signal} is 0 unless one killed it. */
    public record Exit(int code, int signal, Usage usage) {}

    GuestProcess(Request request, String group) {
        this.request = request;
        this.group = group;
    }

    /** Names the program and its descendants in {@link Usage#groups} and for {@link Agent#kill}. */
    public String group() {
        return group;
    }

    /** Waits while the program does not read, and fails once it has ended. */
    public void write(byte[] input) throws IOException, InterruptedException {
        request.stream().sendData(input, 0, input.length, Stream.UNTIL_CLOSED);
    }

    public void closeInput() throws IOException, InterruptedException {
        request.stream().send(Message.END, Frame.EMPTY, Stream.UNTIL_CLOSED);
    }

    /** Passes the output on until the program ends. The caller bounds that by killing it. */
    public Exit await(OutputStream stdout, OutputStream stderr) throws IOException, InterruptedException {
        return await(Stream.UNTIL_CLOSED, stdout, stderr);
    }

    Exit await(Duration patience, OutputStream stdout, OutputStream stderr) throws IOException, InterruptedException {
        JsonNode exit = request.result(
                patience, message -> (message.tag() == Message.STDERR ? stderr : stdout).write(message.payload()));
        return new Exit(exit.path("code").asInt(), exit.path("signal").asInt(), Usage.parse(exit.path("usage")));
    }

    @Override
    public void close() {
        request.close();
    }
}
