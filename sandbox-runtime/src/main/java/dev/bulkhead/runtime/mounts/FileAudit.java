package dev.bulkhead.runtime.mounts;

import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.runtime.audit.AuditEvent;
import dev.bulkhead.runtime.audit.AuditTrail;
import dev.bulkhead.runtime.audit.EventType;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.runtime.guest.GuestFiles;
import dev.bulkhead.runtime.host.Errno;
import dev.bulkhead.runtime.host.FileName;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Pattern;

/**
 * Tells the audit log what a VM does in the operator's mounts, and what it changes in its sandbox's own folders. A file
 * counts as read or written when it is opened.
 */
final class FileAudit {
    private static final int WRITING = 3 | 01000;
    private static final int SET_SIZE = 8;
    private static final Pattern DRAFT_NAME =
            Pattern.compile("/" + Pattern.quote(GuestFiles.DRAFT_PREFIX) + "[0-9a-f-]+");

    private final NodeTable nodes;
    private final AuditTrail trail;

    /** Only the agent runs in write_file's VM, so a draft there is truly one. */
    private final boolean writesByDraft;

    FileAudit(NodeTable nodes, AuditTrail trail) {
        this.nodes = nodes;
        this.trail = trail;
        writesByDraft = writesByDraft(trail);
    }

    static boolean writesByDraft(AuditTrail trail) {
        return trail.scope().tool().equals(ToolName.WRITE_FILE.id());
    }

    /** What a request would do, if that is worth telling. In a mount, it is refused while the log cannot be written. */
    Optional<AuditEvent> intent(FuseRequest request) throws IOException {
        Optional<AuditEvent> intent =
                switch (request.opcode()) {
                    case Opcode.OPEN -> on(request, (request.nextInt() & WRITING) == 0 ? "read" : "write");
                    case Opcode.SETATTR -> on(request, (request.nextInt() & SET_SIZE) == 0 ? "attributes" : "write");
                    case Opcode.CREATE, Opcode.MKNOD -> below(request, 16, "create");
                    case Opcode.MKDIR -> below(request, 8, "mkdir");
                    case Opcode.SYMLINK -> below(request, 0, "link");
                    case Opcode.LINK -> below(request, 8, "link");
                    case Opcode.UNLINK, Opcode.RMDIR -> below(request, 0, "delete");
                    case Opcode.RENAME, Opcode.RENAME2 -> rename(request);
                    default -> Optional.empty();
                };
        try {
            intent.filter(FileAudit::isInMount).ifPresent(event -> trail.requireWritable());
        } catch (Fault fault) {
            throw new FileRefusal(Errno.EIO, fault.getMessage());
        }
        return intent;
    }

    private static boolean isInMount(AuditEvent event) {
        return event.data().containsKey("mount");
    }

    void done(AuditEvent intent) {
        String path = String.valueOf(intent.data().get("path"));
        if (!isInMount(intent)) {
            Object to = intent.data().get("to");
            trail.changed(path, to != null || Objects.equals(intent.data().get("action"), "delete"));
            if (to != null) {
                trail.changed(to.toString(), false);
            }
        } else if (!isDraft(path)) {
            trail.noteOnce(intent.with("allowed", true));
        }
    }

    /** Records a refusal, and returns what the tool's result is to say of it. */
    Optional<String> refused(Optional<AuditEvent> intent, FileRefusal refusal) {
        String reason = String.valueOf(refusal.getMessage());
        boolean readOnly = refusal.errno() == Errno.EROFS;
        // write_file records these itself, under the path that was asked for and not a draft's.
        if (writesByDraft && readOnly) {
            return Optional.of(DRAFT_NAME.matcher(reason).replaceAll(""));
        }
        intent.ifPresent(event -> refused(event, reason));
        return readOnly
                        && intent.filter(event -> OptionalWrites.includes(
                                        String.valueOf(event.data().get("path"))))
                                .isPresent()
                ? Optional.empty()
                : Optional.of(reason);
    }

    void refused(Share share, String action, String path, String reason) {
        describe(share, action, path).ifPresent(event -> refused(event, reason));
    }

    private void refused(AuditEvent intent, String reason) {
        trail.noteOnce(intent.with("allowed", false).with("rule", reason));
    }

    void hidden(FuseNode folder, FileName name) {
        refused(folder.share, "read", pathOf(folder) + "/" + name, "it is hidden");
    }

    private Optional<AuditEvent> on(FuseRequest request, String action) throws Errno {
        FuseNode node = nodes.get(request.nodeId());
        return describe(node.share, action, pathOf(node));
    }

    private Optional<AuditEvent> below(FuseRequest request, int beforeName, String action) throws Errno {
        FuseNode folder = nodes.get(request.nodeId());
        request.skip(beforeName);
        return describe(folder.share, action, pathOf(folder) + "/" + request.nextName());
    }

    private Optional<AuditEvent> rename(FuseRequest request) throws Errno {
        FuseNode folder = nodes.get(request.nodeId());
        FuseNode newFolder = nodes.get(request.nextLong());
        request.skip(request.opcode() == Opcode.RENAME2 ? 8 : 0);
        String from = pathOf(folder) + "/" + request.nextName();
        String to = pathOf(newFolder) + "/" + request.nextName();
        return isDraft(from)
                ? describe(folder.share, "write", to)
                : describe(folder.share, "rename", from).map(event -> event.with("to", to));
    }

    private boolean isDraft(String path) {
        return writesByDraft && path.startsWith(GuestFiles.DRAFT_PREFIX, path.lastIndexOf('/') + 1);
    }

    private Optional<AuditEvent> describe(Share share, String action, String path) {
        boolean inMount = share.guard().isPresent();
        // The call's own record names what write_file writes.
        if (!inMount && (writesByDraft || action.equals("read") || action.equals("attributes"))) {
            return Optional.empty();
        }
        AuditEvent event = trail.event(EventType.FILE).with("action", action).with("path", path);
        return Optional.of(inMount ? event.with("mount", share.at().toString()) : event);
    }

    /** By the names that the guest knows. A file that has lost its last one ends in a question mark. */
    private static String pathOf(FuseNode node) {
        Deque<String> names = new ArrayDeque<>();
        FuseNode at = node;
        for (;
                at.root == null && !at.links.isEmpty() && names.size() < FuseNode.MAX_DEPTH;
                at = at.links.get(0).parent()) {
            names.push(at.links.get(0).name().toString());
        }
        if (at.root == null) {
            names.push("?");
        }
        names.push(node.share.at().toString());
        return String.join("/", names);
    }
}
