package dev.bulkhead.server.bench;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.server.support.ServerProcess;
import dev.bulkhead.server.support.Transcript;
import java.nio.file.Files;
import java.nio.file.Path;

/** The npm programs that Bulkhead is measured against. The launcher installs them. */
final class References {
    private static final Path FOLDER = ServerProcess.checkout().resolve("mcp-server/src/test/references");

    private References() {}

    /** Milliseconds for each run of a command, timed inside the process that has the library loaded. */
    static Samples sandboxRuntime(String command, int runs) throws Exception {
        Path home = Files.createTempDirectory("bulkhead-bench-");
        try {
            Process process = new ProcessBuilder(
                            "node", FOLDER.resolve("sandbox-runtime.js").toString(), command, Integer.toString(runs))
                    .directory(home.toFile())
                    .redirectError(ProcessBuilder.Redirect.INHERIT)
                    .start();
            String times = new Transcript(process.getInputStream()).awaitEnd();
            assertThat(process.waitFor()).as("the exit code of sandbox-runtime").isZero();
            return new Samples(times.lines().map(Double::valueOf).toList());
        } finally {
            Folders.delete(home);
        }
    }

    static ProcessBuilder filesystemServer(Path folder) {
        return new ProcessBuilder(
                "node",
                FOLDER.resolve("node_modules/@modelcontextprotocol/server-filesystem/dist/index.js")
                        .toString(),
                folder.toString());
    }
}
