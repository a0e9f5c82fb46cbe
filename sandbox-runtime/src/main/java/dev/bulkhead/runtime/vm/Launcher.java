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
record Launcher(Template template, Hardware machine, Jail jail, ScratchFolder runFolder) {
    /** With no {@code file}, the memory lies in the VM's scratch folder. */
    private record Memory(Launch.Kind kind, Optional<Path> file, Optional<Path> sealed) {}

    private interface Images {
        List<Jail.File> provide(Path scratch) throws IOException;
    }

    /** Boots from nothing, with the VM's memory and disk in {@code images}. */
    Vm boot(Path images) throws IOException, InterruptedException {
        Path memory = images.resolve(Launch.MEMORY);
        return launch(
                new Memory(Launch.Kind.BOOT, Optional.of(memory), Optional.empty()),
                Optional.empty(),
                List.of(),
                scratch -> {
                    Initramfs.write(template, machine.modules(), scratch.resolve(Launch.INITRAMFS));
                    SparseFiles.create(memory, machine.memoryMebibytes() << 20);
                    SparseFiles.create(images.resolve(Launch.DISK), machine.diskBytes());
                    return List.of(
                            new Jail.File(Launch.KERNEL, template.kernel(), false),
                            new Jail.File(Launch.INITRAMFS, scratch.resolve(Launch.INITRAMFS), true),
                            new Jail.File(Launch.MEMORY, memory, true),
                            new Jail.File(Launch.DISK, images.resolve(Launch.DISK), true));
                });
    }

    /** Starts one of many VMs from the same images. It maps their {@code memory}, or a {@code sealed} copy of that. */
    Vm restore(Path images, Path memory, Optional<Path> sealed) throws IOException, InterruptedException {
        return launch(
                new Memory(Launch.Kind.RESTORE, Optional.of(memory), sealed),
                Optional.of(images.resolve(Launch.STATE)),
                List.of(),
                scratch -> {
                    SparseFiles.copy(images.resolve(Launch.DISK), scratch.resolve(Launch.DISK));
                    return List.of(
                            new Jail.File(Launch.MEMORY, images.resolve(Launch.MEMORY), false),
                            new Jail.File(Launch.DISK, scratch.resolve(Launch.DISK), true));
                });
    }

    /** Starts the one VM that the images were saved from, on their own memory and disk. */
    Vm resume(Path images, List<Path> layers) throws IOException, InterruptedException {
        return launch(
                new Memory(Launch.Kind.RESUME, Optional.empty(), Optional.empty()),
                Optional.of(images.resolve(Launch.STATE)),
                layers,
                scratch -> {
                    List<Jail.File> files = new ArrayList<>();
                    for (String name : List.of(Launch.MEMORY, Launch.DISK)) {
                        files.add(new Jail.File(
                                name, Files.createLink(scratch.resolve(name), images.resolve(name)), true));
                    }
                    return files;
                });
    }

    private Vm launch(Memory memory, Optional<Path> state, List<Path> layers, Images images)
            throws IOException, InterruptedException {
        Path scratch = runFolder.newFolder();
        try {
            LayersDisk layersDisk = new LayersDisk(scratch.resolve(Launch.LAYERS));
            for (Path layer : layers) {
                layersDisk.add(layer);
            }
            List<Jail.File> files = new ArrayList<>(images.provide(scratch));
            files.add(new Jail.File(Launch.ROOT, template.root(), false));
            files.add(new Jail.File(Launch.ADDITIONS, template.layersDisk(), false));
            files.add(new Jail.File(Launch.LAYERS, scratch.resolve(Launch.LAYERS), false));
            Path mapped = memory.file().orElse(scratch.resolve(Launch.MEMORY));
            Monitor monitor =
                    machine.start(jail, new Launch(memory.kind(), scratch, files, mapped, memory.sealed(), state));
            return Vm.start(monitor, scratch, machine, layersDisk);
        } catch (IOException | InterruptedException | RuntimeException e) {
            Folders.delete(scratch);
            throw e;
        }
    }
}
