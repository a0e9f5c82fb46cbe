package dev.bulkhead.runtime.templates;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DebianKeyringTest {
    private static final int PUBLIC_KEY = 6;

    @TempDir
    private Path folder;

    /** Reads packets of the old format, and takes version 4 fingerprints, as RFC 4880 has them in 4.2.1 and 12.2. */
    private static List<String> fingerprints(Path keyring) throws Exception {
        List<String> found = new ArrayList<>();
        for (ByteBuffer packets = ByteBuffer.wrap(Files.readAllBytes(keyring)); packets.hasRemaining(); ) {
            int header = packets.get();
            byte[] body = new byte[(header & 3) == 0 ? packets.get() & 0xff : packets.getChar()];
            packets.get(body);
            if ((header >> 2 & 15) == PUBLIC_KEY) {
                MessageDigest hash = MessageDigest.getInstance("SHA-1");
                hash.update(new byte[] {(byte) 0x99, (byte) (body.length >> 8), (byte) body.length});
                found.add(HexFormat.of().withUpperCase().formatHex(hash.digest(body)));
            }
        }
        return found;
    }

    @Test
    void aHostWithoutKeysTrustsDebian13sThreeAndNoOther() throws Exception {
        assertThat(fingerprints(DebianKeyring.write(folder.resolve("missing"), folder)))
                .containsExactly(
                        "04B54C3CDCA79751B16BC6B5225629DF75B188BD",
                        "5E04A1E3223A19A20706E20F9904613D4CCE68C6",
                        "41587F7DB8C774BCCF131416762F67A0B2C39DE4");
    }

    @Test
    void theHostsOwnKeysAreTrustedToo() throws IOException {
        byte[] hosts = {1, 2, 3};
        assertThat(Files.readAllBytes(DebianKeyring.write(Files.write(folder.resolve("host"), hosts), folder)))
                .hasSizeGreaterThan(hosts.length)
                .endsWith(hosts);
    }
}
