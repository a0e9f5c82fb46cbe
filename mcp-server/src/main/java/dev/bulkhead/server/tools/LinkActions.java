package dev.bulkhead.server.tools;

import dev.bulkhead.policy.Policy;
import dev.bulkhead.policy.SandboxAction;
import dev.bulkhead.policy.values.GuestPath;
import dev.bulkhead.policy.values.ToolName;
import dev.bulkhead.runtime.fault.Fault;
import dev.bulkhead.server.gate.Approval;
import dev.bulkhead.server.gate.ApprovalPrompts;
import dev.bulkhead.server.transfer.Bearer;
import dev.bulkhead.server.transfer.Link;
import dev.bulkhead.server.transfer.Links;
import java.time.temporal.ChronoUnit;
import java.util.Optional;

/** The {@code sandbox} tool's actions that give a link. Each needs what the tool that its link stands for needs. */
record LinkActions(Links links, Policy policy) {
    static final Parameter PORT = Parameter.integer("port", "For preview: the port that the server listens on.");

    static boolean isOffered(SandboxAction action, Policy policy) {
        return action.linkedTool().map(tool -> policy.tool(tool).enabled()).orElse(true)
                && (action != SandboxAction.PREVIEW
                        || !policy.tool(ToolName.EXECUTE).ports().isEmpty());
    }

    boolean needsApproval(SandboxAction action) {
        return action.linkedTool()
                .filter(tool -> policy.needsApproval(tool.id()))
                .isPresent();
    }

    Optional<String> question(SandboxAction action, ToolRequest call) {
        return ApprovalPrompts.about(
                "sandbox, whose link lets its holder use "
                        + action.linkedTool().orElseThrow().id() + " unasked",
                call.arguments().given());
    }

    ResultBuilder give(SandboxAction action, ToolRequest call) {
        Optional<Approval> approval = Optional.empty();
        if (needsApproval(action)) {
            boolean asked = call.answer().question().equals(question(action, call));
            Approval answer = call.answer().approval();
            approval = Optional.of(asked || answer != Approval.GRANTED ? answer : Approval.NOT_ASKED);
            ApprovalPrompts.requireApproval(action.linkedTool().orElseThrow().id(), approval.get());
        }
        Bearer bearer = new Bearer(call.sandbox(), call.token(), approval, action.id());
        Link link = action == SandboxAction.PREVIEW
                ? links.toPort(
                        policy,
                        bearer,
                        call.arguments()
                                .integer(PORT, 1, 65535)
                                .orElseThrow(() -> missing(action, PORT))
                                .intValue())
                : links.toFile(action, bearer, path(action, call));
        String url = links.urlOf(link);
        String expires = link.expires().truncatedTo(ChronoUnit.SECONDS).toString();
        String use =
                switch (action) {
                    case DOWNLOAD_LINK -> "download " + link.path();
                    case UPLOAD_LINK -> "upload one file as " + link.path() + ", in a browser or by PUT";
                    default -> "use the server on port " + link.port();
                };
        return new ResultBuilder()
                .put("url", url)
                .put("expires", expires)
                .line(url)
                .line("Until " + expires + ", whoever has this link can " + use + ". Give it only to the user.");
    }

    private static GuestPath path(SandboxAction action, ToolRequest call) {
        GuestPath path =
                call.arguments().path(ReviewActions.PATH).orElseThrow(() -> missing(action, ReviewActions.PATH));
        if (action == SandboxAction.UPLOAD_LINK
                && call.arguments().word(ReviewActions.PATH).orElseThrow().endsWith("/")) {
            throw Arguments.invalid(
                    "path ends in a slash, so it names a folder. Give the path that the file is to have.");
        }
        return path;
    }

    private static Fault missing(SandboxAction action, Parameter parameter) {
        return Arguments.invalid("The action " + action.id() + " needs the argument " + parameter.name() + ".");
    }
}
