package dev.bulkhead.runtime.host;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.OutputStream;

/** Keeps the end of a program's output, for an error message. */
public final class OutputTail extends OutputStream {
    private final byte[] ring;
    private long written;

    public OutputTail(int size) {
        ring = new byte[size];
    }

    @Override
    public synchronized void write(int one) {
        ring[(int) (written++ % ring.length)] = (byte) one;
    }

    @Override
    public synchronized void write(byte[] data, int offset, int length) {
        for (int i = 0; i < length; i++) {
            write(data[offset + i]);
        }
    }

    @Override
    public synchronized String toString() {
        byte[] kept = new byte[(int) Math.min(written, ring.length)];
        for (int i = 0; i < kept.length; i++) {
            kept[i] = ring[(int) ((written - kept.length + i) % ring.length)];
        }
        return new String(kept, UTF_8).strip();
    }
}
