package dev.bulkhead.runtime.guest;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.time.Duration;

/** A program's work in the guest. Closing this before the work is over kills all that the program started. */
public final class GuestProcess implements AutoCloseable {
    /** A {@link #write} of at most this many bytes is sent whole or not at all. */
    public static final int ATOMIC_WRITE = ChannelStream.CHUNK;

    private static final int MAX_REPLY = 16 << 20;

    private final AgentRequest request;
    private final String group;
    private final boolean takesInput;
    private final ByteArrayOutputStream reply = new ByteArrayOutputStream();

    /**
     * How the work ended.
     *
     * @param running whether the program is a resident one that has replied and lives on
     * @param signal 0 unless one killed the program
     * @param reply the last that the program wrote to descriptor 4, or nothing if that was too long
     */
    public record Exit(boolean running, int code, int signal, String reply, GuestUsage usage) {}

    GuestProcess(AgentRequest request, String group, boolean takesInput) {
        this.takesInput = takesInput;
        this.request = request;
        this.group = group;
    }

    /** Names the program and its descendants in {@link GuestUsage#groups} and for {@link Agent#kill}. */
    public String group() {
        return group;
    }

    /** Waits while the program does not read, and fails once it has ended. */
    public void write(byte[] input) throws IOException, InterruptedException {
        request.stream().sendData(input, 0, input.length, ChannelStream.UNTIL_CLOSED);
    }

    /** Does nothing if the program has ended. */
    public void closeInput() throws InterruptedException {
        try {
            if (takesInput) {
                request.stream().send(StreamMessage.END, Frame.EMPTY, ChannelStream.UNTIL_CLOSED);
            }
        } catch (IOException e) {
            // await reports how it ended.
        }
    }

    /** Passes the output on until the work is over. The caller bounds that by killing the program. */
    public Exit await(OutputStream stdout, OutputStream stderr) throws IOException, InterruptedException {
        return await(ChannelStream.UNTIL_CLOSED, stdout, stderr);
    }

    /** For Bulkhead's own short commands. A guest that falls silent over one loses its VM. */
    public Exit awaitBriefly(OutputStream stdout, OutputStream stderr) throws IOException, InterruptedException {
        return await(AgentRequest.PATIENCE, stdout, stderr);
    }

    private Exit await(Duration patience, OutputStream stdout, OutputStream stderr)
            throws IOException, InterruptedException {
        JsonNode exit = request.result(patience, message -> {
            if (message.tag() != StreamMessage.REPLY) {
                (message.tag() == StreamMessage.STDERR ? stderr : stdout).write(message.payload());
            } else if (reply.size() <= MAX_REPLY) {
                reply.write(message.payload());
            }
        });
        return new Exit(
                exit.path("running").asBoolean(),
                exit.path("code").asInt(),
                exit.path("signal").asInt(),
                reply.size() > MAX_REPLY ? "" : reply.toString(UTF_8),
                GuestUsage.parse(exit.path("usage")));
    }

    @Override
    public void close() {
        request.close();
    }
}
