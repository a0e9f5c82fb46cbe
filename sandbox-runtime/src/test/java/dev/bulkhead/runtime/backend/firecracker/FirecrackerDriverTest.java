package dev.bulkhead.runtime.backend.firecracker;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.bulkhead.policy.loader.PolicyLoader;
import dev.bulkhead.policy.tools.ToolPolicy;
import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.runtime.templates.Template;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class FirecrackerDriverTest {
    @TempDir
    private Path folder;

    private ToolPolicy tool(String defaults) throws IOException {
        Path file = Files.writeString(folder.resolve("policy.yaml"), "defaults: {vmm: firecracker, " + defaults + "}");
        return PolicyLoader.load(file).tool(ToolName.EXECUTE);
    }

    @Test
    void whatItCannotRunIsRefusedWithTheMend() throws IOException {
        URI registry = URI.create("http://registry.test");
        Template template = new Template("id", "old", folder, Instant.EPOCH, registry, registry, Map.of());
        assertThatThrownBy(() -> FirecrackerDriver.requireFit(template, tool("accelerator: auto")))
                .hasMessageContaining("old was built without vsock's modules");
        for (String module : Template.VSOCK_MODULES) {
            Files.createFile(template.module(module));
        }
        FirecrackerDriver.requireFit(template, tool("accelerator: kvm, limits: {cpus: 32}"));
        assertThatThrownBy(() -> FirecrackerDriver.requireFit(template, tool("limits: {cpus: 33}")))
                .hasMessageContaining("Lower limits.cpus");
        assertThatThrownBy(() -> FirecrackerDriver.requireFit(template, tool("accelerator: emulation")))
                .hasMessageContaining("it cannot emulate");
    }
}
