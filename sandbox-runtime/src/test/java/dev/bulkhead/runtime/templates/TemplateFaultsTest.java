package dev.bulkhead.runtime.templates;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchException;

import dev.bulkhead.runtime.fault.Fault;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TemplateFaultsTest {
    @TempDir
    Path folder;

    private String told(String yaml) throws Exception {
        Path project = Files.createDirectories(folder.resolve("my project"));
        String reference =
                Files.writeString(project.resolve("tools.yaml"), yaml).toString();
        Exception cause = catchException(() -> TemplateRecipe.of(reference).inputs());
        assertThat(cause).hasMessageContaining(folder.toString());
        return TemplateFaults.of(cause, reference, List.of()).getMessage();
    }

    @Test
    void aModelIsToldTheFileButNotItsFolder() throws Exception {
        assertThat(told("pipp: [a]")).contains(" .../tools.yaml:1", "pipp").doesNotContain(folder.toString());
        assertThat(told("files: [{at: /opt/kit, host: ../other/kit}]"))
                .contains("names .../kit, which is missing")
                .doesNotContain("other");
        assertThat(told("from: ../elsewhere/lower.yaml")).contains(" .../lower.yaml: no such template file");
    }

    @Test
    void bulkheadsOwnFoldersAreHiddenAndAGuestsPathsStay() {
        List<Path> own = List.of(Path.of("/cache"));

        assertThat(TemplateFaults.of(new AccessDeniedException("/cache/templates"), "base", own))
                .hasMessageContaining(" .../templates");
        assertThat(TemplateFaults.of(new Fault(Fault.Code.INSTALL_FAILED, "/var/cache/apt"), "base", own))
                .hasMessage("/var/cache/apt");
    }
}
