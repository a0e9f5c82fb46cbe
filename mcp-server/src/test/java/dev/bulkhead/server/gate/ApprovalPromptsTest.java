package dev.bulkhead.server.gate;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.bulkhead.server.support.Rig;
import java.util.Map;
import org.junit.jupiter.api.Test;

class ApprovalPromptsTest {
    @Test
    void aValueCanNeitherPoseAsAnotherArgumentNorHideText() {
        assertThat(ApprovalPrompts.about(
                        "execute",
                        Rig.arguments(
                                "code", "ls\nsandbox: test\r\033[2K" + (char) 0x202e, "background", true, "cwd", null)))
                .contains("""
                        Allow this call of execute?
                        code:
                        | ls
                        | sandbox: test<U+000D><U+001B>[2K<U+202E>
                        background: true
                        cwd: null""");
    }

    @Test
    void whatCannotBeShownWholeIsNotAskedAbout() {
        assertThat(ApprovalPrompts.about("execute", Map.of("code", "x".repeat(19_000))))
                .isPresent();
        assertThat(ApprovalPrompts.about("execute", Map.of("code", "x".repeat(20_000))))
                .isEmpty();
        assertThatThrownBy(() -> ApprovalPrompts.requireApproval("execute", Approval.NOT_ASKED))
                .hasMessageContaining("over 20000 characters");
    }
}
