package dev.bulkhead.runtime.egress;

import dev.bulkhead.runtime.net.HttpReader;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.SequenceInputStream;
import java.util.Arrays;
import java.util.Optional;

/**
 * The first bytes that a guest sends on a connection, and what they are.
 *
 * @param bytes what was read, to be put back. For OTHER, only what has not been passed on
 * @param passedOn how many of {@code bytes} the server has had already
 */
record FirstBytes(Protocol protocol, ByteArrayOutputStream bytes, int passedOn, Optional<String> serverName) {
    enum Protocol {
        TLS,
        HTTP,
        OTHER
    }

    private static final int CHUNK = 16 << 10;

    /**
     * A program may send a word with no line end and wait for the answer, and it might yet become an HTTP
     * request line. So undecided text goes to {@code early} at once. No server acts on half a request line.
     */
    static FirstBytes read(InputStream input, OutputStream early) throws IOException {
        byte[] chunk = new byte[CHUNK];
        int count = input.read(chunk);
        if (count == 1 && isRecordType(chunk[0])) {
            count += Math.max(0, input.read(chunk, 1, CHUNK - 1));
        }
        ByteArrayOutputStream seen = new ByteArrayOutputStream();
        if (count >= 2 && isRecordType(chunk[0]) && chunk[1] == 3) {
            InputStream first = new ByteArrayInputStream(chunk, 0, count);
            Optional<String> name = SniReader.read(new SequenceInputStream(first, input), seen);
            first.transferTo(seen);
            return new FirstBytes(Protocol.TLS, seen, 0, name);
        }
        FirstLine line = new FirstLine();
        for (; count >= 0; count = input.read(chunk)) {
            Optional<Protocol> protocol = line.feed(chunk, count);
            if (protocol.isPresent()) {
                return decided(protocol.get(), seen, Arrays.copyOf(chunk, count));
            }
            early.write(chunk, 0, count);
            if (seen.size() <= HttpReader.LONGEST_LINE) {
                seen.write(chunk, 0, count);
            }
        }
        return decided(Protocol.OTHER, seen, new byte[0]);
    }

    private static FirstBytes decided(Protocol protocol, ByteArrayOutputStream seen, byte[] last) throws EgressRefusal {
        if (protocol == Protocol.OTHER) {
            seen.reset();
        } else if (seen.size() > HttpReader.LONGEST_LINE) {
            throw EgressRefusal.blocked("the HTTP request line is over 32KiB");
        }
        int passedOn = seen.size();
        seen.writeBytes(last);
        return new FirstBytes(protocol, seen, passedOn, Optional.empty());
    }

    /** Any TLS record counts, since some servers skip an alert that comes before the hello. */
    private static boolean isRecordType(byte first) {
        return first >= 20 && first <= 24;
    }

    /** Takes for HTTP whatever the most lenient server might: a word, white space, and later " HTTP/". */
    private static final class FirstLine {
        private static final String MARK = " http/";

        private boolean begun;
        private boolean afterMethod;
        private int marked;

        Optional<Protocol> feed(byte[] bytes, int count) {
            for (int i = 0; i < count; i++) {
                char c = Character.isWhitespace(bytes[i]) ? ' ' : Character.toLowerCase((char) (bytes[i] & 0xFF));
                if (!begun && c == ' ') {
                    continue;
                }
                begun = true;
                afterMethod |= c == ' ';
                if (bytes[i] == '\n' || (!afterMethod && (c < '!' || c > '~'))) {
                    return Optional.of(Protocol.OTHER);
                }
                marked = c == MARK.charAt(marked) ? marked + 1 : (c == ' ' ? 1 : 0);
                if (marked == MARK.length()) {
                    return Optional.of(Protocol.HTTP);
                }
            }
            return Optional.empty();
        }
    }
}
