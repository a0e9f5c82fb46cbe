package dev.bulkhead.runtime.firecracker;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.bulkhead.policy.PolicyLoader;
import dev.bulkhead.policy.ToolName;
import dev.bulkhead.policy.ToolPolicy;
import dev.bulkhead.runtime.templates.Template;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class FirecrackerTest {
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
        assertThatThrownBy(() -> Firecracker.requireFit(template, tool("accelerator: auto")))
                .hasMessageContaining("old was built without vsock's modules");
        for (String module : Template.VSOCK_MODULES) {
            Files.createFile(template.module(module));
        }
        Firecracker.requireFit(template, tool("accelerator: kvm, limits: {cpus: 32}"));
        assertThatThrownBy(() -> Firecracker.requireFit(template, tool("limits: {cpus: 33}")))
                .hasMessageContaining("Lower limits.cpus");
        assertThatThrownBy(() -> Firecracker.requireFit(template, tool("accelerator: emulation")))
                .hasMessageContaining("it cannot emulate");
    }
}
