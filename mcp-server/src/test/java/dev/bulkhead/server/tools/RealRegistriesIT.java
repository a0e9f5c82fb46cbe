package dev.bulkhead.server.tools;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** One small package of each manager, from the registries that this host's own settings name. */
class RealRegistriesIT {
    @Test
    void eachManagerInstallsIntoOneSandbox(@TempDir Path folder) throws IOException {
        try (InstallBench bench = new InstallBench(folder, "real", "version: 1")) {
            assertThat(bench.installed("s", "pip", "six").text()).containsPattern("six [0-9.]+ sha256:[0-9a-f]{64}");
            assertThat(bench.installed("s", "npm", "ms@2").text()).containsPattern("ms 2[0-9.]+ sha512:[0-9a-f]{128}");
            assertThat(bench.installed("s", "apt", "hello").text()).containsPattern("hello \\S+ sha256:[0-9a-f]{64}");

            assertThat(bench.output(
                            "s",
                            "bash",
                            "hello; python3 -c 'import six; print(six.PY3)'; node -p \"require('ms')('1s')\""))
                    .isEqualTo("Hello, world!\nTrue\n1000");
        }
    }
}
