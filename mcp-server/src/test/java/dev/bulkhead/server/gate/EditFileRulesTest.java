package dev.bulkhead.server.gate;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.loader.PolicyLoader;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class EditFileRulesTest {
    @TempDir
    Path folder;

    private Policy policy(String yaml) throws IOException {
        return PolicyLoader.load(
                Files.writeString(folder.resolve("policy.yaml"), yaml).toString());
    }

    @Test
    void itIsOffOrNeedsApprovalIfEitherFileToolDoes() throws IOException {
        assertThat(EnabledTools.has(PolicyLoader.builtIn(), "edit_file")).isTrue();
        assertThat(PolicyLoader.builtIn().needsApproval("edit_file")).isFalse();
        for (String tool : List.of("read_file", "write_file")) {
            assertThat(EnabledTools.has(policy("tools: {" + tool + ": {enabled: false}}"), "edit_file"))
                    .isFalse();
            assertThat(policy("tools: {" + tool + ": {approve: true}}").needsApproval("edit_file"))
                    .isTrue();
        }
        assertThatThrownBy(() -> policy("tools: {edit_file: {enabled: false}}"))
                .hasMessageContaining("settings of write_file");
    }

    @Test
    void aHostedToolKeepsTheNameAndItsOwnRules() throws IOException {
        Policy hosted =
                policy("{servers: {edit: {run: [editor], approve: [file]}}, tools: {write_file: {enabled: false}}}");
        assertThat(hosted.isEditFile("edit_file")).isFalse();
        assertThat(EnabledTools.has(hosted, "edit_file")).isTrue();
        assertThat(hosted.needsApproval("edit_file")).isTrue();
        assertThat(policy("servers: {edit: {run: [editor], deny: [file]}}").isEditFile("edit_file"))
                .isTrue();
    }
}
