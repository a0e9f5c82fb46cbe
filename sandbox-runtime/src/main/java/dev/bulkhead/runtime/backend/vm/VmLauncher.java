package dev.bulkhead.runtime.backend.vm;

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
public record VmLauncher(Template template, Hardware machine, Jail jail, ScratchFolder runFolder) {
    /** With no {@code file}, the memory lies in the VM's scratch folder. */
    private record Memory(VmLaunch.Kind kind, Optional<Path> file, Optional<Path> sealed) {}

    private interface Images {
        List<Jail.File> provide(Path scratch) throws IOException;
    }

    /** Boots from nothing, with the VM's memory and disk in {@code images}. */
    public Vm boot(Path images) throws IOException, InterruptedException {
        Path memory = images.resolve(VmLaunch.MEMORY);
        return launch(
                new Memory(VmLaunch.Kind.BOOT, Optional.of(memory), Optional.empty()),
                Optional.empty(),
                List.of(),
                scratch -> {
                    Initramfs.write(template, machine.modules(), scratch.resolve(VmLaunch.INITRAMFS));
                    SparseFiles.create(memory, machine.memoryMebibytes() << 20);
                    SparseFiles.create(images.resolve(VmLaunch.DISK), machine.diskBytes());
                    return List.of(
                            new Jail.File(VmLaunch.KERNEL, template.kernel(), false),
                            new Jail.File(VmLaunch.INITRAMFS, scratch.resolve(VmLaunch.INITRAMFS), true),
                            new Jail.File(VmLaunch.MEMORY, memory, true),
                            new Jail.File(VmLaunch.DISK, images.resolve(VmLaunch.DISK), true));
                });
    }

    /** Starts one of many VMs from the same images. It maps their {@code memory}, or a {@code sealed} copy of that. */
    Vm restore(Path images, Path memory, Optional<Path> sealed) throws IOException, InterruptedException {
        return launch(
                new Memory(VmLaunch.Kind.RESTORE, Optional.of(memory), sealed),
                Optional.of(images.resolve(VmLaunch.STATE)),
                List.of(),
                scratch -> {
                    SparseFiles.copy(images.resolve(VmLaunch.DISK), scratch.resolve(VmLaunch.DISK));
                    return List.of(
                            new Jail.File(VmLaunch.MEMORY, images.resolve(VmLaunch.MEMORY), false),
                            new Jail.File(VmLaunch.DISK, scratch.resolve(VmLaunch.DISK), true));
                });
    }

    /** Starts the one VM that the images were saved from, on their own memory and disk. */
    Vm resume(Path images, List<Path> layers) throws IOException, InterruptedException {
        return launch(
                new Memory(VmLaunch.Kind.RESUME, Optional.empty(), Optional.empty()),
                Optional.of(images.resolve(VmLaunch.STATE)),
                layers,
                scratch -> {
                    List<Jail.File> files = new ArrayList<>();
                    for (String name : List.of(VmLaunch.MEMORY, VmLaunch.DISK)) {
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
            LayersDisk layersDisk = new LayersDisk(scratch.resolve(VmLaunch.LAYERS));
            for (Path layer : layers) {
                layersDisk.add(layer);
            }
            List<Jail.File> files = new ArrayList<>(images.provide(scratch));
            files.add(new Jail.File(VmLaunch.ROOT, template.root(), false));
            files.add(new Jail.File(VmLaunch.ADDITIONS, template.layersDisk(), false));
            files.add(new Jail.File(VmLaunch.LAYERS, scratch.resolve(VmLaunch.LAYERS), false));
            Path mapped = memory.file().orElse(scratch.resolve(VmLaunch.MEMORY));
            Monitor monitor =
                    machine.start(jail, new VmLaunch(memory.kind(), scratch, files, mapped, memory.sealed(), state));
            return Vm.start(monitor, scratch, machine, layersDisk);
        } catch (IOException | InterruptedException | RuntimeException e) {
            Folders.delete(scratch);
            throw e;
        }
    }
}
