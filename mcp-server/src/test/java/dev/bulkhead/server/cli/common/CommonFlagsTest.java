package dev.bulkhead.server.cli.common;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.server.protocol.Caller;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import picocli.CommandLine;

class CommonFlagsTest {
    private static Caller caller(String... flags) {
        return CommandLine.populateCommand(new CommonFlags(), flags).localCaller();
    }

    @Test
    void oneProjectIsOneUserHoweverItsFlagsAreWritten() {
        assertThat(caller("--mount", "a:/a", "--mount", "b:/b"))
                .isEqualTo(caller("--policy", "default", "--mount", "./b:/b:ro", "--mount", "a:/a"));
    }

    @Test
    void anotherPolicyOrMountIsAnotherUser() {
        assertThat(caller("--mount", "a:/a"))
                .isNotIn(
                        caller(),
                        caller("--mount", "b:/a"),
                        caller("--mount", "a:/a:rw"),
                        caller("--mount", "a:/a", "--policy", "offline"));
    }

    @Test
    void aClientsFlagsMeanTheSameWithoutPicocliAndOtherFormsAreLeftToIt() {
        List<String> words =
                List.of("--mount", "a:/a", "--policy", "my p.yaml", "--state-dir", "@s", "--mount", "b=c:/b:rw");
        assertThat(CommonFlags.ofPairs(words).orElseThrow().asArguments())
                .isEqualTo(CommandLine.populateCommand(new CommonFlags(), words.toArray(String[]::new))
                        .asArguments());
        for (String other :
                List.of("--help", "--policy", "--policy=a", "--policy --help", "--policy a --policy b", "--polcy a")) {
            assertThat(CommonFlags.ofPairs(List.of(other.split(" ", -1))))
                    .as(other)
                    .isEmpty();
        }
    }

    @Test
    void theStateFolderFollowsXdg() {
        assertThat(CommonFlags.defaultStateDir(Map.of("HOME", "/home/u", "XDG_STATE_HOME", "/state")))
                .isEqualTo(Path.of("/state/bulkhead"));
        assertThat(CommonFlags.defaultStateDir(Map.of("HOME", "/home/u", "XDG_STATE_HOME", "relative")))
                .isEqualTo(Path.of("/home/u/.local/state/bulkhead"));
    }
}
