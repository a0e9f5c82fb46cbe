package dev.bulkhead.runtime.backend.vm;

import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.guest.AgentProgram;
import dev.bulkhead.runtime.guest.GuestCommand;
import dev.bulkhead.runtime.host.Descriptor;
import dev.bulkhead.runtime.host.FolderLock;
import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.runtime.host.Hashes;
import dev.bulkhead.runtime.host.OutputTail;
import dev.bulkhead.runtime.host.SparseFiles;
import dev.bulkhead.runtime.host.Threads;
import dev.bulkhead.runtime.mounts.FileServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * A template booted once on one machine and saved, from which VMs are restored. Its name is a hash of
 * all that it depends on, so a change to any of that makes a new one.
 */
public final class BootState implements AutoCloseable {
    private static final System.Logger LOG = System.getLogger(BootState.class.getName());
    private static final Duration UNUSED_LIFE = Duration.ofDays(14);

    /**
     * Brings the common programs and the locale into the page cache, which all restored VMs then share. A first call
     * that finds them there also has no disk driver to translate. An image may lack some.
     */
    private static final String WARM_UP = """
            export LANG=C.UTF-8 PATH=/home/sandbox/.local/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/bin
            ls / /workspace /tmp /var/tmp ~; cat /etc/hostname; python3 -c 'import json, re'
            bash -c '/bin/true; /bin/sh -c :; env true'; sync; true
            """;

    private final VmLauncher launcher;
    private final Path all;
    private final Path folder;
    private final Deque<SavedMemory> memories = new ArrayDeque<>();

    /** The save that this process has made or has restored. A failure with that one is not the save's fault. */
    private volatile Optional<FileTime> trusted = Optional.empty();

    BootState(VmLauncher launcher, Path all) {
        this.launcher = launcher;
        this.all = all;
        // Pruning finds a template's boot states by the id in front.
        folder = all.resolve(launcher.template().id() + "-"
                + Hashes.name(List.of(
                        launcher.machine().bootFingerprint(),
                        launcher.template().id(),
                        AgentProgram.HASH,
                        WARM_UP)));
    }

    public VmLauncher launcher() {
        return launcher;
    }

    void makeIfMissing(Consumer<String> progress) throws IOException, InterruptedException {
        if (Vm.isWhole(folder)) {
            Files.setLastModifiedTime(folder, FileTime.from(Instant.now()));
            return;
        }
        progress.accept("Booting template " + launcher.template().name() + " once, to save its state");
        makeUnless(() -> Vm.isWhole(folder));
    }

    /** What is there stays until the new boot has been saved, so a host that cannot boot just now loses nothing. */
    private void makeUnless(Threads.Step<Boolean> madeMeanwhile) throws IOException, InterruptedException {
        try (FolderLock unused = FolderLock.acquire(Folders.createPrivate(all), Duration.ofMinutes(10), () -> {})) {
            if (!madeMeanwhile.run()) {
                Path draft = all.resolve("saving");
                prune(draft);
                try {
                    save(Files.createDirectory(draft));
                    Folders.delete(folder);
                    Folders.publish(draft, folder);
                    trusted = savedAt();
                } finally {
                    Folders.delete(draft);
                }
            }
        }
    }

    /** Tells one save under this name from the next. */
    private Optional<FileTime> savedAt() throws IOException {
        try {
            return Optional.of(Files.getLastModifiedTime(folder.resolve(VmLaunch.MEMORY)));
        } catch (NoSuchFileException e) {
            return Optional.empty();
        }
    }

    private void prune(Path draft) throws IOException {
        Instant stale = Instant.now().minus(UNUSED_LIFE);
        for (Path old : Folders.list(all)) {
            if (old.equals(draft) || Files.getLastModifiedTime(old).toInstant().isBefore(stale)) {
                Folders.delete(old);
            }
        }
    }

    private void save(Path draft) throws IOException, InterruptedException {
        try (Vm vm = launcher.boot(draft);
                FileServer files = new FileServer(List.of())) {
            // This answers the kernel's FUSE handshake, which restored VMs then need not repeat.
            vm.agent().serveFuse(files);
            vm.agent().prepare(64, List.of());
            OutputTail output = new OutputTail(1000);
            if (vm.agent().run(GuestCommand.bash(WARM_UP, List.of(), Map.of(), GuestCommand.SANDBOX_USER), output)
                    != 0) {
                throw new Fault(Fault.Code.VM_FAILED, "The template boots but cannot run programs: " + output);
            }
            vm.agent().suspend();
            vm.saveState(draft);
        }
        for (Path file : Folders.list(draft)) {
            Files.setAttribute(file, "unix:uid", Files.getAttribute(draft, "unix:uid"));
            Files.setPosixFilePermissions(file, PosixFilePermissions.fromString("r--r--r--"));
        }
    }

    /** What {@link Vm#fingerprint} is for its VMs. */
    public String fingerprint() {
        return launcher.machine().fingerprint();
    }

    /** Starts a VM that was restored from such a state and then saved. */
    public Vm resume(Path images, List<Path> layers) throws IOException, InterruptedException {
        return launcher.resume(images, layers);
    }

    /**
     * The name cannot cover all that a saved boot depends on: KVM may refuse one from before an upgrade of the host's
     * kernel or microcode, and a file may be damaged. So one that has never worked in this process is made again.
     */
    public Vm restore() throws IOException, InterruptedException {
        Optional<FileTime> tried = savedAt();
        try {
            Vm vm = restoreAsSaved();
            trusted = tried;
            return vm;
        } catch (Fault | NoSuchFileException e) {
            if ((tried.isPresent() && tried.equals(trusted))
                    || (e instanceof Fault fault && fault.code() != Fault.Code.VM_FAILED)) {
                throw e;
            }
            LOG.log(
                    System.Logger.Level.WARNING,
                    "The saved boot of template " + launcher.template().name()
                            + " could not be restored, so the template is booted again. " + e.getMessage());
        }
        makeUnless(() -> Vm.isWhole(folder) && !savedAt().equals(tried));
        return restoreAsSaved();
    }

    private Vm restoreAsSaved() throws IOException, InterruptedException {
        SavedMemory memory = memory();
        return launcher.restore(folder, memory.file().path(), memory.sealed().map(Descriptor::path));
    }

    /**
     * The file stays open, since pausing a VM needs it even if the cache has been cleared by then. A QEMU
     * that could write to it could plant code in every other VM, so one that insists gets a sealed copy.
     */
    private record SavedMemory(FileTime saved, Descriptor file, Optional<Descriptor> sealed) {}

    private synchronized SavedMemory memory() throws IOException {
        Path file = folder.resolve(VmLaunch.MEMORY);
        FileTime saved = Files.getLastModifiedTime(file);
        if (memories.isEmpty() || !memories.element().saved().equals(saved)) {
            Optional<Descriptor> sealed = launcher.machine().mapsReadOnlyMemory()
                    ? Optional.empty()
                    : Optional.of(SparseFiles.sealedCopy(file));
            memories.push(new SavedMemory(saved, Descriptor.of(file), sealed));
        }
        return memories.element();
    }

    @Override
    public synchronized void close() {
        for (SavedMemory memory : memories) {
            memory.file().close();
            memory.sealed().ifPresent(Descriptor::close);
        }
        memories.clear();
    }
}
