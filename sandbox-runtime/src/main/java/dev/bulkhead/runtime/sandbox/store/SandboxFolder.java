package dev.bulkhead.runtime.sandbox.store;

import java.nio.file.Path;
import java.util.List;

/** The parts of a sandbox's folder. A snapshot's has the same. */
public record SandboxFolder(Path folder) {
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
