package dev.bulkhead.server.console;

import dev.bulkhead.runtime.fault.Fault;
import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.security.ProviderException;
import java.security.SecureRandom;
import java.util.HexFormat;
import javax.crypto.Cipher;
import javax.crypto.spec.GCMParameterSpec;
import javax.crypto.spec.SecretKeySpec;

/** Places in the audit log, sealed, since a record's number would tell how busy other tenants are. They end with the server. */
final class PageCursors {
    private static final int NONCE_BYTES = 12;
    private static final int TAG_BITS = 128;

    private final SecureRandom random = new SecureRandom();
    private final byte[] key = new byte[32];

    PageCursors() {
        random.nextBytes(key);
    }

    String seal(long seq) {
        byte[] nonce = new byte[NONCE_BYTES];
        random.nextBytes(nonce);
        try {
            byte[] sealed = cipher(Cipher.ENCRYPT_MODE, nonce)
                    .doFinal(ByteBuffer.allocate(Long.BYTES).putLong(seq).array());
            return HexFormat.of().formatHex(nonce) + HexFormat.of().formatHex(sealed);
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException("Every JDK has AES-GCM", e);
        }
    }

    long open(String cursor) {
        try {
            byte[] bytes = HexFormat.of().parseHex(cursor);
            return ByteBuffer.wrap(
                            cipher(Cipher.DECRYPT_MODE, bytes).doFinal(bytes, NONCE_BYTES, bytes.length - NONCE_BYTES))
                    .getLong();
        } catch (GeneralSecurityException | IllegalArgumentException | ProviderException e) {
            throw new Fault(Fault.Code.INVALID_ARGUMENT, "That is no place in this server's log. Reload the page.", e);
        }
    }

    private Cipher cipher(int mode, byte[] nonceFirst) throws GeneralSecurityException {
        Cipher cipher = Cipher.getInstance("AES/GCM/NoPadding");
        cipher.init(mode, new SecretKeySpec(key, "AES"), new GCMParameterSpec(TAG_BITS, nonceFirst, 0, NONCE_BYTES));
        return cipher;
    }
}
