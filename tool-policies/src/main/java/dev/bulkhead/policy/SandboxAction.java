package dev.bulkhead.policy;

import dev.bulkhead.policy.values.ToolName;
import java.util.Locale;
import java.util.Optional;

/** What the {@code sandbox} tool can be asked to do. */
public enum SandboxAction {
    LIST,
    STATUS,
    PAUSE,
    RESUME,
    SNAPSHOT,
    FORK,
    RESTORE,
    DELETE,
    DELETE_SNAPSHOT,
    CHANGES,
    APPLY,
    DISCARD,
    DOWNLOAD_LINK,
    UPLOAD_LINK,
    PREVIEW;

    /** Whether it is offered only under a policy with a reviewed mount. */
    public boolean isForReview() {
        return this == CHANGES || this == APPLY || this == DISCARD;
    }

    /** The tool whose grants a link of this kind has. Empty for an action that gives no link. */
    public Optional<ToolName> linkedTool() {
        return switch (this) {
            case DOWNLOAD_LINK -> Optional.of(ToolName.READ_FILE);
            case UPLOAD_LINK -> Optional.of(ToolName.WRITE_FILE);
            case PREVIEW -> Optional.of(ToolName.EXECUTE);
            default -> Optional.empty();
        };
    }

    public String id() {
        return name().toLowerCase(Locale.ROOT);
    }
}
