package dev.bulkhead.runtime.packages;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.runtime.host.Resources;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** install.sh's retries, against the messages that apt 3.0 gives. Each real run of apt takes many seconds in a VM. */
class RecommendedPackagesTest {
    private static final String REFUSED =
            "E: Failed to fetch http://cache.test/pool/main/a/b/%s_1.0-1_all.deb  403  Forbidden";
    private static final String NO_SOLUTION = "E: Unable to correct problems, you have held broken packages.";

    @TempDir
    Path folder;

    /** apt fails once with each message, and then succeeds. Returns its runs, the script's answers and its status. */
    private List<String> run(String... failures) throws Exception {
        String script = Resources.text(Installer.class, "install.sh");
        Matcher function =
                Pattern.compile("(?ms)^install_with_recommended\\(\\) \\{.*?^}").matcher(script);
        assertThat(function.find()).isTrue();
        Files.createDirectories(folder.resolve("run/apt"));
        Files.write(folder.resolve("failures"), List.of(failures));
        Process bash = new ProcessBuilder("bash", "-euo", "pipefail", "-c", function.group() + """

                        build=. root=.
                        exec 4>&1 >/dev/null
                        trap 'echo "status $?" >&4' EXIT
                        install_debs() {
                          if [ "$1" = --install-recommends ]; then
                            echo "with, less:" $(sed -n 's/^Package: //p' run/apt/preferences)
                          else
                            echo without
                          fi >&4
                          [ ! -s failures ] || { head -n 1 failures; sed -i 1d failures; return 100; }
                        }
                        install_with_recommended -- app
                        """)
                .directory(folder.toFile())
                .redirectErrorStream(true)
                .start();
        return new String(bash.getInputStream().readAllBytes(), UTF_8).lines().toList();
    }

    @Test
    void refusedPackagesArePinnedOutAndTheRestIsInstalled() throws Exception {
        assertThat(run()).containsExactly("with, less:", "status 0");
        assertThat(run(REFUSED.formatted("docs"), REFUSED.formatted("libstdc%2b%2b-doc")))
                .containsExactly(
                        "with, less:",
                        "with, less: docs",
                        "with, less: docs libstdc++-doc",
                        "!some-left-out",
                        "status 0");
    }

    @Test
    void aRefusedDependencyFailsTheRunWithNoRecommendedPackages() throws Exception {
        assertThat(run(REFUSED.formatted("lib"), NO_SOLUTION, REFUSED.formatted("lib")))
                .containsExactly("with, less:", "with, less: lib", "without", "status 100");
    }

    @Test
    void afterThreeTriesNoneIsTaken() throws Exception {
        assertThat(run(REFUSED.formatted("a"), REFUSED.formatted("b"), REFUSED.formatted("c")))
                .endsWith("with, less: a b", "without", "!all-left-out", "status 0");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "E: Unable to locate package app",
                "E: Sub-process /usr/bin/dpkg returned an error code (1)",
                "E: Failed to fetch http://cache.test/pool/main/a/b/docs_1_all.deb  424  Failed Dependency",
                "E: You don't have enough free space in /tmp/."
            })
    void anyOtherFailureIsNotPassedOver(String message) throws Exception {
        assertThat(run(message)).containsExactly("with, less:", "status 1");
    }
}
