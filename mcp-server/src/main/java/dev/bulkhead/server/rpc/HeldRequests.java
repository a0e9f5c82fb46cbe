package dev.bulkhead.server.rpc;

import dev.bulkhead.runtime.host.TenantLimit;
import dev.bulkhead.server.protocol.Caller;
import java.util.Collection;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Bounds the memory of the requests that have not been answered. A transport's bound on bodies does not: a call, a
 * question or a subscription can outlast the POST that brought it.
 */
final class HeldRequests {
    static final long MAX_FOR_EACH_TENANT = 256 << 20;
    private static final long MAX_IN_ALL = 4 * MAX_FOR_EACH_TENANT;

    /** About what a parsed value takes beside its text. */
    private static final int BYTES_FOR_EACH_VALUE = 48;

    private final TenantLimit held = new TenantLimit(MAX_FOR_EACH_TENANT, MAX_IN_ALL);

    /** Returns what gives the room back, or nothing if there is none. */
    Optional<Runnable> hold(Caller caller, IncomingMessage.Request request) {
        long size = sizeOf(request.id()) + sizeOf(request.method()) + sizeOf(request.params());
        return held.take(caller.tenant(), size).isPresent()
                ? Optional.empty()
                : Optional.of(() -> held.giveBack(caller.tenant(), size));
    }

    private static long sizeOf(@Nullable Object value) {
        long size = BYTES_FOR_EACH_VALUE;
        if (value instanceof String text) {
            size += text.length();
        } else if (value instanceof Map<?, ?> fields) {
            size += sizeOf(fields.keySet()) + sizeOf(fields.values());
        } else if (value instanceof Collection<?> items) {
            size += items.stream().mapToLong(HeldRequests::sizeOf).sum();
        }
        return size;
    }
}
