package dev.bulkhead.server.bench;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.policy.loader.PolicyLoader;
import dev.bulkhead.policy.loader.PolicySet;
import dev.bulkhead.policy.tools.ToolPolicy;
import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.runtime.backend.Guest;
import dev.bulkhead.runtime.backend.qemu.QemuDriver;
import dev.bulkhead.runtime.guest.GuestCommand;
import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.runtime.session.Locations;
import dev.bulkhead.runtime.templates.Template;
import dev.bulkhead.runtime.tenant.TenantRuntimes;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** VMs with no server around them: no MCP, no sandbox, no shared folders and no audit log. */
final class BareVm implements AutoCloseable {
    private final Path state = Files.createTempDirectory("bulkhead-bench-");
    private final ToolPolicy tool = PolicyLoader.builtIn().tool(ToolName.EXECUTE);
    private final TenantRuntimes runtimes;
    private final QemuDriver hypervisor;
    private final Template template;

    BareVm() throws Exception {
        Path cache =
                Path.of(System.getenv().getOrDefault("XDG_CACHE_HOME", System.getenv("HOME") + "/.cache"), "bulkhead");
        runtimes = new TenantRuntimes(PolicySet.load(PolicyLoader.builtIn()), new Locations(state, cache, List.of()));
        hypervisor = runtimes.of(TenantRuntimes.ANY_TENANT).drivers().qemu();
        template = runtimes.of(TenantRuntimes.ANY_TENANT).templates().await("base", step -> {});
    }

    Path rootImage() {
        return template.root();
    }

    /** From starting QEMU to the agent's first answer. */
    Samples coldBoot() throws Exception {
        return Samples.take(3, () -> hypervisor.timeColdBoot(template, tool).toNanos() / 1e6);
    }

    /** From starting QEMU to the end of a first {@code sh -c true}. */
    double restoreAndRun() throws Exception {
        long start = System.nanoTime();
        try (Guest guest = restore()) {
            run(guest, "true");
            return (System.nanoTime() - start) / 1e6;
        }
    }

    /** Milliseconds to bring so many bytes from the guest's memory to the host. */
    Samples channel(int runs, int bytes) throws Exception {
        try (Guest guest = restore()) {
            run(guest, "head -c " + bytes + " /dev/zero >/dev/shm/file");
            return Samples.warm(
                    runs,
                    () -> guest.agent()
                            .files()
                            .read(GuestPath.parse("/dev/shm/file"), 0, bytes, OutputStream.nullOutputStream()));
        }
    }

    private Guest restore() throws Exception {
        Guest guest = hypervisor.restore(template, tool, step -> {});
        guest.agent().prepare(tool.limits().processes(), List.of());
        return guest;
    }

    private static void run(Guest guest, String code) throws Exception {
        GuestCommand command =
                new GuestCommand(List.of("/bin/sh", "-c", code), Map.of(), GuestCommand.SANDBOX_USER, "");
        assertThat(guest.agent().run(command, OutputStream.nullOutputStream())).isZero();
    }

    @Override
    public void close() throws IOException {
        runtimes.close();
        Folders.delete(state);
    }
}
