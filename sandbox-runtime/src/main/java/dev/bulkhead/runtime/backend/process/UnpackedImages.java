package dev.bulkhead.runtime.backend.process;

import dev.bulkhead.runtime.backend.vm.UserNamespaces;
import dev.bulkhead.runtime.guest.AgentProgram;
import dev.bulkhead.runtime.host.FolderLock;
import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.runtime.host.OutputTail;
import dev.bulkhead.runtime.host.Programs;
import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.runtime.templates.Template;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Future;
import java.util.function.Consumer;

/**
 * Templates and layers as plain folders, since only a VM can mount their images. A template's lie among its boot
 * states, and are pruned with them.
 */
final class UnpackedImages {
    private static final Duration PATIENCE = Duration.ofMinutes(10);
    private static final int FORMAT = 1;

    private final Bubblewrap bubblewrap;
    private final Path all;

    /** {@code folder} has {@code count} trees, named from 0 with the oldest first. */
    record Unpacked(Path agent, Path folder, int count) {}

    private record Image(Path file, long offset, long size) {}

    UnpackedImages(Bubblewrap bubblewrap, Path cacheFolder) {
        this.bubblewrap = bubblewrap;
        all = cacheFolder.resolve("boot-states");
    }

    Unpacked of(Template template, Consumer<String> progress) throws IOException, InterruptedException {
        Path agent = obtain(template.id() + "-agent-" + AgentProgram.HASH.substring(0, 32), draft -> {
                    Path file = Files.write(Files.createDirectory(draft).resolve("agent"), AgentProgram.bytes());
                    Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("r-xr-xr-x"));
                })
                .resolve("agent");
        List<Image> images = new ArrayList<>();
        if (!template.additions().ownRoot()) {
            images.add(new Image(template.root(), 0, Files.size(template.root())));
        }
        template.additions()
                .layers()
                .forEach(layer -> images.add(new Image(template.layersDisk(), layer.offset(), layer.size())));
        Path folder = obtain(template.id() + "-unpacked-" + FORMAT, draft -> {
            progress.accept("Unpacking template " + template.name() + " once, for isolation: process");
            bubblewrap.newFolder(draft);
            for (int i = 0; i < images.size(); i++) {
                unpack(agent, images.get(i), draft.resolve(Integer.toString(i)), true);
            }
        });
        return new Unpacked(agent, folder, images.size());
    }

    private interface Maker {
        void make(Path draft) throws IOException, InterruptedException;
    }

    private Path obtain(String name, Maker maker) throws IOException, InterruptedException {
        Path folder = all.resolve(name);
        if (!Files.exists(folder)) {
            try (FolderLock unused = FolderLock.acquire(Folders.createPrivate(all), PATIENCE, () -> {})) {
                Path draft = all.resolve("unpacking");
                Folders.delete(draft);
                try {
                    if (!Files.exists(folder)) {
                        maker.make(draft);
                        Folders.publish(draft, folder);
                    }
                } finally {
                    Folders.delete(draft);
                }
            }
        }
        Files.setLastModifiedTime(folder, FileTime.from(Instant.now()));
        return folder;
    }

    void unpackLayer(Path agent, Path image, Path folder) throws IOException, InterruptedException {
        unpack(agent, new Image(image, 0, Files.size(image)), folder, false);
    }

    /** A package's script may have made the image, so the program that reads it can write nowhere else. */
    private void unpack(Path agent, Image image, Path folder, boolean lasting)
            throws IOException, InterruptedException {
        ProcessBuilder builder = new ProcessBuilder(bubblewrap.tool(
                        agent,
                        List.of(new Bubblewrap.Given(bubblewrap.newFolder(folder), "/tree", true)),
                        List.of(
                                "--unpack",
                                "/tree",
                                Long.toString(image.offset()),
                                Long.toString(image.size()),
                                Boolean.toString(lasting))))
                .redirectInput(image.file().toFile())
                .redirectErrorStream(true);
        builder.environment().clear();
        Process process = Programs.start(builder);
        Future<?> deadline = Threads.after("unpack-deadline", PATIENCE, process::destroyForcibly);
        try (InputStream printed = process.getInputStream()) {
            OutputTail output = new OutputTail(500);
            printed.transferTo(output);
            if (process.waitFor() != 0) {
                // These programs put their names before their own errors.
                if (output.toString().startsWith("bwrap:") || output.toString().startsWith("setpriv:")) {
                    throw ProcessDriver.notReady(
                            "its namespaces could not be set up (" + output + "). " + UserNamespaces.mend());
                }
                throw new IOException("an image could not be unpacked: " + output);
            }
        } finally {
            deadline.cancel(false);
            process.destroyForcibly();
        }
    }
}
