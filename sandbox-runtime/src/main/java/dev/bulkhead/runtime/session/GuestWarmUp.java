package dev.bulkhead.runtime.session;

import dev.bulkhead.policy.tools.Limits;
import dev.bulkhead.policy.tools.ToolPolicy;
import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.runtime.backend.Guest;
import dev.bulkhead.runtime.guest.Agent;
import dev.bulkhead.runtime.guest.GuestCommand;
import dev.bulkhead.runtime.guest.GuestFiles;
import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.runtime.mounts.DiskUsage;
import dev.bulkhead.runtime.mounts.FileServer;
import dev.bulkhead.runtime.mounts.Share;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/**
 * Has a new guest do what a first call would, on an empty folder. An emulator translates code when it first runs it,
 * which is most of that call's time.
 */
final class GuestWarmUp {
    private static final String SCRIPT = """
            IFS= read -rd '' -u3 text; cd /workspace; shopt -s extglob; trap : EXIT; eval '/bin/true; cat file >/dev/null'
            mapfile limits </proc/self/limits
            { trap -p INT; printf '%q' "$PWD"; declare -p; umask; alias -p; declare -f; printf '\\0'; } >&4 2>/dev/null
            """;
    private static final GuestPath FILE = GuestPath.parse("/workspace/file");

    private GuestWarmUp() {}

    /** Removes the folder. Afterwards the guest has no share, and no stream is open. */
    static void run(Guest guest, ToolPolicy tool, Path folder) throws IOException, InterruptedException {
        Agent agent = guest.agent();
        Share share = Share.of(GuestPath.WORKSPACE, folder, true, new DiskUsage(0, 0), Limits.DEFAULT);
        try (FileServer files = FileServer.apart(share)) {
            agent.serveFuse(files);
            agent.prepare(tool.limits().processes(), files.bindings());
            agent.files().writeShared(FILE, new byte[1], GuestFiles.Mode.REPLACE);
            agent.refresh(files.changes());
            agent.files().read(FILE, 0, 1, OutputStream.nullOutputStream());
            agent.run(
                    new GuestCommand(
                            List.of("/bin/bash", "-c", SCRIPT),
                            Map.of("LANG", "C.UTF-8"),
                            GuestCommand.SANDBOX_USER,
                            ""),
                    OutputStream.nullOutputStream());
            agent.prepare(tool.limits().processes(), List.of());
            agent.suspend();
            agent.resume();
        } finally {
            Folders.delete(folder);
        }
    }
}
