package dev.bulkhead.runtime.secrets;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Arrays;
import java.util.BitSet;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/** Takes secrets' values out of text: raw, URL- or JSON-escaped, and in base64. Safe for any thread. */
public final class Redactor {
    private final Supplier<SecretEncodings> known;
    private final boolean keepLength;

    Redactor(Supplier<SecretEncodings> known, boolean keepLength) {
        this.known = known;
        this.keepLength = keepLength;
    }

    public String redact(String text) {
        if (known.get().isEmpty()) {
            return text;
        }
        byte[] bytes = text.getBytes(UTF_8);
        byte[] redacted = redact(bytes);
        return Arrays.equals(bytes, redacted) ? text : new String(redacted, UTF_8);
    }

    /** May return its argument. */
    public byte[] redact(byte[] bytes) {
        return known.get().isEmpty() ? bytes : new Scan().next(bytes, false);
    }

    /** Which of the bytes belong to a secret's value. */
    public BitSet find(byte[] text) {
        BitSet covered = new BitSet();
        SecretEncodings spellings = known.get();
        for (int at = 0; at < text.length; at++) {
            for (SecretEncoding spelling : spellings.startingWith(text[at])) {
                covered.set(at, Math.max(at, spelling.match(text, at, text.length, false)));
            }
        }
        return covered;
    }

    /**
     * A part of a text that is shown by lines. A value is taken out even if the part holds only some of it, and its
     * line ends stay, so that the lines keep their numbers.
     */
    public byte[] redactLines(byte[] text, int from, int to) {
        BitSet covered = find(text);
        ByteArrayOutputStream out = new ByteArrayOutputStream(to - from);
        int done = from;
        for (int at = covered.nextSetBit(from); at >= 0 && at < to; at = covered.nextSetBit(done)) {
            int end = covered.nextClearBit(at);
            out.write(text, done, at - done);
            out.writeBytes(redact(Arrays.copyOfRange(text, covered.previousClearBit(at) + 1, end)));
            done = Math.min(end, to);
            IntStream.range(at, done).filter(i -> text[i] == '\n').forEach(i -> out.write('\n'));
        }
        out.write(text, done, to - done);
        return out.toByteArray();
    }

    /**
     * A stream for one thread that also finds values split across writes. It holds back only an end that
     * could be the start of a value; {@code close} sends that and closes {@code target}.
     *
     * <p>Someone who both chooses the writes and sees what has come out so far learns whether an end was
     * held back, and so can guess a value byte by byte. Show such a party whole lines only.
     */
    public OutputStream redacting(OutputStream target) {
        return new OutputStream() {
            private final Scan scan = new Scan();

            @Override
            public void write(int b) throws IOException {
                write(new byte[] {(byte) b}, 0, 1);
            }

            @Override
            public void write(byte[] bytes, int offset, int length) throws IOException {
                if (known.get().isEmpty()) {
                    target.write(bytes, offset, length);
                } else {
                    target.write(scan.next(Arrays.copyOfRange(bytes, offset, offset + length), true));
                }
            }

            @Override
            public void flush() throws IOException {
                target.flush();
            }

            @Override
            public void close() throws IOException {
                try (target) {
                    byte[] rest = scan.next(new byte[0], false);
                    if (rest.length > 0) {
                        target.write(rest);
                    }
                }
            }
        };
    }

    /** Tries every position, also inside a match, so that values that overlap leave nothing of either. */
    private final class Scan {
        private byte[] held = new byte[0];
        /** How many of the held bytes belong to a match that has been replaced already. */
        private int covered;

        byte[] next(byte[] fresh, boolean more) {
            byte[] text = Arrays.copyOf(held, held.length + fresh.length);
            System.arraycopy(fresh, 0, text, held.length, fresh.length);
            SecretEncodings spellings = known.get();
            ByteArrayOutputStream out = new ByteArrayOutputStream(text.length);
            int done = covered;
            int at = 0;
            for (; at < text.length; at++) {
                boolean undecided = false;
                for (SecretEncoding spelling : spellings.startingWith(text[at])) {
                    int end = spelling.match(text, at, text.length, more);
                    undecided |= end == SecretEncoding.UNDECIDED;
                    if (end > done) {
                        out.write(text, done, Math.max(0, at - done));
                        out.writeBytes(replacement(spelling, end - Math.max(at, done), at < done)
                                .getBytes(UTF_8));
                        done = end;
                    }
                }
                if (undecided) {
                    break;
                }
            }
            out.write(text, done, Math.max(0, at - done));
            held = Arrays.copyOfRange(text, at, text.length);
            covered = Math.max(0, done - at);
            return out.toByteArray();
        }

        private String replacement(SecretEncoding spelling, int length, boolean continued) {
            if (keepLength) {
                return "*".repeat(length);
            }
            return continued ? "" : "[redacted " + spelling.secretName() + "]";
        }
    }
}
