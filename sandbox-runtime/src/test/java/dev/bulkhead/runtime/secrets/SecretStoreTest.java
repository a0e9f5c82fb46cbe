package dev.bulkhead.runtime.secrets;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.egress.Secret;
import dev.bulkhead.policy.loader.PolicyLoader;
import dev.bulkhead.runtime.fault.Fault;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@Timeout(60)
class SecretStoreTest {
    @TempDir
    Path folder;

    private Instant now = Instant.EPOCH;
    private Secret secret;

    private SecretStore store(String definition, Duration commandTimeout) throws IOException {
        Policy policy =
                PolicyLoader.load(Files.writeString(folder.resolve("p.yaml"), "secrets: {KEY: " + definition + "}"));
        secret = policy.secrets().get(0);
        Clock clock = new Clock() {
            @Override
            public Instant instant() {
                return now;
            }

            @Override
            public ZoneId getZone() {
                return ZoneOffset.UTC;
            }

            @Override
            public Clock withZone(ZoneId zone) {
                return this;
            }
        };
        return new SecretStore(
                policy, Map.of("T", "from-the-env", "PATH", System.getenv("PATH")), clock, commandTimeout);
    }

    private SecretStore store(String definition) throws IOException {
        return store(definition, Duration.ofSeconds(50));
    }

    @Test
    void aValueThatNoToolListsIsRedactedAndCannotBePrinted() throws IOException {
        SecretStore store = store("{from-env: T}");
        assertThat(store.redactor().redact("a from-the-env b")).isEqualTo("a [redacted KEY] b");
        assertThat(store.value(secret)).hasToString("[secret]");
        assertThat(store.problems()).isEmpty();
    }

    @Test
    void aFileIsReadAfreshWithoutWhatAnEditorAdded() throws IOException {
        SecretStore store = store("{from-file: key}");
        assertThat(store.problems()).singleElement().asString().contains("key is not a readable file");
        for (String value : List.of("first-value", "second-value")) {
            Files.writeString(folder.resolve("key"), "\uFEFF" + value + "\r\n");
            assertThat(store.value(secret).reveal()).asString().isEqualTo(value);
        }
    }

    @Test
    void aCommandRunsWhenFirstNeededAndAgainAfterItsLifetime() throws IOException {
        SecretStore store = store("{from-command: 'echo >> runs; echo token-$(wc -l < runs)', lifetime: 10m}");
        Redactor redactor = store.redactor();
        assertThat(folder.resolve("runs")).doesNotExist();
        assertThat(store.value(secret).reveal()).asString().isEqualTo("token-1");
        now = now.plusSeconds(599);
        assertThat(store.value(secret).reveal()).asString().isEqualTo("token-1");
        now = now.plusSeconds(1);
        assertThat(store.value(secret).reveal()).asString().isEqualTo("token-2");
        assertThat(redactor.redact("token-1 token-2 token-3")).isEqualTo("[redacted KEY] [redacted KEY] token-3");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            {from-env: UNSET}                                    | UNSET is not set
            {from-command: "echo leak; echo leak >&2; exit 3"}   | exited with status 3
            {from-command: "echo"}                               | its value is empty
            {from-command: "yes leak"}                           | over 64KiB
            {from-command: [./missing]}                          | cannot be started
            """)
    void aSourceThatFailsIsNamedWithoutItsOutput(String definition, String cause) throws IOException {
        SecretStore store = store(definition);
        assertThatThrownBy(() -> store.value(secret))
                .isInstanceOf(Fault.class)
                .hasMessageContainingAll("KEY", cause)
                .hasMessageNotContaining("leak");
    }

    @Test
    void aCommandThatHangsIsGivenUp() throws IOException {
        SecretStore store = store("{from-command: [sleep, 600]}", Duration.ofMillis(200));
        assertThatThrownBy(() -> store.value(secret)).hasMessageContaining("did not end within 200ms");
    }
}
