package dev.bulkhead.runtime.sandbox.store;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.bulkhead.policy.egress.Host;
import dev.bulkhead.runtime.host.StoredJson;
import dev.bulkhead.runtime.session.SandboxOptions;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class StoredOptionsTest {
    private static final String FORMAT_3 = """
            {"format": 3, "id": "a", "tenant": "t", "user": "u", "created": "2030-01-01T00:00:00Z",
             "lastUsed": "2030-01-01T00:00:00Z", "expires": "2030-02-01T00:00:00Z", "templates": {}, "layers": [],
             "options": {"template": "mine", "userHome": true, "closed": false,
                         "deny": ["192.0.2.0/24:*", "[2001:db8::/32]:*"], "except": ["*.example.org:*"]}}
            """;

    @TempDir
    Path folder;

    private SandboxManifest read(String json) throws IOException {
        Files.writeString(folder.resolve(SandboxManifest.FILE), json);
        return SandboxManifest.read(folder);
    }

    @Test
    void optionsAreReadAndWrittenInAFormatThatOlderServersRefuse() throws IOException {
        SandboxManifest manifest = read(FORMAT_3);
        assertThat(manifest.damaged).isEmpty();
        assertThat(manifest.options.template()).isEqualTo("mine");
        assertThat(manifest.options.network().denial(Host.parse("2001:db8::1"))).isPresent();
        manifest.write(folder);
        assertThat(SandboxManifest.read(folder).options).isEqualTo(manifest.options);
        assertThatThrownBy(() -> StoredJson.read(folder.resolve(SandboxManifest.FILE), 2))
                .hasMessageContaining("newer Bulkhead");

        manifest.options = SandboxOptions.NONE;
        manifest.write(folder);
        assertThat(StoredJson.read(folder.resolve(SandboxManifest.FILE), 1).has("options"))
                .isFalse();
    }

    @Test
    void damagedOptionsLeaveNoNetwork() throws IOException {
        for (String word : List.of("options", "deny", "closed", "/24")) {
            SandboxManifest manifest = read(FORMAT_3.replace(word, " "));
            assertThat(manifest.damaged).as(word).containsExactly("options");
            assertThat(manifest.options.network().denial(Host.parse("api.example.org")))
                    .isPresent();
        }
    }
}
