package dev.bulkhead.runtime.egress;

import dev.bulkhead.policy.values.ByteSize;
import java.io.FilterInputStream;
import java.io.FilterOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;

/** A limit on the bytes that all connections of one VM move in one direction. */
final class TrafficLimit {
    private final Optional<ByteSize> limit;
    private final String key;
    private final AtomicLong used = new AtomicLong();

    TrafficLimit(Optional<ByteSize> limit, String key) {
        this.limit = limit;
        this.key = key;
    }

    static TrafficLimit unlimited() {
        return new TrafficLimit(Optional.empty(), "");
    }

    long used() {
        return used.get();
    }

    /** Refuses once the limit has been passed. */
    void check() throws EgressRefusal {
        take(0);
    }

    InputStream counting(InputStream input) {
        return new FilterInputStream(input) {
            @Override
            public int read() throws IOException {
                int b = in.read();
                take(b < 0 ? 0 : 1);
                return b;
            }

            @Override
            public int read(byte[] bytes, int offset, int length) throws IOException {
                int count = in.read(bytes, offset, length);
                take(Math.max(count, 0));
                return count;
            }

            /** A SequenceInputStream closes each part at its end, which must not end the other direction. */
            @Override
            public void close() {}
        };
    }

    OutputStream counting(OutputStream output) {
        return new FilterOutputStream(output) {
            @Override
            public void write(int b) throws IOException {
                take(1);
                out.write(b);
            }

            @Override
            public void write(byte[] bytes, int offset, int length) throws IOException {
                take(length);
                out.write(bytes, offset, length);
            }
        };
    }

    private void take(int count) throws EgressRefusal {
        long total = used.addAndGet(count);
        if (limit.isPresent() && total > limit.get().bytes()) {
            throw EgressRefusal.blocked("this VM has used up the limit " + key + " of " + limit.get());
        }
    }
}
