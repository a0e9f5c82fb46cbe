package dev.bulkhead.runtime.vm;

import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.guest.Command;
import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.FolderLock;
import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.runtime.host.Hashes;
import dev.bulkhead.runtime.host.SparseFiles;
import dev.bulkhead.runtime.host.Tail;
import dev.bulkhead.runtime.mounts.FileServer;
import dev.bulkhead.runtime.templates.Template;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A template booted once on one machine and saved, from which VMs are restored. Its name is a hash of
 * all that it depends on, so a change to any of that makes a new one.
 */
final class BootState implements AutoCloseable {
    private static final String STATE = "state";
    private static final Duration UNUSED_LIFE = Duration.ofDays(14);

    /** Brings the common programs into the page cache, which all restored VMs then share. */
    private static final String WARM_UP = "ls / && cat /etc/hostname && python3 -c 'import json, re' && sync";

    private final Template template;
    private final Machine machine;
    private final Jail jail;
    private final RunFolder runFolder;
    private final Path all;
    private final Path folder;
    private @Nullable Descriptor sealedMemory;

    BootState(Template template, Machine machine, Jail jail, RunFolder runFolder, Path all) {
        this.template = template;
        this.machine = machine;
        this.jail = jail;
        this.runFolder = runFolder;
        this.all = all;
        List<String> inputs = new ArrayList<>(machine.command(Machine.Memory.SHARED_FILE));
        inputs.addAll(
                List.of(template.id(), Initramfs.AGENT_HASH, machine.qemu().version(), WARM_UP));
        inputs.addAll(
                List.of(machine.host().model(), machine.host().flags().toString(), Long.toString(machine.diskBytes())));
        folder = all.resolve(Hashes.name(inputs));
    }

    void makeIfMissing(Consumer<String> progress) throws IOException, InterruptedException {
        if (isSaved()) {
            Files.setLastModifiedTime(folder, FileTime.from(Instant.now()));
            return;
        }
        progress.accept("Booting template " + template.name() + " once, to save its state");
        try (FolderLock unused = FolderLock.acquire(Folders.createPrivate(all), Duration.ofMinutes(10), () -> {})) {
            if (!isSaved()) {
                Path draft = all.resolve("saving");
                prune(List.of(draft, folder));
                try {
                    save(Files.createDirectory(draft));
                    Folders.publish(draft, folder);
                    close();
                } finally {
                    Folders.delete(draft);
                }
            }
        }
    }

    private boolean isSaved() {
        return List.of(STATE, Machine.MEMORY, Machine.DISK, Machine.INITRAMFS).stream()
                .allMatch(name -> Files.exists(folder.resolve(name)));
    }

    private void prune(List<Path> inTheWay) throws IOException {
        Instant stale = Instant.now().minus(UNUSED_LIFE);
        for (Path old : Folders.list(all)) {
            if (inTheWay.contains(old)
                    || Files.getLastModifiedTime(old).toInstant().isBefore(stale)) {
                Folders.delete(old);
            }
        }
    }

    private void save(Path draft) throws IOException, InterruptedException {
        try (Vm vm = boot(draft);
                FileServer files = new FileServer(List.of())) {
            // This answers the kernel's FUSE handshake, which restored VMs then need not repeat.
            var unused = vm.agent().serveFuse(files::serve);
            vm.agent().prepare(64, List.of());
            Tail output = new Tail(1000);
            if (vm.agent().run(Command.bash(WARM_UP, List.of(), Map.of(), Command.SANDBOX_USER), output) != 0) {
                throw new Fault(Fault.Code.VM_FAILED, "The template boots but cannot run programs: " + output);
            }
            Files.write(draft.resolve(STATE), vm.save());
        }
        for (Path file : Folders.list(draft)) {
            Files.setAttribute(file, "unix:uid", Files.getAttribute(draft, "unix:uid"));
            Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("r--r--r--"));
        }
    }

    /** Boots from nothing, with the VM's memory and disk in {@code images}. */
    Vm boot(Path images) throws IOException, InterruptedException {
        Initramfs.write(template, images.resolve(Machine.INITRAMFS));
        SparseFiles.create(images.resolve(Machine.MEMORY), machine.memoryMebibytes() << 20);
        SparseFiles.create(images.resolve(Machine.DISK), machine.diskBytes());
        return launch(
                Machine.Memory.SHARED_FILE,
                scratch -> List.of(
                        new Jail.File(Machine.INITRAMFS, images.resolve(Machine.INITRAMFS), true),
                        new Jail.File(Machine.MEMORY, images.resolve(Machine.MEMORY), true),
                        new Jail.File(Machine.DISK, images.resolve(Machine.DISK), true)));
    }

    Vm restore() throws IOException, InterruptedException {
        return launch(
                machine.qemu().mapsReadOnlyMemory() ? Machine.Memory.READ_ONLY_FILE : Machine.Memory.SEALED,
                scratch -> {
                    SparseFiles.copy(folder.resolve(Machine.DISK), scratch.resolve(Machine.DISK));
                    return List.of(
                            new Jail.File(Machine.INITRAMFS, folder.resolve(Machine.INITRAMFS), false),
                            new Jail.File(Machine.MEMORY, folder.resolve(Machine.MEMORY), false),
                            new Jail.File(Machine.DISK, scratch.resolve(Machine.DISK), true));
                });
    }

    private interface Images {
        List<Jail.File> provide(Path scratch) throws IOException;
    }

    private Vm launch(Machine.Memory memory, Images images) throws IOException, InterruptedException {
        Path scratch = runFolder.newFolder();
        try {
            Path layers = scratch.resolve(Machine.LAYERS);
            SparseFiles.create(layers, Vm.LAYERS_CAPACITY);
            Files.setPosixFilePermissions(layers, PosixFilePermissions.fromString("rw-r--r--"));
            List<Jail.File> files = new ArrayList<>(images.provide(scratch));
            files.add(new Jail.File(Machine.KERNEL, template.kernel(), false));
            files.add(new Jail.File(Machine.ROOT, template.root(), false));
            files.add(new Jail.File(Machine.LAYERS, layers, false));
            Optional<Path> sealed = memory == Machine.Memory.SEALED ? Optional.of(sealedMemory()) : Optional.empty();
            Optional<Path> state =
                    memory == Machine.Memory.SHARED_FILE ? Optional.empty() : Optional.of(folder.resolve(STATE));
            return Vm.start(
                    new QemuProcess(jail, machine, memory, scratch, files, sealed), scratch, machine.kvm(), state);
        } catch (IOException | InterruptedException | RuntimeException e) {
            Folders.delete(scratch);
            throw e;
        }
    }

    /** A QEMU that could write the saved memory could plant code in every other VM that maps it. */
    private synchronized Path sealedMemory() throws IOException {
        if (sealedMemory == null) {
            sealedMemory = SparseFiles.sealedCopy(folder.resolve(Machine.MEMORY));
        }
        return sealedMemory.path();
    }

    @Override
    public synchronized void close() {
        if (sealedMemory != null) {
            sealedMemory.close();
            sealedMemory = null;
        }
    }
}
