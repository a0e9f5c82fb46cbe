package dev.bulkhead.runtime.sandbox.store;

import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.runtime.review.ReviewFolder;
import dev.bulkhead.runtime.secrets.Redactor;
import dev.bulkhead.runtime.tree.FileTree;
import dev.bulkhead.runtime.tree.TreeCopy;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Arrays;
import java.util.Optional;
import java.util.UUID;

/** Copies the locked folder of a paused sandbox or of a snapshot. Of host mounts, it has only the changes under review. */
public final class SandboxCopier {
    private static final int CHUNK = 4 << 20;

    /** More than any form of a secret takes, so that one across two chunks is seen whole. */
    private static final int OVERLAP = 256 * 1024;

    private final Optional<Redactor> secrets;

    private final SharedBases bases;

    /** With {@code secrets}, a volume that holds one of them is not copied. */
    public SandboxCopier(SharedBases bases, Optional<Redactor> secrets) {
        this.bases = bases;
        this.secrets = secrets;
    }

    /** Returns the copy's manifest, which the caller is to finish and write. */
    public SandboxManifest copy(SandboxFolder from, SandboxFolder to) throws IOException {
        SandboxManifest manifest = SandboxManifest.read(from.folder());
        Folders.createPrivate(to.layers());

        TreeCopy plain = new TreeCopy((path, content) -> {});
        for (Path volume : from.volumes()) {
            if (secrets.isPresent()) {
                try (FileTree shown = bases.open(from, volume)) {
                    new TreeCopy(this::refuseSecrets).inspect(shown.root(), "/" + volume.getFileName());
                }
            }
            plain.copy(volume, to.folder().resolve(volume.getFileName()), "/" + volume.getFileName());
        }
        for (BaseLink link : BaseLink.in(from)) {
            link.addTo(to);
        }
        for (ReviewFolder review : ReviewFolder.in(from.reviews())) {
            review.copyTo(to.reviews(), secrets.isPresent() ? new TreeCopy(this::refuseSecrets) : plain);
        }
        plain.copy(from.output(), to.output(), "output");
        if (Files.exists(from.paused())) {
            plain.copy(from.paused(), to.paused(), "the saved VM");
        }
        for (String hash : manifest.layers) {
            if (!Files.exists(to.layer(hash))) {
                Files.createLink(to.layer(hash), from.layer(hash));
            }
        }
        manifest.id = UUID.randomUUID().toString();
        manifest.created = Instant.now();
        return manifest;
    }

    private void refuseSecrets(String path, Path content) throws IOException {
        Redactor redactor = secrets.orElseThrow();
        try (InputStream file = Files.newInputStream(content)) {
            byte[] window = {};
            for (byte[] more = file.readNBytes(CHUNK); more.length > 0; more = file.readNBytes(CHUNK)) {
                int kept = Math.min(window.length, OVERLAP);
                window = Arrays.copyOfRange(window, window.length - kept, window.length + more.length);
                System.arraycopy(more, 0, window, kept, more.length);
                if (!Arrays.equals(redactor.redact(window), window)) {
                    throw new Fault(
                            Fault.Code.DENIED,
                            path
                                    + " holds a secret's value, so the sandbox cannot be copied. Remove it from that file first.");
                }
            }
        }
    }
}
