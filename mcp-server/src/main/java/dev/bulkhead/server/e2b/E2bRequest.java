package dev.bulkhead.server.e2b;

import static java.util.Objects.requireNonNull;

import dev.bulkhead.runtime.host.TenantLimit;
import dev.bulkhead.server.http.BlockingInput;
import dev.bulkhead.server.http.BlockingOutput;
import dev.bulkhead.server.http.HttpReplies;
import io.vertx.core.MultiMap;
import io.vertx.core.buffer.Buffer;
import io.vertx.ext.web.RoutingContext;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.Objects;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** A request, for a thread that may block. Make it on the event loop. */
final class E2bRequest {
    static final int MAX_MESSAGE = 8 << 20;
    private static final int PART = 64 << 10;
    private static final int MAX_QUEUED = 4 << 20;

    private final RoutingContext http;
    private final MultiMap query;
    private final InputStream body;
    private final AtomicLong queued = new AtomicLong();
    private volatile boolean hurried;
    private volatile boolean broken;
    private @Nullable Held held;

    E2bRequest(RoutingContext http) {
        this.http = http;
        query = http.queryParams();
        body = BlockingInput.ofBody(http);
    }

    RoutingContext http() {
        return http;
    }

    String method() {
        return http.request().method().name();
    }

    String path() {
        return http.request().path();
    }

    /** "" if there is none. */
    String header(String name) {
        return Objects.toString(http.request().getHeader(name), "");
    }

    /** "" if there is none. Repeated values are joined with commas. */
    String query(String name) {
        return String.join(",", query.getAll(name));
    }

    InputStream body() {
        return body;
    }

    /** An empty body is an empty object. */
    JsonFields json() {
        return JsonFields.parse(read(MAX_MESSAGE + 1));
    }

    /** The bytes of a request that are in memory. Closing it gives them back. */
    static final class Held implements AutoCloseable {
        private final TenantLimit limit;
        private final String tenant;
        private long bytes;

        private Held(TenantLimit limit, String tenant) {
            this.limit = limit;
            this.tenant = tenant;
        }

        private void add(int more) {
            if (limit.take(tenant, more).isPresent()) {
                throw new E2bRefusal(
                        429,
                        "Too many large requests are open: a tenant's hold 64 MiB at most, and the server's 256 MiB. Wait for one to end");
            }
            bytes += more;
        }

        @Override
        public void close() {
            limit.giveBack(tenant, bytes);
            bytes = 0;
        }
    }

    /** It comes before any reading. */
    Held countAgainst(TenantLimit limit, String tenant) {
        held = new Held(limit, tenant);
        return held;
    }

    /** For a caller that has done with all that it has read. */
    void releaseRead() {
        requireNonNull(held).close();
    }

    /** Fewer only at the body's end. */
    byte[] read(int count) {
        ByteArrayOutputStream all = new ByteArrayOutputStream();
        try {
            byte[] part;
            do {
                part = body.readNBytes(Math.min(PART, count - all.size()));
                requireNonNull(held).add(part.length);
                all.writeBytes(part);
            } while (part.length == PART);
            return all.toByteArray();
        } catch (IOException e) {
            throw E2bRefusal.invalid("The request broke off, or was silent for 60 s.");
        }
    }

    /** Begins an answer of unknown length, unless it has begun. Its head goes with its first part. */
    private void beginAnswer(String type) {
        if (!hasBegunAnswer() && isOpen()) {
            http.response()
                    .setChunked(true)
                    .putHeader("Content-Type", type)
                    .putHeader("Cache-Control", "no-store")
                    .putHeader("X-Content-Type-Options", "nosniff")
                    .putHeader("X-Accel-Buffering", "no");
        }
    }

    boolean hasBegunAnswer() {
        return http.response().headWritten();
    }

    /**
     * Returns once the network has taken the part or, in a hurry, once it is queued. A caller who has gone, reads nothing
     * for 60 s or falls too far behind loses the connection. That is no fault of the sandbox's.
     */
    void send(String type, byte[] part) {
        CountDownLatch taken = new CountDownLatch(1);
        synchronized (this) {
            if (!isOpen()) {
                return;
            }
            beginAnswer(type);
            queued.addAndGet(part.length);
            try {
                var unused = http.response().write(Buffer.buffer(part)).onComplete(outcome -> {
                    queued.addAndGet(-part.length);
                    taken.countDown();
                });
            } catch (IllegalStateException e) {
                // The answer has just ended.
                return;
            }
        }
        if (!await(taken) || queued.get() > MAX_QUEUED) {
            broken = true;
            var unused = http.request().connection().close();
        }
    }

    /** Returns false if the caller's time is up. An interrupt is for the job that writes, and is a hurry too. */
    private boolean await(CountDownLatch taken) {
        long deadline = System.nanoTime() + BlockingOutput.PATIENCE.toNanos();
        try {
            while (!hurried && !taken.await(50, TimeUnit.MILLISECONDS)) {
                if (System.nanoTime() - deadline > 0) {
                    return false;
                }
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
        return true;
    }

    void setHurried(boolean given) {
        hurried = given;
    }

    /** Ends an answer of unknown length. */
    E2bReply end(String type, byte[] last) {
        return context -> {
            beginAnswer(type);
            HttpReplies.dropBody(context);
            context.response().end(Buffer.buffer(last));
        };
    }

    boolean isOpen() {
        return !broken && !http.response().closed() && !http.response().ended();
    }
}
