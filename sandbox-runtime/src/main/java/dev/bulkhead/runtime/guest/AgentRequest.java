package dev.bulkhead.runtime.guest;

import com.fasterxml.jackson.core.JacksonException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.net.ProtocolException;
import java.time.Duration;

/** One operation of the agent: a stream that the host opens and the agent ends with a result. */
final class AgentRequest implements AutoCloseable {
    /** How long the agent may take over its next step. A guest that takes longer loses its VM. */
    static final Duration PATIENCE = Duration.ofSeconds(40);

    private static final ObjectMapper JSON = new ObjectMapper();

    /** Takes the messages that come before the result. */
    interface Listener {
        void accept(StreamMessage message) throws IOException;
    }

    private final Channel channel;
    private final ChannelStream stream;
    private volatile boolean answered;

    AgentRequest(Channel channel, String operation, ObjectNode arguments) throws IOException {
        this.channel = channel;
        this.stream = channel.open(operation, JSON.writeValueAsBytes(arguments));
    }

    static ObjectNode arguments() {
        return JSON.createObjectNode();
    }

    static JsonNode parse(byte[] json) throws IOException {
        try {
            return JSON.readTree(json);
        } catch (JacksonException e) {
            throw new ProtocolException("a reply that is not JSON");
        }
    }

    Channel channel() {
        return channel;
    }

    ChannelStream stream() {
        return stream;
    }

    /** Sends content and its end marker. If the agent has given up, {@link #result} says why. */
    void sendAll(Iterable<byte[]> parts) throws InterruptedException {
        try {
            for (byte[] part : parts) {
                stream.sendData(part, 0, part.length, PATIENCE);
            }
            stream.send(StreamMessage.END, Frame.EMPTY, PATIENCE);
        } catch (GuestTimeoutException e) {
            channel.end(String.valueOf(e.getMessage()));
        } catch (IOException e) {
            // The stream has ended.
        }
    }

    JsonNode result() throws IOException, InterruptedException {
        return result(PATIENCE, message -> {
            throw new ProtocolException("a message where a result was due");
        });
    }

    JsonNode result(Duration patience, Listener listener) throws IOException, InterruptedException {
        try {
            while (true) {
                StreamMessage message = stream.receive(patience);
                answered = message.tag() == StreamMessage.RESULT || message.tag() == StreamMessage.FAILURE;
                if (message.tag() == StreamMessage.RESULT) {
                    return parse(message.payload());
                }
                if (message.tag() == StreamMessage.FAILURE) {
                    JsonNode failure = parse(message.payload());
                    throw new AgentFailure(
                            failure.path("errno").asInt(),
                            failure.path("message").asText());
                }
                listener.accept(message);
            }
        } catch (GuestTimeoutException e) {
            channel.end(String.valueOf(e.getMessage()));
            throw e;
        } catch (ProtocolException e) {
            channel.end("it broke the channel's rules with " + e.getMessage());
            throw e;
        }
    }

    @Override
    public void close() {
        if (answered) {
            stream.leave();
        } else {
            stream.close();
        }
    }
}
