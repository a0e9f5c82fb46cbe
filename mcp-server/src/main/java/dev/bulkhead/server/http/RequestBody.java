package dev.bulkhead.server.http;

import dev.bulkhead.runtime.host.TenantLimit;
import dev.bulkhead.server.rpc.IncomingMessage;
import dev.bulkhead.server.rpc.JsonRpcCodec;
import io.vertx.core.buffer.Buffer;
import io.vertx.ext.web.RoutingContext;
import java.io.ByteArrayOutputStream;
import java.util.function.Consumer;
import java.util.regex.Pattern;

/** Reads the message in a POST, within limits for each message, each tenant and the server. */
final class RequestBody {
    private static final long MAX_HELD_BY_TENANT = 128 << 20;
    private static final long MAX_HELD = 512 << 20;
    private static final Pattern JSON = Pattern.compile("(?i)application/json\\s*(;.*)?");

    private final TenantLimit held = new TenantLimit(MAX_HELD_BY_TENANT, MAX_HELD);

    /** Hands a well-formed message on, on the request's event loop. {@code then} may throw a {@link HttpRefusal}. */
    void read(RoutingContext http, Consumer<IncomingMessage> then) {
        if (!JSON.matcher(AccessFilter.single(http.request(), "Content-Type")).matches()) {
            throw new HttpRefusal(415, "Send the message with \"Content-Type: application/json\".");
        }
        Upload upload = new Upload(http);
        http.addEndHandler(ended -> held.giveBack(upload.tenant, upload.size));
        http.request().handler(upload::add).endHandler(end -> upload.parse(then));
        http.request().resume();
    }

    private final class Upload {
        private final RoutingContext http;
        private final String tenant;
        private ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        private long size;
        private boolean refused;

        Upload(RoutingContext http) {
            this.http = http;
            tenant = AccessFilter.caller(http).tenant();
        }

        void add(Buffer chunk) {
            if (refused || http.response().closed()) {
                return;
            }
            if (size + chunk.length() > JsonRpcCodec.MAX_MESSAGE_BYTES) {
                refuse(new HttpRefusal(413, JsonRpcCodec.tooLarge(null)));
            } else if (held.take(tenant, chunk.length()).isPresent()) {
                refuse(new HttpRefusal(503, "The server is busy with other large messages. Try again soon."));
            } else {
                size += chunk.length();
                bytes.writeBytes(chunk.getBytes());
            }
        }

        private void refuse(HttpRefusal refusal) {
            refused = true;
            bytes = new ByteArrayOutputStream();
            refusal.send(http);
        }

        void parse(Consumer<IncomingMessage> then) {
            if (refused) {
                return;
            }
            byte[] whole = bytes.toByteArray();
            bytes = new ByteArrayOutputStream();
            http.vertx()
                    .executeBlocking(() -> JsonRpcCodec.parse(whole), false)
                    .map(message -> {
                        if (message instanceof IncomingMessage.Invalid invalid) {
                            throw new HttpRefusal(400, invalid);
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
