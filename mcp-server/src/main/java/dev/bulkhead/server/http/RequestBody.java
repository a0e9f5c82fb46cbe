package dev.bulkhead.server.http;

import dev.bulkhead.server.rpc.Incoming;
import dev.bulkhead.server.rpc.Json;
import io.vertx.core.buffer.Buffer;
import io.vertx.ext.web.RoutingContext;
import java.io.ByteArrayOutputStream;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.regex.Pattern;

/** Reads the message in a POST, within a limit for each message and one for all that are being served. */
final class RequestBody {
    private static final long MAX_HELD_BYTES = 256 << 20;
    private static final Pattern JSON = Pattern.compile("(?i)application/json\\s*(;.*)?");

    private final AtomicLong held = new AtomicLong();

    /** Hands a well-formed message on, on the request's event loop. {@code then} may throw a {@link Refusal}. */
    void read(RoutingContext http, Consumer<Incoming> then) {
        if (!JSON.matcher(Guard.single(http.request(), "Content-Type")).matches()) {
            throw new Refusal(415, "Send the message with \"Content-Type: application/json\".");
        }
        Upload upload = new Upload(http);
        http.addEndHandler(ended -> held.addAndGet(-upload.size));
        http.request().handler(upload::add).endHandler(end -> upload.parse(then));
        http.request().resume();
    }

    private final class Upload {
        private final RoutingContext http;
        private ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        private long size;
        private boolean refused;

        Upload(RoutingContext http) {
            this.http = http;
        }

        void add(Buffer chunk) {
            if (refused || http.response().closed()) {
                return;
            }
            size += chunk.length();
            long all = held.addAndGet(chunk.length());
            if (size > Json.MAX_MESSAGE_BYTES) {
                refuse(new Refusal(413, Json.tooLarge(null)));
            } else if (all > MAX_HELD_BYTES) {
                refuse(new Refusal(503, "The server is busy with other large messages. Try again soon."));
            } else {
                bytes.writeBytes(chunk.getBytes());
            }
        }

        private void refuse(Refusal refusal) {
            refused = true;
            bytes = new ByteArrayOutputStream();
            refusal.send(http);
        }

        void parse(Consumer<Incoming> then) {
            if (refused) {
                return;
            }
            byte[] whole = bytes.toByteArray();
            bytes = new ByteArrayOutputStream();
            http.vertx()
                    .executeBlocking(() -> Json.parse(whole), false)
                    .map(message -> {
                        if (message instanceof Incoming.Invalid invalid) {
                            throw new Refusal(400, invalid);
                        }
                        if (!http.response().closed()) {
                            then.accept(message);
                        }
                        return message;
                    })
                    .onFailure(http::fail);
        }
    }
}
