package dev.bulkhead.runtime.vm;

import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.runtime.host.ScratchFolder;
import dev.bulkhead.runtime.host.SparseFiles;
import dev.bulkhead.runtime.templates.Template;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** The three ways to start a VM of one template on one machine. */
record Launcher(Template template, Machine machine, Jail jail, ScratchFolder runFolder) {
    /** With no {@code file}, the memory lies in the VM's scratch folder. */
    private record Memory(Machine.Memory kind, Optional<Path> file, Optional<Path> sealed) {}

    private interface Images {
        List<Jail.File> provide(Path scratch) throws IOException;
    }

    /** Boots from nothing, with the VM's memory and disk in {@code images}. */
    Vm boot(Path images) throws IOException, InterruptedException {
        Path memory = images.resolve(Machine.MEMORY);
        return launch(
                new Memory(Machine.Memory.SHARED_FILE, Optional.of(memory), Optional.empty()),
                Optional.empty(),
                List.of(),
                scratch -> {
                    Initramfs.write(template, scratch.resolve(Machine.INITRAMFS));
                    SparseFiles.create(memory, machine.memoryMebibytes() << 20);
                    SparseFiles.create(images.resolve(Machine.DISK), machine.diskBytes());
                    return List.of(
                            new Jail.File(Machine.KERNEL, template.kernel(), false),
                            new Jail.File(Machine.INITRAMFS, scratch.resolve(Machine.INITRAMFS), true),
                            new Jail.File(Machine.MEMORY, memory, true),
                            new Jail.File(Machine.DISK, images.resolve(Machine.DISK), true));
                });
    }

    /** Starts one of many VMs from the same images. It maps their {@code memory}, or a {@code sealed} copy of that. */
    Vm restore(Path images, Path memory, Optional<Path> sealed) throws IOException, InterruptedException {
        Machine.Memory kind = sealed.isPresent() ? Machine.Memory.SEALED : Machine.Memory.READ_ONLY_FILE;
        return launch(
                new Memory(kind, Optional.of(memory), sealed),
                Optional.of(images.resolve(Machine.STATE)),
                List.of(),
                scratch -> {
                    SparseFiles.copy(images.resolve(Machine.DISK), scratch.resolve(Machine.DISK));
                    return List.of(
                            new Jail.File(Machine.MEMORY, images.resolve(Machine.MEMORY), false),
                            new Jail.File(Machine.DISK, scratch.resolve(Machine.DISK), true));
                });
    }

    /** Starts the one VM that the images were saved from, and takes their memory and disk for it. */
    Vm resume(Path images, List<Path> layers) throws IOException, InterruptedException {
        return launch(
                new Memory(Machine.Memory.OWN_FILE, Optional.empty(), Optional.empty()),
                Optional.of(images.resolve(Machine.STATE)),
                layers,
                scratch -> {
                    List<Jail.File> files = new ArrayList<>();
                    for (String name : List.of(Machine.MEMORY, Machine.DISK)) {
                        files.add(new Jail.File(name, Files.move(images.resolve(name), scratch.resolve(name)), true));
                    }
                    return files;
                });
    }

    private Vm launch(Memory memory, Optional<Path> state, List<Path> layers, Images images)
            throws IOException, InterruptedException {
        Path scratch = runFolder.newFolder();
        try {
            LayersDisk layersDisk = new LayersDisk(scratch.resolve(Machine.LAYERS));
            for (Path layer : layers) {
                layersDisk.add(layer);
            }
            List<Jail.File> files = new ArrayList<>(images.provide(scratch));
            files.add(new Jail.File(Machine.ROOT, template.root(), false));
            files.add(new Jail.File(Machine.ADDITIONS, template.layersDisk(), false));
            files.add(new Jail.File(Machine.LAYERS, scratch.resolve(Machine.LAYERS), false));
            QemuProcess qemu = new QemuProcess(jail, machine, memory.kind(), scratch, files, memory.sealed());
            return Vm.start(
                    qemu, scratch, machine, memory.file().orElse(scratch.resolve(Machine.MEMORY)), layersDisk, state);
        } catch (IOException | InterruptedException | RuntimeException e) {
            Folders.delete(scratch);
            throw e;
        }
    }
}
