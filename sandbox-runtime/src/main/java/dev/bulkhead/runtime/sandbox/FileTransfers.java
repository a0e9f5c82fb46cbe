package dev.bulkhead.runtime.sandbox;

import dev.bulkhead.policy.mounts.Mount;
import dev.bulkhead.policy.tools.ToolPolicy;
import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.runtime.audit.AuditEvent;
import dev.bulkhead.runtime.audit.AuditTrail;
import dev.bulkhead.runtime.audit.EventType;
import dev.bulkhead.runtime.execution.OutputFolder;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.guest.AgentFailure;
import dev.bulkhead.runtime.guest.GuestFiles;
import dev.bulkhead.runtime.host.Errno;
import dev.bulkhead.runtime.jobs.Job;
import dev.bulkhead.runtime.session.SandboxOptions;
import dev.bulkhead.runtime.session.ToolSession;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;

/** Runs the file tools' work in their VMs, and puts their failures in the caller's terms. */
public final class FileTransfers {
    /** Begins the message of a write that has met a limit on files or bytes. */
    public static final String NO_ROOM = "There is no room for ";

    /** Into one sandbox at a time. */
    static final int MAX_UPLOADS = 4;

    private static final Duration UPLOAD_PATIENCE = Duration.ofSeconds(40);

    /** What is done with the VM's files. An IOException is taken for the VM's end, so the caller's own must be Faults. */
    public interface Work<T> {
        T run(GuestFiles files) throws IOException, InterruptedException;
    }

    /** A result, and what the sandbox has to tell besides. */
    public record Done<T>(T value, List<String> notes) {}

    /** A file's new content, and what the caller is to be given once that is written. */
    @SuppressWarnings("ArrayRecordComponent") // Never compared, and too large to copy.
    public record Changed<T>(byte[] content, T value) {}

    private final OpenSandboxes openSandboxes;

    FileTransfers(OpenSandboxes openSandboxes) {
        this.openSandboxes = openSandboxes;
    }

    public <T> Done<T> read(CallContext context, GuestPath path, Work<T> work)
            throws IOException, InterruptedException {
        try (SandboxLease lease = openSandboxes.use(context, true)) {
            Sandbox sandbox = lease.sandbox();
            return new Done<>(run(ToolName.READ_FILE, sandbox, context, path, work), sandbox.drainNotes());
        }
    }

    /** As {@link #read}, but it makes no sandbox, and leaves the sandbox's notes for a tool's result. */
    public <T> T download(CallContext context, GuestPath path, Work<T> work) throws IOException, InterruptedException {
        try (SandboxLease lease = openSandboxes.use(context, false)) {
            return run(ToolName.READ_FILE, lease.sandbox(), context, path, work);
        }
    }

    /** For a write that takes as long as its sender does, and so must not make write_file wait. */
    public <T> T upload(CallContext context, GuestPath path, Work<T> work) throws IOException, InterruptedException {
        try (SandboxLease lease = openSandboxes.use(context, true)) {
            Semaphore uploads = lease.sandbox().uploads;
            if (!uploads.tryAcquire(UPLOAD_PATIENCE.toSeconds(), TimeUnit.SECONDS)) {
                throw new Fault(
                        Fault.Code.BUSY,
                        "The sandbox takes " + MAX_UPLOADS + " uploads at a time. Try again when one has ended.");
            }
            try {
                return run(ToolName.WRITE_FILE, lease.sandbox(), context, path, work);
            } finally {
                uploads.release();
            }
        }
    }

    /** Returns the file's new size. */
    public Done<Long> write(CallContext context, GuestPath path, byte[] content, GuestFiles.Mode mode)
            throws IOException, InterruptedException {
        try (SandboxLease lease = openSandboxes.use(context, true)) {
            return writeAlone(lease.sandbox(), context, path, files -> files.writeShared(path, content, mode));
        }
    }

    /**
     * Writes what {@code change} makes of a file. An edit shows what it reads, so it reads in write_file's VM only if
     * read_file could see all that is there. Otherwise {@code change} runs in read_file's.
     */
    public <T> Done<T> edit(CallContext context, GuestPath path, Work<Changed<T>> change)
            throws IOException, InterruptedException {
        try (SandboxLease lease = openSandboxes.use(context, true)) {
            Sandbox sandbox = lease.sandbox();
            ToolPolicy reader = sandbox.runtime.policy().tool(ToolName.READ_FILE);
            ToolPolicy writer = sandbox.runtime.policy().tool(ToolName.WRITE_FILE);
            return writeAlone(sandbox, context, path, files -> {
                if (sharedFolders(writer, true).stream().noneMatch(path::startsWith)) {
                    throw new AgentFailure(Errno.EXDEV, "it is in no folder that write_file may write to");
                }
                if (!reader.enabled() || !reader.sharesPlaceWith(writer, path)) {
                    throw new Fault(
                            Fault.Code.DENIED,
                            path + " cannot be edited: an edit reads the file, and read_file does not have the folder"
                                    + " that write_file has there. Use write_file, or the operator gives both that folder.");
                }
                Changed<T> changed = reader.seesAllOf(writer)
                        ? change.run(files)
                        : run(ToolName.READ_FILE, sandbox, context, path, change);
                files.writeShared(path, changed.content(), GuestFiles.Mode.REPLACE);
                return changed.value();
            });
        }
    }

    private static <T> Done<T> writeAlone(Sandbox sandbox, CallContext context, GuestPath path, Work<T> work)
            throws IOException, InterruptedException {
        // Before the turn, or each call in the queue would wait its whole time for a template in turn.
        awaitTemplate(ToolName.WRITE_FILE, sandbox, context);
        sandbox.writing.acquire();
        try {
            return new Done<>(run(ToolName.WRITE_FILE, sandbox, context, path, work), sandbox.drainNotes());
        } finally {
            sandbox.writing.release();
        }
    }

    private static <T> T run(ToolName name, Sandbox sandbox, CallContext context, GuestPath path, Work<T> work)
            throws IOException, InterruptedException {
        ToolPolicy tool = sandbox.runtime.policy().tool(name);
        boolean shared = isShared(
                tool,
                sandbox.options().userHome() && path.startsWith(SandboxOptions.HOME) ? GuestPath.WORKSPACE : path);
        awaitTemplate(name, sandbox, context);
        ToolSession session = sandbox.vms.obtain(name, context);
        try (AuditTrail.Stay unused = session.trail().enter(context.call())) {
            if (name.equals(ToolName.READ_FILE) && !shared) {
                session.useLayers(sandbox.layers(), true);
            }
            session.refresh();
            return work.run(session.agent().files());
        } catch (AgentFailure e) {
            List<String> refusals = session.drainRefusals();
            if (name.equals(ToolName.WRITE_FILE) && (e.errno() == Errno.EXDEV || e.errno() == Errno.EROFS)) {
                recordUnwritable(session, context, path, refusals);
            }
            List<String> sentences = new ArrayList<>(List.of(explain(tool, path, shared, e)));
            sentences.addAll(refusals);
            sentences.addAll(sandbox.drainNotes());
            throw new Fault(code(e.errno()), String.join(" ", sentences), e);
        } catch (IOException e) {
            throw session.lost(e);
        } finally {
            sandbox.vms.release(session);
        }
    }

    /** These tools have no job to hand back. */
    private static void awaitTemplate(ToolName name, Sandbox sandbox, CallContext context)
            throws IOException, InterruptedException {
        String template = sandbox.runtime.policy().tool(name).template();
        if (!sandbox.hasUsed(template)) {
            sandbox.runtime.templates().await(template, Job.CALL_PATIENCE.minusSeconds(10), context.progress());
        }
    }

    /** The file server hears only of a draft's name, or of nothing if the path is in no shared folder. */
    private static void recordUnwritable(
            ToolSession session, CallContext context, GuestPath path, List<String> refusals) {
        Optional<Mount> mount = session.tool().mountAt(path);
        String rule = mount.filter(found -> !found.access().canWrite())
                .map(found -> found.at() + " is read-only for this tool.")
                .or(() -> refusals.stream()
                        .filter(refusal -> refusal.contains(" is protected: "))
                        .findFirst())
                .orElse("It is in no folder that this tool may write to.");
        session.trail()
                .keep(new AuditEvent(EventType.FILE, session.trail().scope().inCall(context.call()))
                        .with("action", "write")
                        .with("path", path.toString())
                        .withAny("mount", mount.map(found -> found.at().toString()))
                        .with("allowed", false)
                        .with("rule", rule));
    }

    private static List<GuestPath> sharedFolders(ToolPolicy tool, boolean writable) {
        List<GuestPath> folders = new ArrayList<>();
        if (writable ? tool.workspace().canWrite() : tool.workspace().canRead()) {
            folders.addAll(List.of(GuestPath.WORKSPACE, GuestPath.TMP));
        }
        for (Mount mount : tool.mounts()) {
            folders.remove(mount.at());
            if (!writable || mount.access().canWrite()) {
                folders.add(mount.at());
            }
        }
        return folders;
    }

    private static boolean isShared(ToolPolicy tool, GuestPath path) {
        return path.startsWith(OutputFolder.AT)
                || sharedFolders(tool, false).stream().anyMatch(path::startsWith);
    }

    private static String explain(ToolPolicy tool, GuestPath path, boolean isShared, AgentFailure failure) {
        boolean writing = tool.name().equals(ToolName.WRITE_FILE);
        List<String> folders =
                sharedFolders(tool, writing).stream().map(GuestPath::toString).toList();
        String shared = folders.isEmpty() ? "no folder" : "only " + String.join(", ", folders);
        return switch (failure.errno()) {
            case Errno.ENOENT ->
                path + " does not exist"
                        + (isShared
                                ? ". Read its folder to see what is there."
                                : " in read_file's VM. Each tool has its own VM, and this one shares " + shared
                                        + " with execute's."
                                        + (folders.isEmpty()
                                                ? ""
                                                : " To read a file of that VM, copy it there with execute: cp " + path
                                                        + " " + folders.get(0) + "/"));
            case Errno.EXDEV, Errno.EROFS ->
                writing
                        ? path + " cannot be written. write_file can write to " + shared + "."
                        : path + " is the VM's own. A folder can be fetched from " + shared + ".";
            case Errno.EISDIR -> path + " is a folder. Give the path of a file.";
            case Errno.ENOTDIR, Errno.EEXIST -> "A part of " + path + " is not a folder. Check the path.";
            case Errno.ELOOP -> path + " is a link that leads in a circle. Remove or mend the link.";
            case Errno.EACCES, Errno.EPERM ->
                path + " is not permitted. If its mode is the cause, change that with chmod in execute.";
            case Errno.ENOSPC, Errno.EDQUOT -> NO_ROOM + path + ", and the file is as it was.";
            default -> path + " cannot be used: " + failure.getMessage() + ".";
        };
    }

    private static Fault.Code code(int errno) {
        return switch (errno) {
            case Errno.ENOENT -> Fault.Code.NOT_FOUND;
            case Errno.EXDEV, Errno.EROFS, Errno.EACCES, Errno.EPERM -> Fault.Code.DENIED;
            case Errno.ENOSPC, Errno.EDQUOT -> Fault.Code.LIMIT_REACHED;
            default -> Fault.Code.INVALID_ARGUMENT;
        };
    }
}
