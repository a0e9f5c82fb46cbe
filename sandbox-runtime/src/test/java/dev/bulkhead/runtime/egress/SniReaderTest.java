package dev.bulkhead.runtime.egress;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SniReaderTest {
    /** The hello that the JDK sends to this host. */
    static byte[] jdkHello(String host) throws GeneralSecurityException, IOException {
        SSLEngine engine = SSLContext.getDefault().createSSLEngine(host, 443);
        engine.setUseClientMode(true);
        ByteBuffer out = ByteBuffer.allocate(engine.getSession().getPacketBufferSize());
        engine.wrap(ByteBuffer.allocate(0), out);
        return Arrays.copyOf(out.array(), out.position());
    }

    /** A hello with one server_name extension for each name. */
    static byte[] helloNaming(String... names) {
        ByteBuffer extensions = ByteBuffer.allocate(200);
        for (String name : names) {
            int length = name.length();
            extensions
                    .putInt(length + 5)
                    .putShort((short) (length + 3))
                    .put((byte) 0)
                    .putShort((short) length)
                    .put(name.getBytes(ISO_8859_1));
        }
        int body = 43 + extensions.flip().remaining();
        return ByteBuffer.allocate(9 + body)
                .put(new byte[] {22, 3, 1})
                .putShort((short) (body + 4))
                .putInt(1 << 24 | body)
                .putShort((short) 0x0303)
                .put(new byte[33])
                .putInt(0x00021301)
                .putShort((short) 0x0100)
                .putShort((short) extensions.remaining())
                .put(extensions)
                .array();
    }

    static byte[] inRecordsOf(int size, byte[] hello) {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        for (int at = 5; at < hello.length; at += size) {
            int length = Math.min(size, hello.length - at);
            out.writeBytes(new byte[] {22, 3, 1, (byte) (length >> 8), (byte) length});
            out.write(hello, at, length);
        }
        return out.toByteArray();
    }

    private static Optional<String> nameIn(byte[] bytes) throws IOException {
        FirstBytes opening = FirstBytes.read(new ByteArrayInputStream(bytes), OutputStream.nullOutputStream());
        assertThat(opening.bytes().toByteArray()).isEqualTo(bytes);
        return opening.serverName();
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 3, 100, 16_384})
    void theNameIsFoundHoweverTheHelloIsSplit(int size) throws Exception {
        assertThat(nameIn(inRecordsOf(size, jdkHello("api.test")))).contains("api.test");
    }

    @Test
    void aHelloThatServersCouldReadInTwoWaysIsRefused() throws IOException {
        byte[] good = helloNaming("api.test");
        assertThat(nameIn(good)).contains("api.test");
        assertThat(nameIn(helloNaming())).isEmpty();
        byte[] afterAlert = ByteBuffer.allocate(7 + good.length)
                .put(new byte[] {21, 3, 1, 0, 2, 1, 90})
                .put(good)
                .array();
        for (byte[] bad : List.of(
                helloNaming("api.test", "evil.test"),
                helloNaming("api.test\0evil.test"),
                afterAlert,
                Arrays.copyOf(good, good.length - 1))) {
            assertThatThrownBy(() -> nameIn(bad))
                    .isInstanceOf(EgressRefusal.class)
                    .hasMessageContaining("ClientHello is malformed");
        }
    }
}
