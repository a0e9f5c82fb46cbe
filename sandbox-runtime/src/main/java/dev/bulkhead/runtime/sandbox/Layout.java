package dev.bulkhead.runtime.sandbox;

import java.nio.file.Path;
import java.util.List;

/** The parts of a sandbox's folder. A snapshot's has the same. */
record Layout(Path folder) {
    Path workspace() {
        return folder.resolve("workspace");
    }

    Path tmp() {
        return folder.resolve("tmp");
    }

    Path output() {
        return folder.resolve("output");
    }

    Path layers() {
        return folder.resolve("layers");
    }

    Path layer(String hash) {
        return layers().resolve(hash + ".erofs");
    }

    /** The saved execute VM, present only while the sandbox is paused. */
    Path paused() {
        return folder.resolve("paused");
    }

    /** The results of jobs that have ended. */
    Path jobs() {
        return folder.resolve("jobs");
    }

    /** Where the process that holds the sandbox listens for operators' commands. */
    Path socket() {
        return folder.resolve("holder.sock");
    }

    List<Path> volumes() {
        return List.of(workspace(), tmp());
    }
}
