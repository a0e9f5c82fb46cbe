package dev.bulkhead.runtime.egress;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.bulkhead.runtime.fixtures.JsonSamples;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class AuthorityFormatTest {
    /** PKCS #8. It was made for this test, and nothing trusts it. */
    private static final String KEY = """
            MIGHAgEAMBMGByqGSM49AgEGCCqGSM49AwEHBG0wawIBAQQge3Oa1wpDNjrlZoKm
            6o4eoq2VnRdCah2BaCJn1vXE8TKhRANCAAQyxgppRyHkkrRiUHuDwrQZgaLnBjHi
            F0BQHn7cjZEmTe2aT8kdntjzYFaf81raHDMGmaNKmIJCgEW/ExxbMsWw
            """;

    private static final String CERTIFICATE = """
            MIIBeDCCAR+gAwIBAgIUVscYIBHpEiEybwqEN+rJc6dE++cwCgYIKoZIzj0EAwIw
            ETEPMA0GA1UEAwwGc2FtcGxlMCAXDTI2MTIyOTA0MzI0NloYDzIxMjYxMjA1MDQz
            MjQ2WjARMQ8wDQYDVQQDDAZzYW1wbGUwWTATBgcqhkjOPQIBBggqhkjOPQMBBwNC
            AAQyxgppRyHkkrRiUHuDwrQZgaLnBjHiF0BQHn7cjZEmTe2aT8kdntjzYFaf81ra
            HDMGmaNKmIJCgEW/ExxbMsWwo1MwUTAdBgNVHQ4EFgQUl9kj93gmDO+oSq/M2Kz+
            eNs5R+kwHwYDVR0jBBgwFoAUl9kj93gmDO+oSq/M2Kz+eNs5R+kwDwYDVR0TAQH/
            BAUwAwEB/zAKBggqhkjOPQQDAgNHADBEAiAIX549QkTkYK4JryEqFiFVB16/Be4n
            rKtr345x5scAUgIgF1MnQuEJJSXPoBtFCsbh6rqVeFoNwBgGrO15++UeNDw=
            """;

    @TempDir
    Path folder;

    @Test
    void aStoredAuthorityIsUsed() throws IOException {
        String sample = "{\"format\": 1, \"key\": \"%s\", \"certificate\": \"%s\"}".formatted(KEY, CERTIFICATE);
        JsonSamples.put(folder.resolve("authority.json"), sample.replace("\n", ""));
        assertThat(CertificateAuthority.keptIn(folder).pem()).containsIgnoringWhitespaces(CERTIFICATE);
    }

    @Test
    void aNewOneIsStoredWithTheSameFields() throws IOException {
        String pem = CertificateAuthority.keptIn(folder).pem();
        JsonNode stored = JsonSamples.read(folder.resolve("authority.json"));
        assertThat(stored.fieldNames()).toIterable().containsExactly("format", "key", "certificate");
        assertThat(pem).containsIgnoringWhitespaces(stored.get("certificate").asText());
    }
}
