package dev.bulkhead.server.e2b;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.server.rpc.JsonRpcCodec;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** One call of the Connect protocol with JSON. A stream's messages each follow a flag byte and their length. */
final class ConnectCall {
    private static final String STREAM_TYPE = "application/connect+json";
    private static final int END_OF_STREAM = 2;
    private static final int HEAD_BYTES = 5;
    private static final Duration KEEP_ALIVE = Duration.ofSeconds(20);

    private final E2bRequest request;
    private final List<String> names;
    private final boolean streams;
    private volatile boolean over;

    ConnectCall(E2bRequest request) {
        this.request = request;
        names = List.of(request.path().split("/", -1));
        if (names.size() != 3 || !request.method().equals("POST")) {
            throw new E2bRefusal(
                    404, "A sandbox's daemon has /health, /files, and the services Process and Filesystem.");
        }
        streams = isStream(request);
        if (!streams && !request.header("Content-Type").startsWith("application/json")) {
            throw new E2bRefusal(415, "The daemon speaks Connect with JSON alone.");
        }
    }

    static boolean isStream(E2bRequest request) {
        return request.header("Content-Type").startsWith(STREAM_TYPE);
    }

    String service() {
        return names.get(1);
    }

    String method() {
        return names.get(2);
    }

    E2bRefusal unknown() {
        return new E2bRefusal(501, "Bulkhead does not serve this method. docs/e2b.md lists what it does.");
    }

    /** The user that the call names in its Basic credentials. */
    GuestAccount account() {
        String given = request.header("Authorization");
        try {
            return GuestAccount.named(
                    given.startsWith("Basic ")
                            ? new String(Base64.getDecoder().decode(given.substring(6)), UTF_8).split(":", 2)[0]
                            : "");
        } catch (IllegalArgumentException e) {
            throw E2bRefusal.invalid("The Authorization header is not base64.");
        }
    }

    /** How long the caller will wait, if it has said. */
    Optional<Duration> timeout() {
        return Optional.of(request.header("Connect-Timeout-Ms"))
                .filter(millis -> millis.matches("[1-9][0-9]{0,9}"))
                .map(millis -> Duration.ofMillis(Long.parseLong(millis)));
    }

    JsonFields message() {
        return request.json();
    }

    /** The one message of a call whose answer is a stream. */
    JsonFields streamMessage() {
        if (!streams) {
            throw E2bRefusal.invalid("This method streams. Call it with the type " + STREAM_TYPE + ".");
        }
        return next().orElseThrow(() -> E2bRefusal.invalid("The request has no message."));
    }

    /** The next message of the caller's stream. */
    Optional<JsonFields> next() {
        request.releaseRead();
        byte[] head = request.read(HEAD_BYTES);
        if (head.length == 0) {
            return Optional.empty();
        }
        long length = head.length < HEAD_BYTES
                ? -1
                : Integer.toUnsignedLong(ByteBuffer.wrap(head).getInt(1));
        int wanted = (int) Math.min(length, E2bRequest.MAX_MESSAGE + 1);
        byte[] message = request.read(Math.max(0, wanted));
        if (head[0] != 0 || message.length != wanted) {
            throw E2bRefusal.invalid("A message is cut short or compressed. Send it whole and as it is.");
        }
        return Optional.of(JsonFields.parse(message));
    }

    void send(Object message) {
        request.send(STREAM_TYPE, envelope(0, message));
    }

    /** Sends this message now and then until the call ends, so that no proxy takes the stream for dead. */
    void keepAliveWith(Object message) {
        var unused = Threads.after("e2b-keep-alive", KEEP_ALIVE, () -> {
            if (isOpen()) {
                send(message);
                keepAliveWith(message);
            }
        });
    }

    void setHurried(boolean hurried) {
        request.setHurried(hurried);
    }

    boolean isOpen() {
        return !over && request.isOpen();
    }

    /** {@code work} gives the last message. */
    E2bReply answer(Threads.Step<Object> work) throws InterruptedException {
        try {
            Object last = work.run();
            if (!streams) {
                return E2bReply.json(200, last);
            }
            ByteArrayOutputStream end = new ByteArrayOutputStream();
            end.writeBytes(envelope(0, last));
            end.writeBytes(envelope(END_OF_STREAM, Map.of()));
            return request.end(STREAM_TYPE, end.toByteArray());
        } catch (E2bRefusal | Fault | IOException e) {
            E2bRefusal refusal = E2bRefusal.of(e);
            return streams
                    ? request.end(STREAM_TYPE, envelope(END_OF_STREAM, Map.of("error", refusal.asConnectError())))
                    : E2bReply.json(refusal.status() == 503 ? 409 : refusal.status(), refusal.asConnectError());
        } finally {
            over = true;
        }
    }

    private static byte[] envelope(int flags, Object message) {
        byte[] json = JsonRpcCodec.encode(message);
        return ByteBuffer.allocate(HEAD_BYTES + json.length)
                .put((byte) flags)
                .putInt(json.length)
                .put(json)
                .array();
    }
}
