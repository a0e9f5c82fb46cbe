package dev.bulkhead.server.stdio;

import dev.bulkhead.server.rpc.IncomingMessage;
import dev.bulkhead.server.rpc.JsonRpcCodec;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.SequenceInputStream;
import org.jspecify.annotations.Nullable;

/** Reads one message from each line, and holds no more of a line than the size limit. */
final class LineReader {
    private final InputStream in;
    private final byte[] buffer = new byte[64 << 10];
    private int position;
    private int end;

    LineReader(InputStream in) {
        this.in = in;
    }

    /** The next message, or null at the end of input. Blank lines are skipped. */
    @Nullable
    IncomingMessage next() throws IOException {
        while (fill()) {
            InputStream line = new Line();
            byte[] bytes = line.readNBytes(JsonRpcCodec.MAX_MESSAGE_BYTES + 1);
            if (bytes.length > JsonRpcCodec.MAX_MESSAGE_BYTES) {
                Object id = JsonRpcCodec.findId(new SequenceInputStream(new ByteArrayInputStream(bytes), line));
                line.transferTo(OutputStream.nullOutputStream());
                return JsonRpcCodec.tooLarge(id);
            }
            if (!isBlank(bytes)) {
                return JsonRpcCodec.parse(bytes);
            }
        }
        return null;
    }

    private static boolean isBlank(byte[] line) {
        for (byte b : line) {
            if (b != ' ' && b != '\t' && b != '\r') {
                return false;
            }
        }
        return true;
    }

    private boolean fill() throws IOException {
        if (position == end) {
            position = 0;
            end = Math.max(0, in.read(buffer));
        }
        return position < end;
    }

    /** The input up to the next line feed, which it consumes. */
    private final class Line extends InputStream {
        private boolean ended;

        @Override
        public int read() throws IOException {
            byte[] one = new byte[1];
            return read(one, 0, 1) < 0 ? -1 : one[0] & 0xff;
        }

        @Override
        public int read(byte[] into, int offset, int length) throws IOException {
            if (length == 0) {
                return 0;
            }
            if (ended || !fill()) {
                ended = true;
                return -1;
            }
            int available = Math.min(length, end - position);
            int count = 0;
            while (count < available && buffer[position + count] != '\n') {
                count++;
            }
            System.arraycopy(buffer, position, into, offset, count);
            ended = count < available;
            position += ended ? count + 1 : count;
            return count == 0 ? -1 : count;
        }
    }
}
