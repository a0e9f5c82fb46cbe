package dev.bulkhead.runtime.mounts;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.loader.PolicyLoader;
import dev.bulkhead.policy.tools.ToolPolicy;
import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.runtime.audit.AuditScope;
import dev.bulkhead.runtime.audit.AuditTrail;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** A server's mounts, with {@code parent/app} writable at /app. */
final class MountedProject implements AutoCloseable {
    final Path folder;
    final Path state;
    final Policy policy;
    final HostMounts mounts;
    final ServerMounts held;
    final DiskUsage diskUsage = new DiskUsage(0, 0);

    private final List<Kernel> kernels = new ArrayList<>();

    MountedProject(Path home) throws IOException {
        this(home, "", Integer.MAX_VALUE, Long.MAX_VALUE);
    }

    /** {@code settings} are more keys of the mount. */
    MountedProject(Path home, String settings, long descriptors, long memory) throws IOException {
        folder = home.resolve("parent/app");
        state = home.resolve("state");
        if (!Files.exists(folder)) {
            Files.createDirectories(folder);
        }
        policy = PolicyLoader.load(Files.writeString(home.resolve("policy.yaml"), """
                defaults:
                  mounts: [{host: parent/app, at: /app, access: rw, hide: [.env], %s}]
                secrets:
                  TOKEN: {from-file: parent/app/token, hosts: [api.test]}
                """.formatted(settings)));
        mounts = new HostMounts(policy, List.of(policy), state, List.of());
        held = new ServerMounts(state, descriptors, memory);
        held.hold(List.of(policy));
    }

    Kernel startVm() throws IOException {
        return startVm("tenant", ToolName.EXECUTE);
    }

    Kernel startVm(String tenant, ToolName name) throws IOException {
        AuditTrail trail = new AuditTrail(event -> {}, AuditScope.of(tenant, "").withTool(name.id()), text -> text);
        return keep(new FileServer(shares(tenant), trail, held.of(tenant)));
    }

    /** Saves a VM's tables in a new folder, and loads them into another server. */
    Kernel pauseAndResume(Kernel kernel, Path saved) throws IOException {
        kernel.server.save(Files.createDirectory(saved));
        kernel.close();
        return resume(saved);
    }

    Kernel resume(Path saved) throws IOException {
        return keep(FileServer.load(shares("tenant"), saved, AuditTrail.none(), held.of("tenant")));
    }

    private List<Share> shares(String tenant) throws IOException {
        ToolPolicy tool = policy.tool(ToolName.EXECUTE);
        return List.of(mounts.share(tool.mounts().get(0), tool, diskUsage, held.of(tenant)));
    }

    private Kernel keep(FileServer server) {
        kernels.add(new Kernel(server));
        return kernels.get(kernels.size() - 1);
    }

    /** Runs a script in the project, on the host. */
    String run(String script) throws IOException, InterruptedException {
        Process shell = new ProcessBuilder("bash", "-ec", script)
                .directory(folder.toFile())
                .redirectErrorStream(true)
                .start();
        String output = new String(shell.getInputStream().readAllBytes(), UTF_8);
        assertThat(shell.waitFor()).as(output).isZero();
        return output.stripTrailing();
    }

    @Override
    public void close() {
        kernels.forEach(Kernel::close);
        held.close();
    }
}
