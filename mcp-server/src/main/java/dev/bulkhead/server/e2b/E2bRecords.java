package dev.bulkhead.server.e2b;

import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.host.FolderLock;
import dev.bulkhead.runtime.host.Folders;
import dev.bulkhead.runtime.host.StoredJson;
import dev.bulkhead.runtime.sandbox.store.SandboxAddress;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The records in the folder {@code e2b} of the state folder, which one server has at a time. */
final class E2bRecords {
    private static final int FORMAT = 1;
    private static final System.Logger LOG = System.getLogger(E2bRecords.class.getName());

    private final Path folder;
    private final Map<String, E2bSandbox> sandboxes = new ConcurrentHashMap<>();

    @SuppressWarnings("UnusedVariable") // It is held for as long as the server runs.
    private final FolderLock lock;

    E2bRecords(Path state) {
        folder = state.resolve("e2b");
        try {
            lock = FolderLock.tryAcquire(Folders.createPrivate(folder))
                    .orElseThrow(
                            () -> new Fault(
                                    Fault.Code.BUSY,
                                    "Another server has --e2b-port with this state folder. Stop it, or give another --state-dir."));
            for (Path file : Folders.list(Folders.createPrivate(folder.resolve("sandboxes")))) {
                read(file).ifPresent(record -> sandboxes.put(record.id(), new E2bSandbox(record)));
            }
            Folders.createPrivate(folder.resolve("snapshots"));
        } catch (IOException e) {
            throw Fault.storage(e);
        }
    }

    /** The sandbox of a damaged record stays an ordinary one. */
    private static Optional<E2bRecord> read(Path file) throws IOException {
        if (!file.toString().endsWith(".json") || !Files.exists(file)) {
            return Optional.empty();
        }
        Optional<E2bRecord> record = StoredJson.readIfIntact(file, FORMAT, E2bRecord.class);
        if (record.isEmpty()) {
            LOG.log(
                    System.Logger.Level.WARNING,
                    file
                            + " is damaged, so the E2B API does not show what it stands for. That is intact, and `bulkhead sandbox` has it.");
        }
        return record;
    }

    Optional<E2bSandbox> find(String id) {
        return Optional.ofNullable(sandboxes.get(id));
    }

    List<E2bSandbox> all() {
        return List.copyOf(sandboxes.values());
    }

    E2bSandbox add(E2bRecord record) throws IOException {
        StoredJson.write(fileOf(record.id()), FORMAT, record);
        E2bSandbox sandbox = new E2bSandbox(record);
        sandboxes.put(record.id(), sandbox);
        return sandbox;
    }

    void update(E2bSandbox sandbox, UnaryOperator<E2bRecord> change) throws IOException {
        synchronized (sandbox) {
            E2bRecord next = change.apply(sandbox.record());
            if (!sandbox.isRemoved() && !next.equals(sandbox.record())) {
                StoredJson.write(fileOf(next.id()), FORMAT, next);
                sandbox.setRecord(next);
            }
        }
    }

    /** For a sandbox that is gone, by whichever door. */
    void removeAt(SandboxAddress address) {
        find(address.name().text())
                .filter(found -> found.record().address().equals(address))
                .ifPresent(sandbox -> {
                    synchronized (sandbox) {
                        sandbox.markRemoved();
                        sandboxes.remove(sandbox.record().id());
                        // If it stays, the next server finds its sandbox gone.
                        var unused = fileOf(sandbox.record().id()).toFile().delete();
                    }
                });
    }

    private Path fileOf(String id) {
        return folder.resolve("sandboxes").resolve(id + ".json");
    }

    Optional<E2bRecord> snapshot(SandboxAddress address) throws IOException {
        return read(snapshotFile(address));
    }

    void addSnapshot(E2bRecord record) throws IOException {
        StoredJson.write(snapshotFile(record.address()), FORMAT, record);
    }

    void removeSnapshot(SandboxAddress address) throws IOException {
        Files.deleteIfExists(snapshotFile(address));
    }

    /** Removes the records of all others. */
    void keepSnapshots(Stream<SandboxAddress> existing) throws IOException {
        Set<Path> kept = existing.map(this::snapshotFile).collect(Collectors.toSet());
        for (Path file : Folders.list(folder.resolve("snapshots"))) {
            if (!kept.contains(file)) {
                Files.delete(file);
            }
        }
    }

    private Path snapshotFile(SandboxAddress address) {
        return folder.resolve("snapshots").resolve(address.owner().id() + "-" + address.name() + ".json");
    }
}
