package dev.bulkhead.runtime.sandbox.store;

import dev.bulkhead.runtime.host.Folders;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** The parts of a sandbox's folder. A snapshot's has the same. */
public record SandboxFolder(Path folder) {
    /** Makes an empty sandbox's folder, without its manifest. */
    static SandboxFolder create(Path folder) throws IOException {
        SandboxFolder layout = new SandboxFolder(Folders.createPrivate(folder));
        for (Path part : List.of(layout.workspace(), layout.tmp(), layout.output(), layout.layers())) {
            Files.createDirectory(part);
        }
        Files.setAttribute(layout.tmp(), "unix:mode", 01777);
        return layout;
    }

    public Path workspace() {
        return folder.resolve("workspace");
    }

    public Path tmp() {
        return folder.resolve("tmp");
    }

    public Path output() {
        return folder.resolve("output");
    }

    public Path layers() {
        return folder.resolve("layers");
    }

    public Path layer(String hash) {
        return layers().resolve(hash + ".erofs");
    }

    /** The saved execute VM, present only while the sandbox is paused. */
    public Path paused() {
        return folder.resolve("paused");
    }

    /** An empty file for each of the {@linkplain SharedBases bases} that its volumes lie over. */
    public Path bases() {
        return folder.resolve("bases");
    }

    /** A folder for each reviewed mount, with what the sandbox has changed in it. */
    public Path reviews() {
        return folder.resolve("reviews");
    }

    /** Where an entry of a layered tree is made before it takes its place. */
    public Path staging() {
        return folder.resolve("staging");
    }

    /** The results of jobs that have ended. */
    public Path jobs() {
        return folder.resolve("jobs");
    }

    /** Where the process that holds the sandbox listens for operators' commands. */
    public Path socket() {
        return folder.resolve("holder.sock");
    }

    public List<Path> volumes() {
        return List.of(workspace(), tmp());
    }
}
