package dev.bulkhead.server.tools;

import static org.assertj.core.api.Assertions.assertThat;

import dev.bulkhead.runtime.sandbox.store.SandboxArchive;
import dev.bulkhead.runtime.sandbox.store.SandboxFolder;
import dev.bulkhead.runtime.sandbox.store.SharedBases;
import dev.bulkhead.runtime.tree.TreeDecoder;
import dev.bulkhead.server.support.SharedRig;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

class SandboxArchiveIT extends SharedRig {
    @Test
    void aPausedSandboxThatIsReadBackUnderAnotherNameResumesWithItsVariablesAndOpenFiles() throws IOException {
        python("first", "x = 'kept'; log = open('log', 'w'); print('before', file=log, flush=True)");
        rig.ok("sandbox", "action", "pause", "sandbox", "first");
        Path first = rig.folder("first");
        Path archive = rig.home.resolve("archive");
        try (OutputStream stream = Files.newOutputStream(archive)) {
            SandboxArchive.write(new SandboxFolder(first), new SharedBases(rig.state), stream);
        }
        rig.ok("sandbox", "action", "delete", "sandbox", "first");

        Path draft = rig.home.resolve("draft");
        try (InputStream stream = Files.newInputStream(archive)) {
            SandboxArchive.read(stream, new SandboxFolder(draft), new TreeDecoder.Limits(1000, 1L << 30));
        }
        Files.move(draft, Files.createDirectories(first.resolveSibling("")).resolve("second"));
        assertThat(python("second", "print('after', file=log, flush=True); print(x); print(open('log').read())"))
                .isEqualTo("kept\nbefore\nafter");
    }

    private String python(String sandbox, String code) {
        return rig.out(code, "language", "python", "sandbox", sandbox);
    }
}
