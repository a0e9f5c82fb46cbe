package dev.bulkhead.runtime.host;

import static dev.bulkhead.runtime.host.Libc.CALLS;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.util.Optional;

/** The server's end of a FUSE mount that another process has made on this kernel. */
public final class FuseConnection implements AutoCloseable {
    /** These have the same numbers on every architecture. */
    private static final int PIDFD_OPEN = 434;

    private static final int PIDFD_GETFD = 438;
    private static final int CHARACTER_DEVICE = 0020000;
    private static final int POLLIN = 1;

    /** A program's next request usually comes sooner than a sleeping thread could be woken. */
    private static final long SPIN_NANOS = Runtime.getRuntime().availableProcessors() > 1 ? 100_000 : 0;

    private final Descriptor device;
    private final ByteBuffer buffer = ByteBuffer.allocateDirect(132 << 10);

    private FuseConnection(Descriptor device) {
        this.device = device;
    }

    /** Fails before Linux 5.6, and where this process may not trace the other. The device must not block. */
    public static FuseConnection takeFrom(long pid, int descriptor) throws Errno {
        try (Descriptor process = new Descriptor((int) CALLS.syscall(PIDFD_OPEN, pid, 0, 0));
                Descriptor taken = new Descriptor((int) CALLS.syscall(PIDFD_GETFD, process.number(), descriptor, 0))) {
            if (taken.stat().type() != CHARACTER_DEVICE || !new String(taken.realPath(), UTF_8).endsWith("/fuse")) {
                throw new Errno(Errno.EINVAL);
            }
            return new FuseConnection(taken.duplicate());
        }
    }

    /** Empty if no request comes within a second. Fails once the mount has ended. */
    public Optional<byte[]> receive() throws Errno {
        for (long start = System.nanoTime(); ; Thread.onSpinWait()) {
            try {
                byte[] request =
                        new byte[(int) Descriptor.check(CALLS.read(device.number(), buffer, buffer.capacity()))];
                buffer.get(0, request);
                return Optional.of(request);
            } catch (Errno e) {
                // ENOENT is for a request whose caller has been killed.
                if (e.number() != Errno.EAGAIN && e.number() != Errno.ENOENT) {
                    throw e;
                }
            }
            if (System.nanoTime() - start >= SPIN_NANOS
                    && CALLS.poll(new int[] {device.number(), POLLIN}, 1, 1000) <= 0) {
                return Optional.empty();
            }
        }
    }

    /** One for a caller that has been killed is dropped. */
    public void send(byte[] reply) {
        CALLS.write(device.number(), reply, reply.length);
    }

    @Override
    public void close() {
        device.close();
    }
}
