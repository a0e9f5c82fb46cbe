package dev.bulkhead.runtime.sandbox;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.runtime.sandbox.SandboxState.Move;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class SandboxStateTest {
    private static List<String> table(boolean soleUse) {
        List<String> rows = new ArrayList<>();
        for (SandboxState state : SandboxState.values()) {
            for (Move move : Move.values()) {
                try {
                    rows.add(state + " " + move + " " + state.after(move, soleUse));
                } catch (IllegalStateException refused) {
                    assertThat(refused).hasMessageContaining(move + " from " + state);
                }
            }
        }
        return rows;
    }

    @Test
    void whoeverHasASandboxAloneCanMakeJustTheseMoves() {
        assertThat(table(true))
                .containsExactly(
                        "STORED OPEN OPENING",
                        "OPENING OPENED RUNNING",
                        "OPENING OPEN_FAILED STORED",
                        "RUNNING PAUSE PAUSING",
                        "RUNNING STOP STOPPING",
                        "PAUSING PAUSED STORED",
                        "PAUSING PAUSE_FAILED RUNNING",
                        "STOPPING STOPPED STORED");
    }

    @Test
    void aCallThatSharesASandboxCanOnlyOpenIt() {
        assertThat(table(false))
                .containsExactly("STORED OPEN OPENING", "OPENING OPENED RUNNING", "OPENING OPEN_FAILED STORED");
    }

    @Test
    void theArchitecturePageDrawsEachMove() throws IOException {
        String page = Files.readString(Path.of("../docs/architecture.md"));

        assertThat(page.lines()
                        .map(String::strip)
                        .filter(line -> line.matches("[A-Z]+ --> [A-Z]+: .*"))
                        .map(line -> line.replaceFirst("(\\w+) --> (\\w+): (\\w+).*", "$1 $3 $2")))
                .containsExactlyInAnyOrderElementsOf(table(true));
    }
}
