package dev.bulkhead.runtime.egress;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.runtime.fixtures.WebFixture;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(120)
class SecretPortsTest {
    @TempDir
    Path folder;

    private EgressFixture bench(String hosts) throws IOException {
        return new EgressFixture(folder, """
                network: {extra-ca: ca.pem, hosts: {app.test: 127.0.0.1}}
                secrets: {KEY: {from-env: T, hosts: ['%s']}}
                tools: {execute: {secrets: [KEY], egress: {allow: ['app.test:*']}}}
                """.formatted(hosts));
    }

    private static String sent(EgressFixture bench, String scheme, WebFixture web) throws Exception {
        bench.shell("app.test", web.port(), "$CURL -H \"X-API-Key: $KEY\" " + scheme + "://app.test:$PORT/");
        return web.last().header("X-API-Key");
    }

    @ParameterizedTest
    @ValueSource(strings = {"https", "http"})
    void aPortThatTheSecretLacksGetsThePlaceholderAndTheNoteNamesIt(String scheme) throws Exception {
        try (EgressFixture bench = bench("app.test");
                WebFixture web = scheme.equals("http")
                        ? WebFixture.http()
                        : WebFixture.https(EgressFixture.COMPANY, "app.test")) {
            assertThat(sent(bench, scheme, web)).isEqualTo("bulkhead-KEY-placeholder");
            assertThat(bench.denials())
                    .contains("secrets.KEY.hosts", "not port " + web.port(), "adds \"app.test:" + web.port() + "\"");
        }
    }

    @Test
    void aListedPortGetsTheValueAndAnotherHostsSecretGivesNoNote() throws Exception {
        try (WebFixture web = WebFixture.https(EgressFixture.COMPANY, "app.test");
                EgressFixture listed = bench("app.test:" + web.port());
                EgressFixture unrelated = bench("other.test")) {
            assertThat(sent(listed, "https", web)).isEqualTo(EgressFixture.TOKEN);
            assertThat(sent(unrelated, "https", web)).isEqualTo("bulkhead-KEY-placeholder");
            assertThat(listed.denials() + unrelated.denials()).isEmpty();
        }
    }
}
