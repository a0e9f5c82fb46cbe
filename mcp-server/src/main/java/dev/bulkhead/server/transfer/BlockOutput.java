package dev.bulkhead.server.transfer;

import dev.bulkhead.runtime.fault.Fault;
import java.io.IOException;
import java.io.OutputStream;

/**
 * Passes on one span of what is written, in blocks of one size, and keeps the last block until {@link #finish}. So a
 * receiver never has all of a transfer that then fails, and cannot tell what redaction has held back.
 */
final class BlockOutput extends OutputStream {
    private static final int BLOCK_BYTES = 64 << 10;

    private final OutputStream target;
    private final TransferDoor<?> door;
    private final byte[] block = new byte[BLOCK_BYTES];
    private int filled;
    private long toSkip;
    private long toPass;

    BlockOutput(OutputStream target, TransferDoor<?> door, long toSkip, long toPass) {
        this.target = target;
        this.door = door;
        this.toSkip = toSkip;
        this.toPass = toPass;
    }

    @Override
    public void write(int one) {
        write(new byte[] {(byte) one}, 0, 1);
    }

    @Override
    public void write(byte[] data, int offset, int length) {
        int skipped = (int) Math.min(toSkip, length);
        toSkip -= skipped;
        int left = (int) Math.min(toPass, length - skipped);
        toPass -= left;
        for (int at = offset + skipped; left > 0; ) {
            if (filled == block.length) {
                finish();
            }
            int count = Math.min(left, block.length - filled);
            System.arraycopy(data, at, block, filled, count);
            filled += count;
            at += count;
            left -= count;
        }
    }

    /** How many bytes of the span have not been written. */
    long missing() {
        return toPass;
    }

    void finish() {
        door.requireTimeLeft();
        try {
            target.write(block, 0, filled);
        } catch (IOException e) {
            throw new Fault(Fault.Code.STOPPED, "The receiver went away or stopped reading.", e);
        }
        door.sent.addAndGet(filled);
        filled = 0;
    }
}
