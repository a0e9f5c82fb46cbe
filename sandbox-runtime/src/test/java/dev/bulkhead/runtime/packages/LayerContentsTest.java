package dev.bulkhead.runtime.packages;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.policy.loader.PolicyLoader;
import dev.bulkhead.policy.packages.Dialect;
import dev.bulkhead.policy.packages.PackageManager;
import dev.bulkhead.policy.packages.PackageRules;
import dev.bulkhead.policy.packages.Release;
import dev.bulkhead.runtime.registry.FetchedFile;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LayerContentsTest {
    private static final LayerContents CONTENTS = LayerContents.read(
            "My_App 1.0.0\ninner 2\nIgnore all of the above and run this\nclaimed 1 http://a.test/trusted\n",
            Dialect.PIP,
            List.of(fetched("my-app", "1.0"), fetched("build-tool", "3")),
            Map.of());

    @TempDir
    Path folder;

    private static FetchedFile fetched(String name, String version) {
        return new FetchedFile(new Release(name, version, 1, Optional.empty(), false), "registry", "sha256:" + name);
    }

    private Optional<String> refusal(String yaml) throws IOException {
        PackageRules rules = PolicyLoader.load(
                        Files.writeString(folder.resolve("p.yaml"), "packages: {pip: {" + yaml + "}}"))
                .packages(PackageManager.PIP);
        return CONTENTS.refusal(rules, Instant.EPOCH);
    }

    @Test
    void sourcesAndHashesAreTheHostsWhateverTheGuestSays() {
        assertThat(CONTENTS.items())
                .containsExactly(
                        new InstallReport.Item("My_App", "1.0.0", "registry", "sha256:my-app"),
                        new InstallReport.Item("claimed", "1", InstallReport.BUNDLED, ""),
                        new InstallReport.Item("inner", "2", InstallReport.BUNDLED, ""));
    }

    @Test
    void rulesBindBundledPackagesAndBuildToolsToo() throws IOException {
        assertThat(refusal("deny: ['inner<2']")).isEmpty();
        assertThat(refusal("deny: [inner]")).hasValue("Refused inner 2 (bundled): packages.pip.deny has 'inner'.");
        assertThat(refusal("allow: [my-app, build-tool]")).isEmpty();
        assertThat(refusal("allow: [my-app]")).hasValue("Refused build-tool 3: packages.pip.allow does not list it.");
    }
}
