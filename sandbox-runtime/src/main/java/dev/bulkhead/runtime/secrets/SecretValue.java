package dev.bulkhead.runtime.secrets;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

/** A secret's value. It cannot be printed by accident. */
public final class SecretValue {
    private final byte[] whole;

    SecretValue(byte[] whole) {
        this.whole = whole.clone();
    }

    /** Every byte as it was read, for a file. */
    public byte[] revealWhole() {
        return whole.clone();
    }

    /** The value without the byte order mark and the white space that editors and commands add. */
    public byte[] reveal() {
        String bytes = new String(whole, ISO_8859_1);
        return (bytes.startsWith("\u00EF\u00BB\u00BF") ? bytes.substring(3) : bytes)
                .trim()
                .getBytes(ISO_8859_1);
    }

    @Override
    public String toString() {
        return "[secret]";
    }
}
