package dev.bulkhead.runtime.guest;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.time.Duration;

/** A program's work in the guest, on one stream of the channel. */
public final class GuestProcess implements StreamingProcess {

    private static final int MAX_REPLY = 16 << 20;

    private final AgentRequest request;
    private final String group;
    private final boolean takesInput;
    private final ByteArrayOutputStream reply = new ByteArrayOutputStream();

    private int pid;

    GuestProcess(AgentRequest request, String group, boolean takesInput) {

        this.takesInput = takesInput;
        this.request = request;
        this.group = group;
    }

    /** The agent tells it in a first result, before any output. */
    GuestProcess awaitPid() throws IOException, InterruptedException {
        try {
            pid = request.result().asInt();
            return this;
        } catch (IOException | InterruptedException e) {
            close();
            throw e;
        }
    }

    @Override
    public int pid() {
        return pid;
    }

    @Override
    public String group() {
        return group;
    }

    @Override
    public void write(byte[] input) throws IOException, InterruptedException {
        request.stream().sendData(input, 0, input.length, ChannelStream.UNTIL_CLOSED);
    }

    @Override
    public void closeInput() throws InterruptedException {
        try {
            if (takesInput) {
                request.stream().send(StreamMessage.END, Frame.EMPTY, ChannelStream.UNTIL_CLOSED);
            }
        } catch (IOException e) {
            // await reports how it ended.
        }
    }

    @Override
    public void interrupt() throws IOException, InterruptedException {
        signal("interrupt");
    }

    @Override
    public void kill() throws IOException, InterruptedException {
        signal("kill");
    }

    private void signal(String operation) throws IOException, InterruptedException {
        try (AgentRequest signal = new AgentRequest(
                request.channel(), operation, AgentRequest.arguments().put("group", group))) {
            signal.result();
        }
    }

    @Override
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
