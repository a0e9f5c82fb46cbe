package dev.bulkhead.server.transfer;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.guest.GuestFiles;
import dev.bulkhead.runtime.sandbox.CallContext;
import dev.bulkhead.runtime.sandbox.FileTransfers;
import dev.bulkhead.runtime.sandbox.Sandboxes;
import dev.bulkhead.runtime.secrets.Redaction;
import dev.bulkhead.server.gate.Gate;
import java.io.IOException;
import java.util.List;
import java.util.Map;

/** Looks at entries with the grants of read_file, and moves and removes them with those of write_file. */
public final class EntryDoors {
    public static final int MAX_ENTRIES = 20_000;

    /** Gives a folder's entries as they are now. */
    public interface Look {
        List<GuestFiles.Details> entries() throws IOException, InterruptedException;
    }

    /** Looks as often as it likes, within one call. */
    public interface Watcher {
        void watch(Look look) throws IOException, InterruptedException;
    }

    private final Gate gate;
    private final Sandboxes sandboxes;

    public EntryDoors(Gate gate, Sandboxes sandboxes) {
        this.gate = gate;
        this.sandboxes = sandboxes;
    }

    /** As {@link GuestFiles#inspect}, with secrets taken out of the names. */
    public List<GuestFiles.Details> inspect(Bearer bearer, GuestPath path, int depth) throws InterruptedException {
        return TransferDoor.pass(
                gate,
                sandboxes,
                bearer,
                ToolName.READ_FILE,
                Map.of("path", path.toString()),
                (door, context, redaction) -> look(context, path, depth, redaction));
    }

    public void watch(Bearer bearer, GuestPath folder, int depth, Watcher watcher) throws InterruptedException {
        TransferDoor.pass(
                gate,
                sandboxes,
                bearer,
                ToolName.READ_FILE,
                Map.of("path", folder.toString(), "action", "watch"),
                (door, context, redaction) -> {
                    Policy admittedBy = sandboxes.policy(context.tenant());
                    watcher.watch(() -> {
                        if (!sandboxes.policy(context.tenant()).grantsTheSameAs(admittedBy)) {
                            throw new Fault(Fault.Code.STOPPED, "The policy has changed. Watch the folder again.");
                        }
                        return look(context, folder, depth, redaction);
                    });
                    return true;
                });
    }

    private List<GuestFiles.Details> look(CallContext context, GuestPath path, int depth, Redaction redaction)
            throws IOException, InterruptedException {
        return sandboxes.files().download(context, path, files -> files.inspect(path, depth, MAX_ENTRIES)).stream()
                .map(entry -> new GuestFiles.Details(
                        redaction.apply(entry.path()),
                        entry.mode(),
                        entry.size(),
                        entry.modifiedNanos(),
                        entry.link().map(redaction::apply),
                        entry.targetMode()))
                .toList();
    }

    public void move(Bearer bearer, GuestPath from, GuestPath to) throws InterruptedException {
        change(bearer, from, Map.of("path", from.toString(), "action", "move", "to", to.toString()), files -> {
            files.move(from, to);
            return true;
        });
    }

    public void remove(Bearer bearer, GuestPath path) throws InterruptedException {
        change(bearer, path, Map.of("path", path.toString(), "action", "remove"), files -> {
            files.remove(path);
            return true;
        });
    }

    private void change(Bearer bearer, GuestPath path, Map<String, Object> facts, FileTransfers.Work<Boolean> work)
            throws InterruptedException {
        TransferDoor.pass(
                gate,
                sandboxes,
                bearer,
                ToolName.WRITE_FILE,
                facts,
                (door, context, redaction) -> sandboxes.files().upload(context, path, work));
    }
}
